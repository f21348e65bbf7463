import type { Hold } from '../../placement/index.ts';
import { conflict, isoSeconds, type Transaction } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import { describeShortfall, type Need, placeMinimums } from '../planning/admission.ts';
import { holdOn } from '../planning/draft.ts';
import { matches, wishesOf } from '../planning/ground.ts';
import { Plan } from '../planning/plan.ts';
import { groundOf } from '../planning/site.ts';
import { release } from '../running/handover.ts';
import { usesOf } from '../running/occupancy.ts';
import type { Lease } from './lease.ts';
import { NoRoom, needOf, type Period } from './needs.ts';
import { type Revision, restOf, targetOf } from './revision.ts';

/** The holds that a running reservation gives up: those that it no longer matches, and then those beyond its `max`. */
async function surplusOf(
  rs: Reservations,
  tx: Transaction,
  plan: Plan,
  { before, after }: Revision,
): Promise<Hold[]> {
  const holds = rs.placement.holds.heldBy(after.id);
  const rootIds = holds.map((hold) => hold.rootId);
  await tx.lock('provider', rootIds);
  const uses = await usesOf(rs, tx, rootIds);
  const isInUse = ({ rootId, granted }: Hold): boolean => granted > 0 && uses.has(rootId);
  const isUnwanted = ({ rootId }: Hold): boolean => {
    const machine = rs.pool.byId(rootId);
    return (
      after.terms !== before.terms && !(machine && matches(plan.ground, machine, wishesOf(after.terms), null))
    );
  };
  const worth = (hold: Hold): number => {
    if (isUnwanted(hold)) return 0;
    if (isInUse(hold)) return 3;
    return hold.granted > 0 && !rs.pool.byId(hold.rootId)?.fault ? 2 : 1;
  };
  const count = Math.max(holds.filter(isUnwanted).length, holds.length - after.asked.max);
  const surplus = holds.toSorted((a, b) => worth(a) - worth(b)).slice(0, count);
  // A failed node may refuse to be undeployed, so a filter that leaves it out is taken as the word to give it up.
  const isAbandoned = (hold: Hold): boolean =>
    isUnwanted(hold) && uses.get(hold.rootId) === 'direct' && rs.pool.byId(hold.rootId)?.fault !== undefined;
  const busy = surplus
    .filter((hold) => isInUse(hold) && !isAbandoned(hold))
    .map(({ rootId }) => rs.pool.byId(rootId)?.name);
  if (busy.length === 0) return surplus;
  throw conflict(
    `The lease cannot give up ${busy.join(', ')} while in use. Delete the servers or allocations first.`,
  );
}

/** A running lease keeps its machines, so whatever follows it on them has to move. */
function prolong(rs: Reservations, plan: Plan, holds: readonly Hold[], lease: Lease, end: number): void {
  const stretched = holds.map((hold) => {
    const until = end + (rs.settings.cleaningMs ?? 0);
    // A cleaning time that was set since the booking is not held against a lease that does not grow.
    const isLonger = end > lease.end_at;
    return {
      hold,
      longer: holdOn(hold.rootId, { ...hold, end: isLonger ? until : Math.min(until, hold.end) }),
    };
  });
  const isClear = ({ hold, longer }: (typeof stretched)[number]): boolean =>
    longer.end <= hold.end || plan.timelineOf(hold.rootId).isFree(hold.end, longer.end);
  // These come first, or the moves for the others would fill their room.
  const [clear, blocked] = [stretched.filter(isClear), stretched.filter((each) => !isClear(each))];
  for (const { longer } of clear) plan.put(longer);
  for (const { hold, longer } of blocked) {
    if (plan.seize(longer)) continue;
    const name = rs.pool.byId(hold.rootId)?.name;
    const following = plan.timelineOf(hold.rootId).overlapping(hold.end, longer.end);
    const window = following.find(({ kind }) => kind === 'maintenance');
    const from = isoSeconds(Math.max(hold.end, (window ?? following[0])?.start ?? 0));
    const obstacle = window
      ? `${name} is booked from ${from}, for maintenance.`
      : `${name} is booked from ${from}, and that booking has nowhere else to go.`;
    throw new NoRoom(`A running lease keeps its machines. ${obstacle}`);
  }
}

/** All instances of a reservation with affinity stay on the host that it has. */
function growTogether(plan: Plan, need: Need): Need {
  const [hold] = plan.heldBy(need.demand.holderId);
  if (!hold || need.min === 0 || !wishesOf(need.demand.terms).affinity) return need;
  if (plan.seize({ ...hold, units: hold.units + need.min })) return { ...need, min: 0, max: 0 };
  throw new NoRoom(`The reservation's one host has no room for ${need.min} more until the lease ends.`);
}

export async function replanRunning(
  rs: Reservations,
  tx: Transaction,
  lease: Lease,
  { end }: Period,
  revisions: readonly Revision[],
): Promise<{ plan: Plan; needs: Need[]; returned: Hold[] }> {
  const plan = new Plan(groundOf(rs));
  const returned: Hold[] = [];
  for (const revision of revisions) {
    if (revision.isEdited && !revision.after.flavor)
      returned.push(...(await surplusOf(rs, tx, plan, revision)));
  }
  for (const hold of returned) release(rs, plan, hold);
  const kept = revisions.flatMap(({ after }) => plan.heldBy(after.id));
  if (end !== lease.end_at) prolong(rs, plan, kept, lease, end);

  const needs = revisions.map((revision) => {
    const need = needOf(rs, revision.after, { start: plan.ground.now, end });
    const fixed = { ...need, demand: { ...need.demand, isFixed: true } };
    return growTogether(plan, restOf(plan, fixed, targetOf(rs, revision)));
  });
  const shortfall = placeMinimums(plan, needs);
  if (shortfall) throw new NoRoom(`Beside what the lease has: ${describeShortfall(plan, shortfall)}`);
  return { plan, needs, returned };
}
