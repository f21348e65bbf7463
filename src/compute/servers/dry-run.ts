import type { Caller } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { type Batch, planBatch } from '../scheduling/batch.ts';
import { acceptOrder, type ServerOrder } from './order.ts';

/** Carries the answer out of a transaction that must not commit. */
class Rehearsed extends Error {
  readonly batch: Batch;

  constructor(batch: Batch) {
    super('A dry run is always rolled back.');
    this.batch = batch;
  }
}

/** Does what a create does, up to the claim, and takes it all back. It refuses what a create would refuse. */
export async function dryRun(compute: Compute, caller: Caller, order: ServerOrder): Promise<Batch> {
  try {
    return await compute.db.write(async (tx) => {
      const { servers, target } = await acceptOrder(compute, tx, caller, order);
      throw new Rehearsed(await planBatch(compute, tx, servers, target, order.minCount));
    });
  } catch (error) {
    if (error instanceof Rehearsed) return error.batch;
    throw error;
  }
}
