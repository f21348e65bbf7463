import { isDeepStrictEqual } from 'node:util';
import type { Hold } from '../../placement/index.ts';
import { DAY_MS, MINUTE_MS } from '../../platform/index.ts';
import type { Machine } from '../machines/machine.ts';
import type { Need } from './admission.ts';
import type { Draft } from './draft.ts';
import { type Wishes, wishesOf } from './ground.ts';
import type { Demand } from './plan.ts';
import { ANY_TERMS } from './suited.ts';

// However holds are moved, some must stay among the machines that a demand can use. Counting those shows cheaply what
// cannot fit. What passes the count may still not fit, so it only ever spares a search.

/** A site with this many times the machines left that are wanted rarely takes long to rearrange. */
const EASY_ROOM = 4;

/** A lease may fit at a `possible` start. At an `easy` one it has room to spare, and sends no hold to another sort. */
export type Outlook = 'possible' | 'easy';

type GapVisitor = (from: number, until: number) => void;

interface Interval {
  readonly start: number;
  readonly end: number;
}

/** Whether every machine that meets the wishes is sure to meet the others too. */
function implies(wishes: Wishes, others: Wishes): boolean {
  const isAlike = (['kind', 'nodeClass', 'traits', 'roomFor'] as const).every((field) => {
    return others[field] === undefined || isDeepStrictEqual(wishes[field], others[field]);
  });
  const own = new Set(wishes.conditions.map((condition) => JSON.stringify(condition)));
  return isAlike && others.conditions.every((condition) => own.has(JSON.stringify(condition)));
}

/** The machines that meet some terms. */
class Circle {
  readonly machines: readonly Machine[];
  readonly isWholeSite: boolean;
  readonly #draft: Draft;
  readonly #wishes: Wishes;
  readonly #isClosed: boolean;
  readonly #isBoundBy = new Map<string, boolean>();

  /** In a closed one, the holds that could go to other machines count as staying too. */
  constructor(draft: Draft, terms: string, isClosed = false) {
    this.#draft = draft;
    this.#isClosed = isClosed;
    this.#wishes = wishesOf(terms);
    this.machines = draft.suitedTo(terms, null);
    this.isWholeSite = this.machines.length === draft.suitedTo(ANY_TERMS, null).length;
  }

  /** Goes through the interval in stretches, with how many machines are left in each at best. */
  count({ start, end }: Interval, visit: (from: number, until: number, left: number) => void): void {
    const [opened, closed]: [number[], number[]] = [[], []];
    const note: GapVisitor = (from, until) => {
      opened.push(from);
      closed.push(until);
    };
    for (const machine of this.machines) this.#forEachOpening(machine, start, end, note);

    const [opens, closes] = [Float64Array.from(opened).sort(), Float64Array.from(closed).sort()];
    for (let from = start, opensPassed = 0, closesPassed = 0; from < end; ) {
      while (opens[opensPassed] === from) opensPassed++;
      while (closes[closesPassed] === from) closesPassed++;
      const until = Math.min(opens[opensPassed] ?? end, closes[closesPassed] ?? end);
      visit(from, until, opensPassed - closesPassed);
      from = until;
    }
  }

  /** The times in which the machine has no hold that must stay. */
  #forEachOpening({ id, kind }: Machine, start: number, end: number, visit: GapVisitor): void {
    const timeline = this.#draft.timelineOf(id);
    // A node has only whole holds, so here all of them stay and none need be read.
    if (kind === 'node' && (this.isWholeSite || this.#isClosed)) {
      timeline.forEachGap(start, end, visit);
      return;
    }
    let from = start;
    for (const hold of timeline.overlapping(start, end)) {
      if (!this.#mustStay(hold)) continue;
      if (hold.start > from) visit(from, hold.start);
      from = Math.max(from, hold.end);
    }
    if (from < end) visit(from, end);
  }

  #mustStay(hold: Hold): boolean {
    if (!this.#draft.isMovable(hold)) return true;
    // Instances might all be packed onto one host.
    if (hold.each !== null) return false;
    if (this.isWholeSite || this.#isClosed) return true;
    const isBound = this.#isBoundBy.get(hold.terms) ?? implies(wishesOf(hold.terms), this.#wishes);
    this.#isBoundBy.set(hold.terms, isBound);
    return isBound;
  }
}

/** No more of the demand's units than this can be added. Instances have no such bound. */
export function headroomFor(draft: Draft, demand: Demand): number {
  let least = Number.POSITIVE_INFINITY;
  if (demand.each !== null) return least;
  // What leaves the demand's own machines needs room on the rest of the site.
  for (const terms of [demand.terms, ANY_TERMS]) {
    const circle = new Circle(draft, terms);
    circle.count(demand, (_from, _until, left) => {
      least = Math.min(least, left);
    });
    draft.effort -= circle.machines.length;
    if (least === 0 || circle.isWholeSite) break;
  }
  return least;
}

/** When too few of a circle's machines are left. It reads the calendar only as far ahead as it is asked. */
export class Crowd {
  readonly #circle: Circle;
  readonly #wanted: number;
  readonly #length: number;
  #full: Interval[] = [];
  #knownUntil = 0;
  #stride: number;

  constructor(circle: Circle, wanted: number, length: number) {
    this.#circle = circle;
    this.#wanted = wanted;
    this.#length = length;
    this.#stride = length + DAY_MS;
  }

  /** The first start, in whole minutes, from which enough are left for long enough. `from` must never go back. */
  firstLull(from: number): number {
    if (this.#wanted > this.#circle.machines.length) return Number.POSITIVE_INFINITY;
    let start = from;
    while (true) {
      for (const full of this.#full) {
        if (full.start >= start + this.#length) break;
        start = Math.max(start, Math.ceil(full.end / MINUTE_MS) * MINUTE_MS);
      }
      if (start + this.#length <= this.#knownUntil) return start;
      this.#readOn(Math.max(start, this.#knownUntil));
    }
  }

  /** All that was known to be full lies before the start by now. */
  #readOn(start: number): void {
    this.#knownUntil = start + this.#stride;
    this.#stride *= 2;
    this.#full = [];
    this.#circle.count({ start, end: this.#knownUntil }, (from, until, left) => {
      if (left < this.#wanted) this.#full.push({ start: from, end: until });
    });
  }
}

/** The counts that one lease's needs must pass: those with the same terms together, and all on the whole site. */
export function crowdsFor(draft: Draft, needs: readonly Need[], outlook: Outlook): Crowd[] {
  const wanted = new Map<string, number>();
  let [total, length] = [0, Number.POSITIVE_INFINITY];
  for (const { demand, min } of needs) {
    if (demand.each !== null || min === 0) continue;
    wanted.set(demand.terms, (wanted.get(demand.terms) ?? 0) + min);
    total += min;
    length = Math.min(length, demand.end - demand.start);
  }
  if (total === 0) return [];
  const isEasy = outlook === 'easy';
  wanted.set(ANY_TERMS, isEasy ? total * EASY_ROOM : total);
  return [...wanted].map(([terms, count]) => {
    return new Crowd(new Circle(draft, terms, isEasy), count, length);
  });
}
