import type { Timeline } from '../../placement/index.ts';
import type { Machine } from '../machines/machine.ts';
import type { Draft } from './draft.ts';
import { matches, wishesOf } from './ground.ts';

/** Passing over an item of a list is this much cheaper than a look at a machine's holds. */
const PASSES_FOR_A_LOOK = 64;
/** How finely the ends of gaps are told apart when they are first put in order. */
const GRADES = 2 ** 30;

/** It is told how long the machine stays free, up to the end of the interval. False ends the visit. */
type Visitor = (machine: Machine, until: number) => boolean;

/** The gaps of the machines that meet some terms. It follows the draft's changes. */
class GapList {
  readonly #draft: Draft;
  readonly #terms: string;
  readonly #start: number;
  readonly #end: number;
  // A gap is a position in these four. As objects, tens of thousands would take far longer to make and to pass.
  readonly #machines: Machine[] = [];
  /** A gap is there for as long as its machine has this one. */
  readonly #timelines: Timeline[] = [];
  readonly #froms: number[] = [];
  readonly #untils: number[] = [];
  /** Those that last until the latest come first. */
  readonly #order: number[];
  #changesSeen: number;

  constructor(draft: Draft, terms: string, start: number, end: number) {
    this.#draft = draft;
    this.#terms = terms;
    this.#start = start;
    this.#end = end;
    this.#changesSeen = draft.touched.length;
    const machines = draft.suitedTo(terms, null);
    for (const machine of machines) this.#collect(machine);
    this.#order = this.#sorted();
    draft.effort -= machines.length + this.#order.length / 2;
    draft.effort -= draft.ground.machines.length / PASSES_FOR_A_LOOK;
  }

  visitAt(instant: number, visit: Visitor): void {
    const draft = this.#draft;
    this.#catchUp();
    const [order, froms, untils] = [this.#order, this.#froms, this.#untils];
    let position = 0;
    for (; position < order.length; position++) {
      const gap = order[position] as number;
      const until = untils[gap] as number;
      if (until <= instant) break;
      if ((froms[gap] as number) > instant) continue;
      if (draft.effort-- <= 0) break;
      const machine = this.#machines[gap] as Machine;
      if (draft.timelineOf(machine.id) !== this.#timelines[gap]) froms[gap] = Number.POSITIVE_INFINITY;
      else if (!visit(machine, until)) break;
    }
    draft.effort -= position / PASSES_FOR_A_LOOK;
  }

  #collect(machine: Machine): void {
    const timeline = this.#draft.timelineOf(machine.id);
    timeline.forEachGap(this.#start, this.#end, (from, until) => {
      this.#machines.push(machine);
      this.#timelines.push(timeline);
      this.#froms.push(from);
      this.#untils.push(until);
    });
  }

  /** Each gap's grade and position make one number, because plain numbers are sorted several times faster. */
  #sorted(): number[] {
    const count = this.#untils.length;
    const scale = GRADES / (this.#end - this.#start);
    const keys = new Float64Array(this.#untils).map((until, gap) => {
      return Math.floor((this.#end - until) * scale) * count + gap;
    });
    const order: number[] = [];
    for (const key of keys.sort()) order.push((key % count) | 0);
    return order;
  }

  #catchUp(): void {
    const { touched, ground } = this.#draft;
    if (this.#changesSeen === touched.length) return;
    for (const id of new Set(touched.slice(this.#changesSeen))) {
      const machine = ground.machineOf(id);
      if (!machine || machine.fault) continue;
      if (matches(ground, machine, wishesOf(this.#terms), null)) this.#collect(machine);
    }
    this.#changesSeen = touched.length;
    for (let gap = this.#order.length; gap < this.#untils.length; gap++) {
      this.#order.splice(this.#positionFor(this.#untils[gap] as number), 0, gap);
    }
  }

  #positionFor(until: number): number {
    let low = 0;
    let high = this.#order.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#untils[this.#order[middle] as number] as number) < until) high = middle;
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
