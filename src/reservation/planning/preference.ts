import { DAY_MS, groupBy } from '../../platform/index.ts';
import type { Machine } from '../machines/machine.ts';
import type { Draft } from './draft.ts';
import type { Ground } from './ground.ts';
import type { Demand } from './plan.ts';

// Of the machines that would do, which to take.

/** Beyond this, one gap is as useful as another. */
const WIDEST_GAP_MS = 14 * DAY_MS;

type Ranks = readonly (readonly Machine[])[];

const ranked = new WeakMap<readonly Machine[], Ranks>();

/** Fewer GPUs first, and with as many, nodes before hosts, which can be shared. */
function worthOf({ properties, kind }: Machine): number {
  return 2 * (Number(properties.get('gpu_count')) || 0) + Number(kind === 'host');
}

function byWorth(machines: readonly Machine[]): Ranks {
  const groups = groupBy(machines, (machine) => String(worthOf(machine)));
  return [...groups].sort(([a], [b]) => Number(a) - Number(b)).map(([, rank]) => rank);
}

/** One rank is used up before the next is looked at. If time is short, all idle machines come first. */
export function ranksOf(ground: Ground, machines: readonly Machine[], start: number): Ranks {
  const ranks = ranked.get(machines) ?? byWorth(machines);
  ranked.set(machines, ranks);
  if (start > ground.now + ground.leadMs) return ranks;
  const idle = new Set(machines.filter((machine) => ground.isIdle(machine)));
  return [true, false].flatMap((isIdle) => {
    return ranks.map((rank) => rank.filter((machine) => idle.has(machine) === isIdle));
  });
}

/** The time that would be left free on both sides, on a machine that is free. */
export function slackOn(draft: Draft, { id }: Machine, { start, end }: Demand): number {
  const timeline = draft.timelineOf(id);
  const before = start - Math.max(draft.ground.now, timeline.lastEndBefore(start));
  const after = timeline.freeUntil(start) - end;
  return Math.min(WIDEST_GAP_MS, before) + Math.min(WIDEST_GAP_MS, after);
}

/** Those on which moving something could help. */
export function easiestToClear(draft: Draft, machines: readonly Machine[], demand: Demand): Machine[] {
  const { start, end, each } = demand;
  const found: { machine: Machine; freeUntil: number; count: number }[] = [];
  for (const machine of machines) {
    const timeline = draft.timelineOf(machine.id);
    const blockers = timeline.overlapping(start, end);
    let count = 0;
    for (const hold of blockers) count += Number(draft.isMovable(hold));
    if (count === 0 || (each === null && count < blockers.length)) continue;
    // Trades lengthen the gap that a whole machine has at the start, so the longest needs the fewest.
    const freeUntil = each === null ? Math.max(start, timeline.freeUntil(start)) : start;
    found.push({ machine, freeUntil, count });
  }
  draft.effort -= machines.length;
  return found.sort((a, b) => b.freeUntil - a.freeUntil || a.count - b.count).map(({ machine }) => machine);
}

/** The few cheapest of many, cheapest first. Of those that cost the same, the first that was offered. */
export class Shortlist<Item> {
  readonly items: Item[] = [];
  readonly #costs: number[] = [];
  readonly #size: number;

  constructor(size: number) {
    this.#size = size;
  }

  offer(item: Item, cost: number): void {
    let position = this.#costs.length;
    while (position > 0 && (this.#costs[position - 1] as number) > cost) position--;
    if (position >= this.#size) return;
    this.items.splice(position, 0, item);
    this.#costs.splice(position, 0, cost);
    if (this.items.length <= this.#size) return;
    this.items.pop();
    this.#costs.pop();
  }
}
