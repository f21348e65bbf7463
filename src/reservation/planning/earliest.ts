import { MINUTE_MS } from '../../platform/index.ts';
import type { Machine } from '../machines/machine.ts';
import { type Need, placeMinimums } from './admission.ts';
import { USUAL_EFFORT } from './draft.ts';
import type { Ground } from './ground.ts';
import { crowdsFor, type Outlook } from './headroom.ts';
import { Plan } from './plan.ts';
import { TimeQueue } from './queue.ts';

const NEVER = Number.POSITIVE_INFINITY;
/** Less than a booking has: the first start that passes the count is the tightest, and often cannot be had at all. */
const SEARCH_EFFORT = USUAL_EFFORT * 0.4;
/** Of starts at which each reservation would fit by itself, but not all together or not within the project's limit. */
const MOST_NEAR_MISSES = 100;

/** The first start, in whole minutes from the given one on, that meets some condition. */
type Finder = (from: number) => number;

export interface Search {
  readonly ground: Ground;
  /** Their demands give the length, and may start anywhere. */
  readonly needs: readonly Need[];
  /** The start itself if the planned lease may begin then, and otherwise the next at which it might. */
  readonly allowedFrom: (plan: Plan, start: number) => number;
}

/** Blazar's dates have no seconds, so a start that is offered has none. */
export function ceilToMinute(instant: number): number {
  return Math.ceil(instant / MINUTE_MS) * MINUTE_MS;
}

export function startingAt(need: Need, start: number): Need {
  const { demand } = need;
  return { ...need, demand: { ...demand, start, end: start + demand.end - demand.start } };
}

/** The next start at which a hold that is in the way on this machine has ended. */
function nextEnd(ground: Ground, { id }: Machine, { demand }: Need): number {
  let soonest = NEVER;
  for (const hold of ground.timelineOf(id).overlapping(demand.start, demand.end)) {
    soonest = Math.min(soonest, hold.end);
  }
  return ceilToMinute(soonest);
}

/** The first start at which there is room as things are. Machines with none sleep until they might have some. */
function firstFree(plan: Plan, need: Need, from: number): number {
  const { ground } = plan;
  const { terms, each } = need.demand;
  const length = need.demand.end - need.demand.start;
  const asleep = new TimeQueue<Machine>();
  let awake = plan.suitedTo(terms, each);
  for (let start = from; start < NEVER; ) {
    const shifted = startingAt(need, start);
    const withRoom: Machine[] = [];
    let [found, next] = [0, NEVER];
    for (const machine of awake) {
      const room = plan.roomFor(shifted.demand, machine, need.min);
      found += room;
      if (found >= need.min) return start;
      if (room > 0) withRoom.push(machine);
      if (each === null) {
        if (room === 0) asleep.push(ground.timelineOf(machine.id).nextGap(start, length, MINUTE_MS), machine);
      } else if (room === 0) asleep.push(nextEnd(ground, machine, shifted), machine);
      else next = Math.min(next, nextEnd(ground, machine, shifted));
    }
    // A whole machine that wakes brings one unit, so as many must wake as are short.
    for (let short = each === null ? need.min - found : 1; short > 1 && asleep.soonest < NEVER; short--) {
      withRoom.push(asleep.pop() as Machine);
    }
    start = Math.min(next, asleep.soonest);
    while (start < NEVER && asleep.soonest <= start) withRoom.push(asleep.pop() as Machine);
    awake = withRoom;
  }
  return NEVER;
}

/** Each may put the start off, and the others must then be asked again. */
function firstForAll(finders: readonly Finder[], from: number): number {
  let start = from;
  for (let position = 0, agreed = 0; agreed < finders.length && start < NEVER; position++) {
    const found = (finders[position % finders.length] as Finder)(start);
    agreed = found === start ? agreed + 1 : 1;
    start = found;
  }
  return start;
}

function nextEndOnAny(plan: Plan, needs: readonly Need[], start: number): number {
  let soonest = NEVER;
  for (const need of needs.map((each) => startingAt(each, start))) {
    const machines = plan.suitedTo(need.demand.terms, need.demand.each);
    plan.effort -= machines.length;
    for (const machine of machines) soonest = Math.min(soonest, nextEnd(plan.ground, machine, need));
  }
  return soonest;
}

/** Tries the start just as admission would. Gives it back if it can be booked, and otherwise the next worth trying. */
function tryStart(plan: Plan, { needs, allowedFrom }: Search, start: number): number {
  let next: number | undefined;
  plan.trial(() => {
    const shifted = needs.map((need) => startingAt(need, start));
    if (!placeMinimums(plan, shifted)) next = ceilToMinute(allowedFrom(plan, start));
  });
  return next ?? nextEndOnAny(plan, needs, start);
}

function firstWithoutMoving(search: Search, from: number): number {
  const { ground, needs } = search;
  const plan = new Plan(ground, 0);
  const finders = needs.map((need) => (start: number) => firstFree(plan, need, start));
  let start = from;
  for (let misses = 0; start < NEVER && misses < MOST_NEAR_MISSES; misses++) {
    const free = firstForAll(finders, start);
    if (free === NEVER) return NEVER;
    start = tryStart(plan, search, free);
    if (start === free) return start;
  }
  if (start === NEVER) return NEVER;
  const lastEnd = ground.machines.reduce(
    (last, { id }) => Math.max(last, ground.timelineOf(id).lastEndBefore(NEVER)),
    0,
  );
  const afterAll = Math.max(start, ceilToMinute(lastEnd));
  return tryStart(plan, search, afterAll) === afterAll ? afterAll : NEVER;
}

interface Outcome {
  readonly start: number;
  /** If not, the effort ran out at that start. */
  readonly isSettled: boolean;
}

/** Tries the starts before `limit` at which enough machines are left by count, while the effort lasts. */
function firstWithMoving(search: Search, outlook: Outlook, from: number, limit: number): Outcome {
  const plan = new Plan(search.ground, SEARCH_EFFORT);
  const crowds = crowdsFor(plan, search.needs, outlook);
  const finders = crowds.map((crowd) => (start: number) => crowd.firstLull(start));
  for (let start = firstForAll(finders, from); start < limit; ) {
    const next = tryStart(plan, search, start);
    // A try that was cut short proves nothing, as admission would have gone on in another way.
    if (plan.effort <= 0) return { start, isSettled: false };
    if (next === start) return { start, isSettled: true };
    start = firstForAll(finders, next);
  }
  return { start: limit, isSettled: true };
}

/** The best that can still be had quickly: the first start that needs no moves, or an easy one before it. */
function firstSure(search: Search, from: number): number {
  const certain = firstWithoutMoving(search, from);
  // Instances are not counted, so no start looks easier for them than another.
  if (search.needs.every(({ demand }) => demand.each !== null)) return certain;
  const easy = firstWithMoving(search, 'easy', from, certain);
  return easy.isSettled ? easy.start : certain;
}

/** A start, in whole minutes from `after` on, that admission takes. It is the earliest, unless the effort runs out. */
export function earliestStart(search: Search, after: number): number | undefined {
  const tried = firstWithMoving(search, 'possible', ceilToMinute(after), NEVER);
  const start = tried.isSettled ? tried.start : firstSure(search, tried.start);
  return start < NEVER ? start : undefined;
}
