import type { Amounts, Hold, Timeline } from '../../placement/index.ts';
import type { Machine } from '../machines/machine.ts';
import type { Ground } from './ground.ts';
import { findSuited } from './suited.ts';

/** How many times one request may look at a machine in order to move other leases. */
export const USUAL_EFFORT = 100_000;

export type Movable = Hold & { readonly terms: string };

/** Changes to the calendar that are only thought of, and can be taken back. */
export class Draft {
  readonly ground: Ground;
  /** What is left of the effort. Only rearranging is cut short by it. */
  effort: number;
  /** The machine of each change and of each that was taken back, for an index to catch up from. */
  readonly touched: string[] = [];
  readonly #changed = new Map<string, Timeline>();
  readonly #undo: [id: string, before: Timeline | undefined][] = [];
  readonly #suited = new Map<string, readonly Machine[]>();

  constructor(ground: Ground, effort: number) {
    this.ground = ground;
    this.effort = effort;
  }

  timelineOf(id: string): Timeline {
    return this.#changed.get(id) ?? this.ground.timelineOf(id);
  }

  heldBy(holderId: string): Hold[] {
    const untouched = this.ground.heldBy(holderId).filter((hold) => !this.#changed.has(hold.rootId));
    return [
      ...untouched,
      ...[...this.#changed.values()].flatMap((timeline) => timeline.heldBy(holderId) ?? []),
    ];
  }

  /** The site as it would be, to plan further on. */
  asGround(): Ground {
    return { ...this.ground, timelineOf: (id) => this.timelineOf(id), heldBy: (id) => this.heldBy(id) };
  }

  /** In place of what the same holder has there. */
  put(hold: Hold): void {
    this.change(hold.rootId, [hold], [hold]);
  }

  remove(hold: Hold): void {
    this.change(hold.rootId, [hold], []);
  }

  change(id: string, removed: readonly Hold[], added: readonly Hold[]): void {
    this.touched.push(id);
    this.#undo.push([id, this.#changed.get(id)]);
    this.#changed.set(id, this.timelineOf(id).with(removed, added));
  }

  /** Keeps what the work changes only if it succeeds. */
  attempt(work: () => boolean): boolean {
    const mark = this.#undo.length;
    if (work()) return true;
    for (const [id, before] of this.#undo.splice(mark).reverse()) {
      this.touched.push(id);
      if (before) this.#changed.set(id, before);
      else this.#changed.delete(id);
    }
    return false;
  }

  /** The working machines that match. */
  suitedTo(terms: string, each: Amounts | null): readonly Machine[] {
    const key = each === null ? terms : terms + JSON.stringify(each);
    let suited = this.#suited.get(key);
    if (!suited) {
      suited = findSuited(this.ground, terms, each);
      this.#suited.set(key, suited);
    }
    return suited;
  }

  isMovable(hold: Hold): hold is Movable {
    return hold.terms !== null && hold.start >= this.ground.now;
  }

  /** No lease is made late for another's sake, so one that is about to start goes only to an idle machine. */
  wouldBeOnTime(hold: Hold, machine: Machine): boolean {
    return hold.start > this.ground.now + this.ground.leadMs || this.ground.isIdle(machine);
  }

  /** The holds that differ from the ground's. */
  changes(): [removed: Hold[], added: Hold[]] {
    const [removed, added]: [Hold[], Hold[]] = [[], []];
    for (const [id, timeline] of this.#changed) {
      const unseen = new Set(this.ground.timelineOf(id).holds);
      for (const hold of timeline.holds) {
        if (!unseen.delete(hold)) added.push(hold);
      }
      removed.push(...unseen);
    }
    return [removed, added];
  }
}

/** Written out, because holds that are made by spreading do not share a shape, and are read far slower. */
export function holdOn(rootId: string, like: Omit<Hold, 'rootId'>): Hold {
  const { holderId, kind, start, end, each, units, granted, terms } = like;
  return { holderId, rootId, kind, start, end, each, units, granted, terms };
}
