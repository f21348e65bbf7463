import { descend } from '../descend.ts';
import type { Provider } from '../model.ts';
import type { Tree } from './forest.ts';
import type { Plan, Role, Slot } from './plan.ts';
import type { Work } from './work.ts';

/** A provider that takes part in the search of one tree. */
export interface Seat {
  readonly provider: Provider;
  /** Its own tree, which for a sharing provider is not the one being searched. */
  readonly tree: Tree;
  /** By role number. */
  readonly suits: boolean[];
  /** What is left of each contested class, after the slots that it fills. */
  readonly room: number[];
  /** Set only by `linkSeats`. */
  parent: Seat | undefined;
}

/** A condition that spans slots. */
export interface Rule {
  readonly slots: readonly Slot[];
  /** Whether it looks at where providers are in their trees. */
  readonly isStructural: boolean;
  /** What else it tells providers apart by. */
  favours?(seat: Seat): boolean;
  /** False only if no way of filling the empty slots can satisfy it. */
  mayHold(board: Board): boolean;
}

export function seatFor(plan: Plan, tree: Tree, provider: Provider): Seat {
  return { provider, tree, suits: [], room: plan.roomOn(provider), parent: undefined };
}

export function hasRoomFor(seat: Seat, { demands }: Role): boolean {
  for (const { pool, amount } of demands) {
    if ((seat.room[pool] ?? 0) < amount) return false;
  }
  return true;
}

/** Sets each seat's parent, and returns the seats with parents before their children. */
export function linkSeats(seats: readonly Seat[]): Seat[] {
  return descend(seats, (seat) => seat.provider).map(({ item: seat, parent }) => {
    seat.parent = parent;
    return seat;
  });
}

/** One tree's providers, and which of them fills which slot so far. */
export class Board {
  readonly seats: readonly Seat[];
  /** By slot number. */
  readonly picks: (Seat | undefined)[];
  readonly work: Work;
  /** By role number. */
  readonly #options: readonly (readonly Seat[])[];
  /** By slot number. */
  readonly #rules: readonly (readonly Rule[])[];

  constructor(
    seats: readonly Seat[],
    options: readonly (readonly Seat[])[],
    rulesBySlot: readonly (readonly Rule[])[],
    work: Work,
  ) {
    this.seats = seats;
    this.picks = rulesBySlot.map(() => undefined);
    this.work = work;
    this.#options = options;
    this.#rules = rulesBySlot;
  }

  /** The seats that could fill the slot on an empty board. */
  optionsOf(slot: Slot): readonly Seat[] {
    return this.#options[slot.role.number] ?? [];
  }

  rulesOf(slot: Slot): readonly Rule[] {
    return this.#rules[slot.number] ?? [];
  }

  /** Whether one of its options can fill an empty slot as things stand. */
  allows(slot: Slot, seat: Seat): boolean {
    if (!hasRoomFor(seat, slot.role)) return false;
    for (const rule of this.rulesOf(slot)) {
      this.work.spend(rule.slots.length);
      this.picks[slot.number] = seat;
      const mayHold = rule.mayHold(this);
      this.picks[slot.number] = undefined;
      if (!mayHold) return false;
    }
    return true;
  }

  fill(slot: Slot, seat: Seat): void {
    this.picks[slot.number] = seat;
    for (const { pool, amount } of slot.role.demands) seat.room[pool] = (seat.room[pool] ?? 0) - amount;
  }

  clear(slot: Slot): void {
    const seat = this.picks[slot.number];
    if (!seat) return;
    this.picks[slot.number] = undefined;
    for (const { pool, amount } of slot.role.demands) seat.room[pool] = (seat.room[pool] ?? 0) + amount;
  }
}
