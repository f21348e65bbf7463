import type { Hold } from '../../placement/index.ts';
import type { Machine } from '../machines/machine.ts';
import { type Draft, holdOn, type Movable } from './draft.ts';
import type { Gaps } from './gaps.ts';
import { matches, wishesOf } from './ground.ts';

// Two machines can trade all that they have between two instants at which neither is held. Among like machines, such
// trades free one for any interval in which they are never all taken at once.

const LONGEST_CHAIN = 48;
/** How many more partners are looked at, once one has been found. */
const PARTNERS_COMPARED = 32;

export type MachineTest = (machine: Machine) => boolean;

/** A machine that is to be free over an interval. */
export interface Clearing {
  readonly machine: Machine;
  readonly start: number;
  readonly end: number;
  /** They cover the interval, and perhaps more. */
  readonly gaps: Gaps;
  readonly isPartner: MachineTest;
}

/** The holds that go from the machine to its partner, and those that come back. */
interface Trade {
  readonly partner: Machine;
  readonly given: Hold[];
  readonly taken: Hold[];
}

export function canGo(draft: Draft, hold: Hold, machine: Machine): boolean {
  if (hold.each !== null || !draft.isMovable(hold) || machine.fault) return false;
  return matches(draft.ground, machine, wishesOf(hold.terms), null) && draft.wouldBeOnTime(hold, machine);
}

/** The holds of both that are chained to the blocker by overlaps, if they are few enough and can all change places. */
function tradeOf(
  draft: Draft,
  machine: Machine,
  partner: Machine,
  blocker: Hold,
  most: number,
): Trade | undefined {
  const trade: Trade = { partner, given: [blocker], taken: [] };
  const chain = [blocker];
  // It grows while it is walked.
  for (const hold of chain) {
    draft.effort--;
    const isGiven = trade.given.includes(hold);
    const target = isGiven ? partner : machine;
    if (!canGo(draft, hold, target)) return undefined;
    for (const other of draft.timelineOf(target.id).overlapping(hold.start, hold.end)) {
      if (chain.includes(other)) continue;
      chain.push(other);
      (isGiven ? trade.taken : trade.given).push(other);
    }
    if (chain.length > most) return undefined;
  }
  return trade;
}

/** Every hold that moves is written anew, so the best is the one that frees the most time for each. */
function bestTrade(draft: Draft, clearing: Clearing, blocker: Movable): Trade | undefined {
  const { machine, start, end, gaps, isPartner } = clearing;
  const instant = Math.max(start, blocker.start);
  let best: Trade | undefined;
  let bestGain = 0;
  let compared = 0;
  gaps.visitAt(blocker.terms, instant, (partner, until) => {
    const freed = Math.min(end, until) - instant;
    const most = Math.min(LONGEST_CHAIN, Math.ceil(freed / bestGain) - 1);
    if (most < 1) return false;
    if (!isPartner(partner)) return true;
    const trade = tradeOf(draft, machine, partner, blocker, most);
    if (trade) {
      best = trade;
      bestGain = freed / (trade.given.length + trade.taken.length);
    }
    return !best || compared++ < PARTNERS_COMPARED;
  });
  return best;
}

function movedTo({ id }: Machine, holds: readonly Hold[]): Hold[] {
  return holds.map((hold) => holdOn(id, hold));
}

/** Trades the machine's holds away, the earliest first. Gives the one at which it is stuck, if any. */
export function tradeAway(draft: Draft, clearing: Clearing): Hold | undefined {
  const { machine, start, end } = clearing;
  while (true) {
    const blocker = draft.timelineOf(machine.id).firstAfter(start);
    if (!blocker || blocker.start >= end) return undefined;
    const trade = draft.isMovable(blocker) && bestTrade(draft, clearing, blocker);
    if (!trade) return blocker;

    const { partner, given, taken } = trade;
    draft.change(machine.id, given, movedTo(machine, taken));
    draft.change(partner.id, taken, movedTo(partner, given));
  }
}
