import { peakLoad } from '../../platform/index.ts';
import type { Amounts, Hold } from './hold.ts';

function takenBy({ each, units }: Hold, resourceClass: string): number {
  return (each?.[resourceClass] ?? 0) * units;
}

/** The most of a class that the holds take at any one instant. They all overlap the time in question. */
export function peakOf(holds: readonly Hold[], resourceClass: string): number {
  return peakLoad(holds, (hold) => takenBy(hold, resourceClass));
}

/** The holds of one tree, by their start. A change makes a new one. */
export class Timeline {
  static readonly EMPTY = new Timeline([]);
  readonly holds: readonly Hold[];
  /** Planning asks thousands of timelines in turn, and these lie together in memory where the holds do not. */
  readonly #starts: number[] = [];
  /** For each position, the latest end so far. It never falls, so it can be bisected where ends cannot. */
  readonly #reach: number[] = [];

  constructor(holds: readonly Hold[]) {
    this.holds = holds.toSorted((a, b) => a.start - b.start);
    let reach = 0;
    for (const hold of this.holds) {
      reach = Math.max(reach, hold.end);
      this.#starts.push(hold.start);
      this.#reach.push(reach);
    }
  }

  with(removed: readonly Hold[], added: readonly Hold[]): Timeline {
    if (removed.length === 0) return new Timeline(this.holds.concat(added));
    const gone = new Set(removed.map((hold) => hold.holderId));
    return new Timeline(this.holds.filter((hold) => !gone.has(hold.holderId)).concat(added));
  }

  heldBy(holderId: string): Hold | undefined {
    return this.holds.find((hold) => hold.holderId === holderId);
  }

  /** The first hold that has not ended by then. */
  firstAfter(instant: number): Hold | undefined {
    return this.holds[this.#positionAfter(instant)];
  }

  /** When the last of the holds that have ended by then did, or 0. */
  lastEndBefore(instant: number): number {
    const position = this.#positionAfter(instant);
    return position === 0 ? 0 : (this.#reach[position - 1] as number);
  }

  /** When the first hold that has not ended by then starts: no later than the instant if it is held, or Infinity. */
  freeUntil(instant: number): number {
    return this.#startAt(this.#positionAfter(instant));
  }

  isFree(start: number, end: number): boolean {
    return this.freeUntil(start) >= end;
  }

  /** The first start, from `from` on and a multiple of `step` after any hold, at which nothing is held for so long. */
  nextGap(from: number, length: number, step: number): number {
    let start = from;
    for (let position = this.#positionAfter(from); this.#startAt(position) < start + length; position++) {
      start = Math.max(start, Math.ceil((this.#reach[position] as number) / step) * step);
    }
    return start;
  }

  /** Visits each part of the interval in which nothing is held. */
  forEachGap(start: number, end: number, visit: (from: number, until: number) => void): void {
    let from = start;
    for (let position = this.#positionAfter(start); from < end; position++) {
      const until = Math.min(end, this.#startAt(position));
      if (until > from) visit(from, until);
      if (until === end) return;
      from = this.#reach[position] as number;
    }
  }

  overlapping(start: number, end: number): Hold[] {
    const found: Hold[] = [];
    for (let position = this.#positionAfter(start); this.#startAt(position) < end; position++) {
      const hold = this.holds[position] as Hold;
      if (hold.end > start) found.push(hold);
    }
    return found;
  }

  /** The one rule of capacity over time: how many more units fit beside the peak of what is held. It may be negative. */
  roomFor(each: Amounts | null, capacity: Amounts, start: number, end: number): number {
    if (each === null) return this.isFree(start, end) ? 1 : 0;
    const others = this.overlapping(start, end);
    if (others.some((hold) => hold.each === null)) return 0;
    let room = Number.POSITIVE_INFINITY;
    for (const [resourceClass, amount] of Object.entries(each)) {
      const free = (capacity[resourceClass] ?? 0) - peakOf(others, resourceClass);
      room = Math.min(room, Math.floor(free / amount));
    }
    return room;
  }

  #startAt(position: number): number {
    return position < this.#starts.length ? (this.#starts[position] as number) : Number.POSITIVE_INFINITY;
  }

  #positionAfter(instant: number): number {
    let low = 0;
    let high = this.#reach.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#reach[middle] as number) > instant) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
