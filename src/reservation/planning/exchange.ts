import type { Hold } from '../../placement/index.ts';
import type { Machine } from '../machines/machine.ts';
import { type Draft, holdOn } from './draft.ts';
import { matches, wishesOf } from './ground.ts';

// Two machines can trade all that they have between two instants at which neither is held. Among like machines, such
// trades free one for any interval in which they are never all taken at once.

const LONGEST_CHAIN = 48;
const PARTNERS_COMPARED = 8;

interface Trade {
  readonly partner: Machine;
  readonly given: readonly Hold[];
  readonly taken: readonly Hold[];
  /** Until when the machine is free afterwards, up to the end of what is wanted. */
  readonly freeUntil: number;
}

function canGo(draft: Draft, hold: Hold, machine: Machine): boolean {
  if (hold.each !== null || !draft.isMovable(hold) || machine.fault) return false;
  return matches(draft.ground, machine, wishesOf(hold.terms), null) && draft.wouldBeOnTime(hold, machine);
}

/** The holds of both that are chained to the blocker by overlaps, if all of them can change places. */
function chainOf(
  draft: Draft,
  machine: Machine,
  partner: Machine,
  blocker: Hold,
): [Hold[], Hold[]] | undefined {
  let { start, end } = blocker;
  while (true) {
    const given = draft.timelineOf(machine.id).overlapping(start, end);
    const taken = draft.timelineOf(partner.id).overlapping(start, end);
    const all = [...given, ...taken];
    draft.effort -= all.length;
    if (all.length > LONGEST_CHAIN || !all.every((hold) => draft.isMovable(hold))) return undefined;

    const from = Math.min(...all.map((hold) => hold.start));
    const to = Math.max(...all.map((hold) => hold.end));
    if (from === start && to === end) {
      const canAllGo =
        given.every((hold) => canGo(draft, hold, partner)) &&
        taken.every((hold) => canGo(draft, hold, machine));
      return canAllGo ? [given, taken] : undefined;
    }
    [start, end] = [from, to];
  }
}

function bestTrade(
  draft: Draft,
  machine: Machine,
  blocker: Hold & { readonly terms: string },
  instant: number,
  end: number,
): Trade | undefined {
  const partners = draft.suitedTo(blocker.terms, null);
  let best: Trade | undefined;
  let compared = 0;
  for (let step = 0; step < partners.length && draft.effort-- > 0; step++) {
    // From a place of its own, so that the trades of one request do not all search the same used-up partners first.
    const partner = partners[(machine.row.number + step) % partners.length] as Machine;
    const freeUntil = Math.min(end, draft.timelineOf(partner.id).firstAfter(instant)?.start ?? end);
    if (freeUntil <= (best?.freeUntil ?? instant)) continue;
    const chain = chainOf(draft, machine, partner, blocker);
    if (!chain) continue;
    best = { partner, given: chain[0], taken: chain[1], freeUntil };
    if (freeUntil === end || ++compared === PARTNERS_COMPARED) break;
  }
  return best;
}

/** Frees the whole machine over the interval by trades. After a failure, the caller takes back those that were made. */
export function tradeFree(draft: Draft, machine: Machine, start: number, end: number): boolean {
  while (true) {
    const blocker = draft.timelineOf(machine.id).firstAfter(start);
    if (!blocker || blocker.start >= end) return true;
    if (blocker.each !== null || !draft.isMovable(blocker)) return false;
    const trade = bestTrade(draft, machine, blocker, Math.max(start, blocker.start), end);
    if (!trade) return false;

    const { partner, given, taken } = trade;
    const on = ({ id }: Machine, holds: readonly Hold[]): Hold[] => holds.map((hold) => holdOn(id, hold));
    draft.change(machine.id, given, on(machine, taken));
    draft.change(partner.id, taken, on(partner, given));
  }
}
