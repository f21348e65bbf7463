import type { Reservations } from '../context.ts';
import type { Standing } from '../fair-use/limits.ts';
import { type Need, placeMinimums } from '../planning/admission.ts';
import { holdOn } from '../planning/draft.ts';
import type { Ground } from '../planning/ground.ts';
import { Plan } from '../planning/plan.ts';
import { groundOf } from '../planning/site.ts';
import { earliestFor, needOf, noRoom, type Period } from './needs.ts';
import { isSameSort, type Revision, restOf, targetOf, unitsOf } from './revision.ts';

/** For a change that asks for nothing new: what the lease holds, cut to size. Its failed machines go first. */
function keepingHolds(
  rs: Reservations,
  ground: Ground,
  revisions: readonly Revision[],
  period: Period,
): Plan | undefined {
  const plan = new Plan(ground);
  for (const { before, after } of revisions) {
    const { start, end } = needOf(rs, after, period).demand;
    const holds = rs.placement.holds.heldBy(after.id);
    const isWithin = holds.every((hold) => hold.start <= start && end <= hold.end);
    if (!isWithin || !isSameSort(before, after) || after.asked.min > unitsOf(holds)) return undefined;
    let left = after.asked.max;
    for (const hold of holds.toSorted((a, b) => Number(plan.isSound(b)) - Number(plan.isSound(a)))) {
      const units = Math.min(left, hold.units);
      left -= units;
      if (units > 0) plan.put(holdOn(hold.rootId, { ...hold, start, end, units }));
      else plan.remove(hold);
    }
  }
  return plan;
}

/** Nobody has been told which machines an unstarted lease has, so it is planned afresh. */
export function replanPending(
  rs: Reservations,
  period: Period,
  revisions: readonly Revision[],
  standing: Standing,
): { plan: Plan; needs: Need[] } {
  const ground = groundOf(rs, standing.now);
  const old = revisions.flatMap(({ before }) => rs.placement.holds.heldBy(before.id));
  const [plan, without] = [new Plan(ground), new Plan(ground)];
  for (const hold of old) {
    plan.remove(hold);
    without.remove(hold);
  }
  const ahead = { start: Math.max(period.start, ground.now), end: period.end };
  const needsIn = (draft: Plan): Need[] =>
    revisions.map((revision) => restOf(draft, needOf(rs, revision.after, ahead), targetOf(rs, revision)));
  const needs = needsIn(plan);
  const shortfall = placeMinimums(plan, needs);
  if (!shortfall) return { plan, needs };
  const kept = keepingHolds(rs, ground, revisions, ahead);
  if (kept) return { plan: kept, needs: needsIn(kept) };

  const whole = revisions.map(({ after }) => needOf(rs, after, period));
  const search = { length: period.end - period.start, after: ahead.start };
  throw noRoom(plan, shortfall, earliestFor(without.asGround(), whole, standing, search));
}
