import { reachOf } from '../../fleet/index.ts';
import type { Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import type { Failure } from '../servers/history.ts';
import { type Choice, Chooser } from './chooser.ts';
import type { Target } from './destination.ts';
import { holdingOf, type Placeable } from './scheduler.ts';

export interface Assignment extends Choice {
  readonly server: Placeable;
}

/** Where the servers of one request would go. */
export interface Batch {
  /** For the first servers: none, or at least as many as the request insists on. */
  readonly assignments: readonly Assignment[];
  /** Why the others have no host. */
  readonly refusal: Failure | undefined;
}

/** Another transaction took something between a batch's plan and its claim. The whole request starts again. */
export class BatchOutrun extends Error {}

export function tooFew({ message, details }: Failure, fitting: number, minCount: number): Failure {
  if (fitting === 0) return { message, details };
  const verb = fitting === 1 ? 'fits' : 'fit';
  return {
    message: `${message} Only ${fitting} of the ${minCount} servers that min_count asks for ${verb}.`,
    details,
  };
}

/**
 * Chooses hosts as `placeServer` would one after another, but claims nothing. So a request that does not fit takes
 * no room from others even for a moment, and soils no one-time-use device. It does bind the servers' ports, because
 * one binding can confine a network to its host.
 */
export async function planBatch(
  compute: Compute,
  tx: Transaction,
  servers: readonly Placeable[],
  target: Target | undefined,
  minCount: number,
): Promise<Batch> {
  const assignments: Assignment[] = [];
  for (const server of servers) {
    const chooser = await Chooser.open(compute, tx, server, { target, isBuild: true }, assignments);
    const choice = chooser.choose();
    if (!choice) {
      if (assignments.length >= minCount) return { assignments, refusal: chooser.refusal() };
      return { assignments: [], refusal: tooFew(chooser.refusal(), assignments.length, minCount) };
    }
    const { host, allocations } = choice;
    await compute.ports.bind(tx, server.id, reachOf(host), compute.zones.of(host.id));
    assignments.push({ server, host, allocations });
  }
  return { assignments, refusal: undefined };
}

export async function claimBatch(
  { placement, zones }: Compute,
  tx: Transaction,
  assignments: readonly Assignment[],
): Promise<void> {
  if (assignments.length === 0) return;
  const holdings = assignments.map(({ server, allocations }) => holdingOf(server, allocations));
  if (await placement.ledger.replace(tx, 'berth', holdings)) throw new BatchOutrun();
  // A host changes its zone under a lock that the claim has only now taken.
  for (const { server, host } of assignments) {
    if (server.pinned_zone && server.pinned_zone !== zones.of(host.id)) throw new BatchOutrun();
  }
}
