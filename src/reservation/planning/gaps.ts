import type { Timeline } from '../../placement/index.ts';
import type { Machine } from '../machines/machine.ts';
import type { Draft } from './draft.ts';
import { matches, wishesOf } from './ground.ts';

/** Passing over an item of a list is this much cheaper than a look at a machine's holds. */
const PASSES_FOR_A_LOOK = 64;

interface Gap {
  readonly machine: Machine;
  /** The gap is there for as long as this is the machine's. */
  readonly timeline: Timeline;
  readonly from: number;
  readonly until: number;
  isGone: boolean;
}

/** False ends the visit. */
type Visitor = (gap: Gap) => boolean;

/** The gaps of the machines that meet some terms. It follows the draft's changes. */
class GapList {
  readonly #draft: Draft;
  readonly #terms: string;
  readonly #start: number;
  readonly #end: number;
  /** Those that last until the latest come first. */
  readonly #gaps: Gap[] = [];
  #changesSeen: number;

  constructor(draft: Draft, terms: string, start: number, end: number) {
    this.#draft = draft;
    this.#terms = terms;
    this.#start = start;
    this.#end = end;
    this.#changesSeen = draft.touched.length;
    const machines = draft.suitedTo(terms, null);
    for (const machine of machines) this.#collect(machine, this.#gaps);
    this.#gaps.sort((a, b) => b.until - a.until);
    draft.effort -=
      machines.length + this.#gaps.length / 2 + draft.ground.machines.length / PASSES_FOR_A_LOOK;
  }

  visitAt(instant: number, visit: Visitor): void {
    const draft = this.#draft;
    this.#catchUp();
    let passed = 0;
    for (const gap of this.#gaps) {
      passed++;
      if (gap.until <= instant) break;
      if (gap.from > instant || gap.isGone) continue;
      if (draft.effort-- <= 0) break;
      gap.isGone = draft.timelineOf(gap.machine.id) !== gap.timeline;
      if (!gap.isGone && !visit(gap)) break;
    }
    draft.effort -= passed / PASSES_FOR_A_LOOK;
  }

  #collect(machine: Machine, gaps: Gap[]): void {
    const timeline = this.#draft.timelineOf(machine.id);
    timeline.forEachGap(this.#start, this.#end, (from, until) => {
      gaps.push({ machine, timeline, from, until, isGone: false });
    });
  }

  #catchUp(): void {
    const { touched, ground } = this.#draft;
    const fresh: Gap[] = [];
    for (const id of new Set(touched.slice(this.#changesSeen))) {
      const machine = ground.machineOf(id);
      if (!machine || machine.fault) continue;
      if (matches(ground, machine, wishesOf(this.#terms), null)) this.#collect(machine, fresh);
    }
    this.#changesSeen = touched.length;
    for (const gap of fresh) this.#gaps.splice(this.#positionFor(gap), 0, gap);
  }

  #positionFor({ until }: Gap): number {
    let low = 0;
    let high = this.#gaps.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#gaps[middle] as Gap).until < until) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}

/** The free time of the working machines within one interval. */
export class Gaps {
  readonly #draft: Draft;
  readonly #start: number;
  readonly #end: number;
  readonly #byTerms = new Map<string, GapList>();

  constructor(draft: Draft, start: number, end: number) {
    this.#draft = draft;
    this.#start = start;
    this.#end = end;
  }

  covers(start: number, end: number): boolean {
    return this.#start <= start && end <= this.#end;
  }

  /** Visits those at the instant on machines that meet the terms, the longest ahead first, while the effort lasts. */
  visitAt(terms: string, instant: number, visit: Visitor): void {
    const list = this.#byTerms.get(terms) ?? new GapList(this.#draft, terms, this.#start, this.#end);
    this.#byTerms.set(terms, list);
    list.visitAt(instant, visit);
  }
}
