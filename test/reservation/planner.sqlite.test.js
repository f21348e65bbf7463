// The planner alone, on small imaginary sites, against counts that are made minute by minute. Seeds are fixed.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Timeline } from '../../src/placement/holds/timeline.ts';
import { placeMinimums } from '../../src/reservation/planning/admission.ts';
import { earliestStart, startingAt } from '../../src/reservation/planning/earliest.ts';
import { Plan } from '../../src/reservation/planning/plan.ts';

const MINUTE = 60_000;
const CORES = 4;
const LAST_MINUTE = 50;

const upTo = (count) => Array.from({ length: count }, (_, index) => index);
const MINUTES = upTo(LAST_MINUTE).map((minute) => minute * MINUTE);
const covers = ({ start, end }, instant) => start <= instant && instant < end;
const unitsOf = (holds) => holds.reduce((sum, { units }) => sum + units, 0);

/** A machine's sort is a number, and a request may ask for one sort or for all from some sort up. */
class Site {
  now = 0;
  leadMs = 0;
  holds = [];
  needs = [];
  #timelines = new Map();

  constructor(sorts) {
    this.machines = sorts.map((sort, number) => {
      const kind = number % 3 === 2 ? 'node' : 'host';
      return { id: `m${number}`, kind, row: { number }, properties: new Map([['sort', sort]]) };
    });
  }

  machineOf = (id) => this.machines.find((machine) => machine.id === id);
  timelineOf = (id) => this.#timelines.get(id) ?? Timeline.EMPTY;
  heldBy = (id) => this.holds.filter(({ holderId }) => holderId === id);
  capacityOf = () => ({ VCPU: CORES });
  offers = () => true;
  isIdle = () => true;

  needOf({ start, length, count, filter, cores, affinity, isFixed = false }) {
    const demand = {
      holderId: `lease ${this.needs.length}`,
      start: start * MINUTE,
      end: (start + length) * MINUTE,
      each: cores ? { VCPU: cores } : null,
      terms: JSON.stringify({ conditions: filter ? [filter] : [], ...(cores && { kind: 'host', affinity }) }),
      isFixed,
    };
    return { demand, min: count, max: count };
  }

  admits(need, effort) {
    return placeMinimums(new Plan(this, effort), [need]) === undefined;
  }

  book(request) {
    const [need, plan] = [this.needOf(request), new Plan(this)];
    if (placeMinimums(plan, [need])) return false;
    this.needs.push(need);
    this.apply(plan);
    return true;
  }

  apply(plan) {
    const [removed, added] = plan.changes();
    this.holds = [...this.holds.filter((hold) => !removed.includes(hold)), ...added];
    for (const { id } of this.machines) {
      this.#timelines.set(id, new Timeline(this.holds.filter(({ rootId }) => rootId === id)));
    }
  }

  earliestFor(need) {
    return earliestStart(
      { ground: this, needs: [need], allowedFrom: (_, start) => start },
      need.demand.start,
    );
  }

  fixedHolds() {
    return this.holds.filter(({ terms, start }) => terms === null || start < this.now);
  }
}

function isOverbooked(site, { id }) {
  const own = site.holds.filter(({ rootId }) => rootId === id);
  const coresOf = ({ each, units }) => (each?.VCPU ?? CORES) * units;
  return own.some(({ start }) => {
    return own.reduce((sum, hold) => sum + (covers(hold, start) ? coresOf(hold) : 0), 0) > CORES;
  });
}

function suits(site, rootId, terms) {
  const sort = site.machineOf(rootId).properties.get('sort');
  return JSON.parse(terms).conditions.every(([operator, , value]) => {
    return operator === '==' ? sort === Number(value) : sort >= Number(value);
  });
}

function hasWhatItAsked(site, { demand: { holderId, start, end, terms }, min }) {
  const holds = site.heldBy(holderId);
  const { affinity } = JSON.parse(terms);
  const machineCount = new Set(holds.map(({ rootId }) => rootId)).size;
  if (unitsOf(holds) !== min || machineCount !== holds.length) return false;
  if (affinity !== undefined && machineCount !== (affinity ? 1 : min)) return false;
  return holds.every((hold) => hold.start === start && hold.end >= end && suits(site, hold.rootId, terms));
}

function expectSound(site, fixedBefore) {
  expect({
    overbooked: site.machines.filter((machine) => isOverbooked(site, machine)),
    movedThoughFixed: fixedBefore.filter((hold) => !site.holds.includes(hold)),
    letDown: site.needs.filter((need) => !hasWhatItAsked(site, need)),
  }).toEqual({ overbooked: [], movedThoughFixed: [], letDown: [] });
}

/** On like machines, with whole holds. */
function fitsByCount(site, { demand, min }) {
  return MINUTES.filter((instant) => covers(demand, instant)).every((instant) => {
    return site.holds.filter((hold) => covers(hold, instant)).length + min <= site.machines.length;
  });
}

/** Tries every way to seat whole holds, one for each of the demands. */
function fitsSomehow(site, [demand, ...others], seated = []) {
  if (!demand) return true;
  return site.machines.some(({ id }) => {
    const isTaken = seated.some(
      (seat) => seat.id === id && seat.start < demand.end && demand.start < seat.end,
    );
    if (isTaken || !suits(site, id, demand.terms)) return false;
    return fitsSomehow(site, others, [...seated, { id, start: demand.start, end: demand.end }]);
  });
}

const between = (min, max) => fc.noBias(fc.integer({ min, max }));
const maybe = (arbitrary) => fc.oneof(fc.constant(undefined), arbitrary);
const listOf = (item, maxLength) => fc.array(item, { minLength: maxLength / 2, maxLength, size: 'max' });

const plain = { start: between(0, 20), length: between(1, 8), count: between(1, 3) };
const filter = maybe(fc.tuple(fc.constantFrom('==', '>='), fc.constant('sort'), between(0, 2).map(String)));
const plainRequests = listOf(fc.record(plain), 30);
const mixedRequests = listOf(
  fc.record({
    ...plain,
    filter,
    cores: fc.constantFrom(undefined, undefined, undefined, 1, 2, 3),
    affinity: maybe(fc.boolean()),
    isFixed: between(0, 9).map((draw) => draw === 0),
  }),
  40,
);
const likeSorts = listOf(fc.constant(0), 8);
const mixedSorts = listOf(between(0, 2), 8);

function forAll(numRuns, ...property) {
  fc.assert(fc.property(...property), { seed: 1, numRuns });
}

/** Time passes while they are booked, so that some holds have begun. */
function inTime(site, requests, use) {
  for (const [position, request] of requests.entries()) {
    const minute = position >> 2;
    site.now = minute * MINUTE;
    use({ ...request, start: minute + request.start });
  }
}

test('no booking overbooks, moves a fixed hold, or takes from another lease what it asked for', () => {
  forAll(100, mixedSorts, mixedRequests, (sorts, requests) => {
    const site = new Site(sorts);
    inTime(site, requests, (request) => {
      const fixed = site.fixedHolds();
      if (site.book(request)) expectSound(site, fixed);
    });
  });
});

test('nor does a running lease that is made longer on its own machines', () => {
  forAll(100, mixedSorts, mixedRequests, between(1, 8), (sorts, requests, more) => {
    const site = new Site(sorts);
    inTime(site, requests, (request) => site.book(request));
    for (const hold of site.fixedHolds().filter((each) => covers(each, site.now))) {
      const [plan, others] = [new Plan(site), site.fixedHolds().filter((each) => each !== hold)];
      if (!plan.seize({ ...hold, terms: null, end: hold.end + more * MINUTE })) {
        expect(plan.changes()).toEqual([[], []]);
        continue;
      }
      site.apply(plan);
      expectSound(site, others);
    }
  });
});

test('on like machines, a lease is admitted just when the count at its busiest minute allows', () => {
  forAll(150, likeSorts, plainRequests, (sorts, requests) => {
    const site = new Site(sorts);
    inTime(site, requests, (request) => {
      const fits = fitsByCount(site, site.needOf(request));
      expect(site.book(request)).toBe(fits);
    });
  });
});

test('on mixed machines, nearly all that could be seated in any way is admitted', () => {
  const requests = listOf(fc.record({ ...plain, start: between(0, 10), count: fc.constant(1), filter }), 12);
  let [neededMoves, missed] = [0, 0];
  forAll(400, listOf(between(0, 2), 4), requests, (sorts, drawn) => {
    const site = new Site(sorts);
    for (const request of drawn) {
      const need = site.needOf(request);
      const demands = [...site.needs, need].map(({ demand }) => demand).sort((a, b) => a.start - b.start);
      const neededMoving = !site.admits(need, 0) && fitsSomehow(site, demands);
      const isAdmitted = site.book(request);
      neededMoves += Number(neededMoving);
      missed += Number(neededMoving && !isAdmitted);
    }
  });
  expect(neededMoves).toBeGreaterThan(80);
  expect(missed / neededMoves).toBeLessThan(0.05);
});

/** Gives, for each refusal, the start that was offered and the first that is admitted, with moves and without. */
function startsAfterRefusals(numRuns, allSorts, allRequests) {
  const starts = [];
  forAll(numRuns, allSorts, allRequests, (sorts, requests) => {
    const site = new Site(sorts);
    inTime(site, requests, (request) => {
      const need = site.needOf(request);
      if (site.book(request)) return;
      const later = MINUTES.filter((start) => start >= need.demand.start);
      const firstWith = (effort) => later.find((start) => site.admits(startingAt(need, start), effort));
      const offered = site.earliestFor(need);
      if (offered !== undefined) expect(site.admits(startingAt(need, offered))).toBe(true);
      starts.push({ offered, first: firstWith(undefined), firstUnmoved: firstWith(0) });
    });
  });
  expect(starts.length).toBeGreaterThan(200);
  return starts;
}

test('on like machines, the earliest start can be booked and no earlier minute can', () => {
  const starts = startsAfterRefusals(50, likeSorts, plainRequests);
  expect(starts.filter(({ offered, first }) => offered !== first)).toEqual([]);
});

// Moving is greedy there, and may by luck succeed at a minute at which nothing has come free.
test('on mixed machines it can be booked too, and an earlier minute only rarely, and never without moves', () => {
  const starts = startsAfterRefusals(40, mixedSorts, mixedRequests);
  const late = starts.filter(({ offered, first }) => offered !== first);
  expect(late.filter(({ offered, firstUnmoved }) => !(offered <= firstUnmoved))).toEqual([]);
  expect(late.length / starts.length).toBeLessThan(0.02);
});
