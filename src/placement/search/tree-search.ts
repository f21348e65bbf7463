import type { Board, Seat } from './board.ts';
import type { Foresight } from './foresight.ts';
import type { Slot } from './plan.ts';

/** Up to this many combinations are cheaper to try than to reason about. */
const FEW = 64;
/** A dead end that took fewer steps is cheaper to meet again than to avoid. */
const STEPS_OF_NOTE = 128;
/** After these, the caller may pause or turn to another tree. */
const STEPS_IN_A_TURN = 10_000;

/** For each slot, by number, the provider that fills it and that provider's tree. */
export type Candidate = readonly Pick<Seat, 'provider' | 'tree'>[];

/** The candidates of one tree. */
export interface Turns {
  /** Nothing if none is left, or if this turn ended without one. */
  next(): Candidate | undefined;
  /** Whether a further turn would be in vain. */
  readonly isExhausted: boolean;
}

/** Where the search stands in one slot. */
interface Level {
  readonly slot: Slot;
  readonly options: readonly Seat[];
  /** Of this slot and those after it. */
  combinations: number;
  nextOption: number;
  /** The count of steps when the search came here. */
  enteredAt: number;
  /** Whether a candidate has come from the picks before this slot. */
  isFruitful: boolean;
  isExamined: boolean;
}

/** Slots with few options go first and large ones before small, but those that a rule ties stay together. */
function hardestFirst(board: Board, slots: readonly Slot[]): Slot[] {
  const size = (slot: Slot): number => slot.role.demands[0]?.amount ?? 0;
  const sorted = slots.toSorted((a, b) => {
    return board.optionsOf(a).length - board.optionsOf(b).length || size(b) - size(a);
  });
  const ordered = new Set<Slot>();
  for (const slot of sorted) {
    if (ordered.has(slot)) continue;
    const tied = new Set([slot, ...board.rulesOf(slot).flatMap((rule) => rule.slots)]);
    for (const each of tied.size === 1 ? tied : sorted.filter((other) => tied.has(other))) ordered.add(each);
  }
  return [...ordered];
}

/** Fills the slots from one tree, depth first, and can be left and taken up again at any point. */
export class TreeSearch implements Turns {
  readonly #board: Board;
  readonly #foresight: Foresight;
  readonly #levels: Level[];
  #depth = 0;
  #hasBegun = false;
  #hasMetDeadEnd = false;

  constructor(board: Board, slots: readonly Slot[], foresight: Foresight) {
    this.#board = board;
    this.#foresight = foresight;
    let combinations = 1;
    for (const slot of slots) combinations *= board.optionsOf(slot).length;
    this.#levels = (combinations > FEW ? hardestFirst(board, slots) : slots).map((slot) => {
      const options = board.optionsOf(slot);
      return {
        slot,
        options,
        combinations,
        nextOption: 0,
        enteredAt: board.work.steps,
        isFruitful: false,
        isExamined: false,
      };
    });
    let after = 1;
    for (const level of this.#levels.toReversed()) {
      after *= level.options.length;
      level.combinations = after;
    }
  }

  get isExhausted(): boolean {
    return this.#depth < 0;
  }

  next(): Candidate | undefined {
    if (this.#hasBegun) return this.#takeTurn();
    this.#hasBegun = true;
    // The limit is there for hard trees. A fleet is not refused for having many easy ones.
    return this.#board.work.freeOfCharge(() => this.#takeTurn());
  }

  #takeTurn(): Candidate | undefined {
    const board = this.#board;
    const turnEndsAt = board.work.steps + STEPS_IN_A_TURN;
    while (this.#depth >= 0 && board.work.steps < turnEndsAt) {
      const level = this.#levels[this.#depth] as Level;
      board.clear(level.slot);
      if (this.#isHopeless(level)) {
        this.#retreat(level);
        continue;
      }
      const seat = this.#nextSeat(level, turnEndsAt);
      if (seat) {
        board.fill(level.slot, seat);
        if (this.#depth === this.#levels.length - 1) {
          level.isFruitful = true;
          this.#hasMetDeadEnd = false;
          return board.picks.slice() as Seat[];
        }
        (this.#levels[++this.#depth] as Level).enteredAt = board.work.steps;
      } else if (level.nextOption === level.options.length) {
        this.#noteIfDeadEnd(level);
        this.#retreat(level);
      }
    }
    return undefined;
  }

  #nextSeat(level: Level, turnEndsAt: number): Seat | undefined {
    const { work } = this.#board;
    while (level.nextOption < level.options.length && work.steps < turnEndsAt) {
      const seat = level.options[level.nextOption++] as Seat;
      work.spend(1);
      if (this.#board.allows(level.slot, seat)) return seat;
    }
    return undefined;
  }

  /** Reasoning costs more than a step, so it begins only once simply going ahead has failed. */
  #isHopeless(level: Level): boolean {
    if (level.isExamined || level.isFruitful || level.combinations <= FEW) return false;
    if (!(this.#depth === 0 ? !this.#foresight.deadEnds.isEmpty : this.#hasMetDeadEnd)) return false;
    level.isExamined = true;
    return this.#foresight.rulesOut(this.#board, this.#emptySlots());
  }

  #noteIfDeadEnd(level: Level): void {
    if (level.isFruitful || level.combinations <= FEW) return;
    if (this.#board.work.steps - level.enteredAt < STEPS_OF_NOTE) return;
    this.#hasMetDeadEnd = true;
    this.#foresight.deadEnds.add(this.#board, this.#emptySlots());
  }

  #emptySlots(): Slot[] {
    return this.#levels.slice(this.#depth).map((level) => level.slot);
  }

  #retreat(level: Level): void {
    if (level.isFruitful && this.#depth > 0) (this.#levels[this.#depth - 1] as Level).isFruitful = true;
    level.nextOption = 0;
    level.isFruitful = false;
    level.isExamined = false;
    this.#depth--;
  }
}
