import type { Hold } from '../../placement/index.ts';
import { type Reservations, writeCalendar } from '../context.ts';
import { bookersOf } from '../leases/store.ts';
import { Plan } from '../planning/plan.ts';
import { groundOf, isIdle } from '../planning/site.ts';
import { hasStaleSlots, syncSlots } from './slots.ts';

/** Cleaning that is confirmed gives its time back early. What has merely run out says nothing more. */
function spentOn(rs: Reservations, id: string): Hold[] {
  const machine = rs.pool.byId(id);
  const now = rs.clock.now();
  return rs.placement.holds.timelineOf(id).holds.filter(({ kind, end }) => {
    if (kind === 'lease' || !machine) return false;
    return end <= now || (kind === 'cleaning' && isIdle(rs, machine));
  });
}

/** Drops what leases have left on these machines. If memory shows nothing, it costs no transaction. */
export async function tidyMachines(rs: Reservations, ids: readonly string[]): Promise<void> {
  const untidy = ids.filter((id) => spentOn(rs, id).length > 0 || hasStaleSlots(rs, id));
  if (untidy.length === 0) return;
  await writeCalendar(rs, async (tx) => {
    const spent = untidy.flatMap((id) => spentOn(rs, id));
    await rs.placement.holds.replace(tx, spent, []);
    if (spent.length > 0) tx.afterCommit(() => rs.events.emit('roomFreed'));
    for (const id of untidy) {
      if (hasStaleSlots(rs, id)) await syncSlots(rs, tx, id);
    }
  });
}

/** The leases' holds on these machines that are not sound. */
export function holdsAtRisk(rs: Reservations, ids: readonly string[]): Hold[] {
  const plan = new Plan(groundOf(rs));
  const holds = ids.flatMap((id) => rs.placement.holds.timelineOf(id).holds);
  return holds.filter((hold) => hold.kind === 'lease' && !plan.isSound(hold));
}

/** The ids of the leases that have these holds, soonest first. */
export async function leasesOf(rs: Reservations, holds: readonly Hold[]): Promise<string[]> {
  if (holds.length === 0) return [];
  const holderIds = holds.map((hold) => hold.holderId);
  const bookers = [...(await rs.db.read((reader) => bookersOf(reader, holderIds))).values()];
  return bookers.sort((a, b) => a.start - b.start).map(({ leaseId }) => leaseId);
}
