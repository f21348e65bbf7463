import { labelOf } from '../../baremetal/index.ts';
import type { Caller, Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { chooseNodes } from '../metal/choice.ts';
import { planBatch } from '../scheduling/batch.ts';
import type { Failure } from './history.ts';
import { acceptOrder, type ServerOrder } from './order.ts';

export interface Forecast {
  /** The host or node of each server that fits. */
  readonly places: readonly string[];
  readonly refusal: Failure | undefined;
}

/** Carries the answer out of a transaction that must not commit. */
class Rehearsed extends Error {
  readonly forecast: Forecast;

  constructor(forecast: Forecast) {
    super('A dry run is always rolled back.');
    this.forecast = forecast;
  }
}

async function rehearse(
  compute: Compute,
  tx: Transaction,
  caller: Caller,
  order: ServerOrder,
): Promise<Forecast> {
  const { servers, target, isMetal } = await acceptOrder(compute, tx, caller, order);
  if (isMetal) {
    const { nodes, refusal } = await chooseNodes(compute, tx, servers, { target, minCount: order.minCount });
    return { places: nodes.map(labelOf), refusal };
  }
  const { assignments, refusal } = await planBatch(compute, tx, servers, target, order.minCount);
  return { places: assignments.map(({ host }) => host.name), refusal };
}

/** Does what a create does, up to the claim, and takes it all back. It refuses what a create would refuse. */
export async function dryRun(compute: Compute, caller: Caller, order: ServerOrder): Promise<Forecast> {
  try {
    return await compute.db.write(async (tx) => {
      throw new Rehearsed(await rehearse(compute, tx, caller, order));
    });
  } catch (error) {
    if (error instanceof Rehearsed) return error.forecast;
    throw error;
  }
}
