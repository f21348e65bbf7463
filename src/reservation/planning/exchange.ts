import type { Hold } from '../../placement/index.ts';
import type { Machine } from '../machines/machine.ts';
import { type Draft, holdOn, type Movable } from './draft.ts';
import { Gaps } from './gaps.ts';
import { ANY_TERMS } from './suited.ts';
import { canGo, type MachineTest, tradeAway } from './trade.ts';

/** For each hold that is sent away. */
const TARGETS_TRIED = 3;
/** Each time that the trades are stuck. */
const GUESTS_TRIED = 4;

/**
 * Frees whole machines of whole holds. Trades do that among like machines. Where all of a sort are taken, a guest is
 * sent away first: a hold on one of them that would do as well on another sort.
 */
export class Exchange {
  readonly #draft: Draft;
  readonly #gaps: Gaps[] = [];
  readonly #guests = new Map<string, readonly Movable[]>();
  /** Those for which no other place was found, and none is sought again. */
  readonly #staying = new Set<Hold>();

  constructor(draft: Draft) {
    this.#draft = draft;
  }

  /** After a failure, the caller takes back the moves that were made. */
  free(machine: Machine, start: number, end: number): boolean {
    const draft = this.#draft;
    const blockers = draft.timelineOf(machine.id).overlapping(start, end);
    if (blockers.length === 0) return true;
    if (blockers.some((hold) => hold.each !== null || !draft.isMovable(hold))) return false;

    const clearing = { machine, start, end, gaps: this.#gapsOver(start, end, 0), isPartner: () => true };
    while (draft.effort > 0) {
      const blocker = tradeAway(draft, clearing);
      if (!blocker) return true;
      if (blocker.each !== null || !draft.isMovable(blocker)) return false;
      const hasLeft = this.#sendAway(blocker, (other) => other !== machine);
      if (!hasLeft && !this.#sendGuestAway(blocker, start, end)) return false;
    }
    return false;
  }

  /** So that a machine that suits the blocker is free where the trades are stuck. */
  #sendGuestAway(blocker: Movable, start: number, end: number): boolean {
    const draft = this.#draft;
    const instant = Math.max(start, blocker.start);
    const isOtherSort: MachineTest = (machine) => !canGo(draft, blocker, machine);
    let tried = 0;
    for (const guest of this.#guestsAmong(blocker.terms, start, end)) {
      if (guest.start > instant || guest.end <= instant || this.#staying.has(guest)) continue;
      if (draft.timelineOf(guest.rootId).firstAfter(instant) !== guest) continue;
      if (this.#sendAway(guest, isOtherSort)) return true;
      if (++tried === GUESTS_TRIED) break;
    }
    return false;
  }

  /** The shortest first, as those are the easiest to place. */
  #guestsAmong(terms: string, start: number, end: number): readonly Movable[] {
    const draft = this.#draft;
    const machines = draft.suitedTo(terms, null);
    if (machines.length === draft.suitedTo(ANY_TERMS, null).length) return [];
    const key = `${start} ${end} ${terms}`;
    const known = this.#guests.get(key);
    if (known) return known;

    const guests = machines
      .flatMap(({ id }) => draft.timelineOf(id).overlapping(start, end))
      .filter((hold) => draft.isMovable(hold))
      .filter((hold) => hold.each === null && hold.terms !== terms)
      .sort((a, b) => a.end - a.start - (b.end - b.start));
    draft.effort -= machines.length;
    this.#guests.set(key, guests);
    return guests;
  }

  /** Moves the hold alone, to a machine that trades among the partners have freed for it. */
  #sendAway(hold: Movable, isPartner: MachineTest): boolean {
    const draft = this.#draft;
    if (this.#staying.has(hold) || draft.effort <= 0) return false;
    const { start, end } = hold;
    // With a margin, as the next hold to be sent away is likely to lie about here too.
    const gaps = this.#gapsOver(start, end, (end - start) / 2);
    const targets: Machine[] = [];
    gaps.visitAt(hold.terms, start, (machine) => {
      if (isPartner(machine) && draft.wouldBeOnTime(hold, machine)) targets.push(machine);
      return targets.length < TARGETS_TRIED;
    });
    for (const machine of targets) {
      if (!draft.attempt(() => !tradeAway(draft, { machine, start, end, gaps, isPartner }))) continue;
      draft.remove(hold);
      draft.put(holdOn(machine.id, hold));
      return true;
    }
    this.#staying.add(hold);
    return false;
  }

  #gapsOver(start: number, end: number, margin: number): Gaps {
    const known = this.#gaps.find((gaps) => gaps.covers(start, end));
    if (known) return known;
    const gaps = new Gaps(this.#draft, start - margin, end + margin);
    this.#gaps.push(gaps);
    return gaps;
  }
}
