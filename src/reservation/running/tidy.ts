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
    for (const id of untidy) {
      if (hasStaleSlots(rs, id)) await syncSlots(rs, tx, id);
    }
  });
}

/** The leases that have a hold on one of these machines that is not sound, soonest first. */
export async function leasesAtRisk(rs: Reservations, ids: readonly string[]): Promise<string[]> {
  const plan = new Plan(groundOf(rs));
  const holds = ids.flatMap((id) => rs.placement.holds.timelineOf(id).holds);
  const holderIds = holds
    .filter((hold) => hold.kind === 'lease' && !plan.isSound(hold))
    .map((hold) => hold.holderId);
  if (holderIds.length === 0) return [];
  const bookers = [...(await rs.db.read((reader) => bookersOf(reader, holderIds))).values()];
  return bookers.sort((a, b) => a.start - b.start).map(({ leaseId }) => leaseId);
}
