import { randomUUID } from 'node:crypto';
import { nodesById, takeBack } from '../../baremetal/index.ts';
import type { Hold } from '../../placement/index.ts';
import type { Reader, Transaction } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import { closeUsage, openUsage } from '../fair-use/usage.ts';
import { floorToSecond } from '../leases/dates.ts';
import type { Lease } from '../leases/lease.ts';
import { isNodeReady } from '../machines/machine.ts';
import { type Draft, holdOn } from '../planning/draft.ts';
import { syncSlots } from './slots.ts';

// A machine goes to a lease and comes back only through these.

export function workingAmong({ pool }: Reservations, holds: readonly Hold[]): Hold[] {
  return holds.filter(({ rootId }) => pool.byId(rootId)?.fault === undefined);
}

/** Those of the holds whose machines work and have nothing in the way, as the database has it. */
export async function readyAmong(rs: Reservations, reader: Reader, holds: readonly Hold[]): Promise<Hold[]> {
  const working = workingAmong(rs, holds);
  const rootIds = [...new Set(working.map((hold) => hold.rootId))];
  const occupancies = await rs.placement.holds.occupancies(reader, rootIds);
  const nodes = await nodesById(reader, rootIds);
  return working.filter((hold) => {
    const node = nodes.get(hold.rootId);
    // The lease before may be over without having been ended yet.
    const isReturned = rs.placement.holds.granteeOf(hold.rootId) === undefined;
    const isClean = node ? isNodeReady(node) : hold.each !== null || rs.placement.holds.isClean(hold.rootId);
    return isReturned && isClean && occupancies.get(hold.rootId)?.canGrant(hold);
  });
}

/** From here on the lease's servers and allocations can claim these machines. */
export async function grant(
  rs: Reservations,
  tx: Transaction,
  lease: Lease,
  holds: readonly Hold[],
): Promise<void> {
  const granted = holds.map((hold) => holdOn(hold.rootId, { ...hold, granted: hold.units }));
  await rs.placement.holds.replace(tx, holds, granted);
  await openUsage(rs, tx, lease, holds);
  for (const { rootId, each } of holds) {
    if (each !== null) await syncSlots(rs, tx, rootId);
  }
}

/** Ends a hold in the plan. A machine that was handed over stays held for its cleaning. Follow with `giveBack`. */
export function release({ settings }: Reservations, plan: Draft, hold: Hold): void {
  const { now } = plan.ground;
  // In whole seconds, as the calendar shows it. A hidden fraction would put the next slot off by a minute.
  const end = Math.min(hold.end, floorToSecond(now) + (settings.cleaningMs ?? 0));
  plan.remove(hold);
  if (hold.granted === 0 || end <= now) return;
  const cleaning = {
    holderId: randomUUID(),
    kind: 'cleaning',
    start: now,
    end,
    granted: 0,
    terms: null,
  } as const;
  plan.put(holdOn(hold.rootId, { ...cleaning, each: hold.each, units: hold.granted }));
}

/** For holds that have been released and stored so. The servers on them are the caller's to remove. */
export async function giveBack(
  rs: Reservations,
  tx: Transaction,
  lease: Lease,
  holds: readonly Hold[],
): Promise<void> {
  const handedOver = holds.filter((hold) => hold.granted > 0);
  await closeUsage(rs, tx, lease, handedOver);
  for (const { rootId, each } of handedOver) {
    if (each !== null) await syncSlots(rs, tx, rootId);
    const node = rs.pool.byId(rootId)?.kind === 'node' && (await rs.baremetal.nodes.lock(tx, rootId));
    if (node) await takeBack(rs.baremetal, tx, node);
  }
}
