import type { Hold } from '../../placement/index.ts';
import type { Reservations } from '../context.ts';
import type { Standing } from '../fair-use/limits.ts';
import type { Machine } from '../machines/machine.ts';
import { type Need, placeMinimums } from '../planning/admission.ts';
import { holdOn } from '../planning/draft.ts';
import type { Ground } from '../planning/ground.ts';
import { Plan } from '../planning/plan.ts';
import { groundOf } from '../planning/site.ts';
import { earliestFor, needOf, noRoom, type Period } from './needs.ts';
import { isSameSort, type Revision, restOf, targetOf, unitsOf } from './revision.ts';

function planWithout(ground: Ground, holds: readonly Hold[]): Plan {
  const plan = new Plan(ground);
  for (const hold of holds) plan.remove(hold);
  return plan;
}

/**
 * What the lease holds, over the new period and cut to size, with its failed machines going first. Planning afresh
 * can miss this: it is greedy, and takes no failed machine.
 */
function keepingHolds(
  rs: Reservations,
  ground: Ground,
  old: readonly Hold[],
  revisions: readonly Revision[],
  period: Period,
): Plan | undefined {
  const asItIs = new Plan(ground);
  const sound = new Set(old.filter((hold) => asItIs.isSound(hold)));
  const plan = planWithout(ground, old);
  for (const { before, after } of revisions) {
    const { demand, min, max } = needOf(rs, after, period);
    const { start, end } = demand;
    const holds = ground.heldBy(after.id).toSorted((a, b) => Number(sound.has(b)) - Number(sound.has(a)));
    if (!isSameSort(before, after) || min > unitsOf(holds)) return undefined;
    const isWithin = old.every((hold) => hold.start <= start && end <= hold.end);
    let left = max;
    for (const hold of holds) {
      const units = Math.min(left, hold.units);
      if (units === 0) break;
      const machine = ground.machineOf(hold.rootId) as Machine;
      const canStay = isWithin || (sound.has(hold) && plan.roomFor(demand, machine, units) === units);
      if (!canStay) return undefined;
      plan.put(holdOn(hold.rootId, { ...hold, start, end, units }));
      left -= units;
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
  const plan = planWithout(ground, old);
  const ahead = { start: Math.max(period.start, ground.now), end: period.end };
  const needsIn = (draft: Plan): Need[] =>
    revisions.map((revision) => restOf(draft, needOf(rs, revision.after, ahead), targetOf(rs, revision)));
  const needs = needsIn(plan);
  const shortfall = placeMinimums(plan, needs);
  if (!shortfall) return { plan, needs };
  const kept = keepingHolds(rs, ground, old, revisions, ahead);
  if (kept) return { plan: kept, needs: needsIn(kept) };

  const whole = revisions.map(({ after }) => needOf(rs, after, period));
  const search = { length: period.end - period.start, after: ahead.start };
  const others = planWithout(ground, old).asGround();
  throw noRoom(plan, shortfall, earliestFor(others, whole, standing, search));
}
