import { type Board, hasRoomFor, type Rule, type Seat } from './board.ts';
import type { Slot } from './plan.ts';

/** Describing a seat costs about as much as this many looks at it. */
const STEPS_TO_DESCRIBE = 8;

/**
 * The positions from which one query found no way on. A position is described by what the empty slots can tell
 * apart and by nothing else, so one failure rules out all its mirror images: the same load on other devices,
 * other groups on the same devices, and the same tree on another host.
 */
export class DeadEnds {
  readonly #rules: readonly Rule[];
  readonly #positions = new Set<string>();
  /** Short names for descriptions, which keeps those of whole trees short too. */
  readonly #names = new Map<string, number>();

  constructor(rules: readonly Rule[]) {
    this.#rules = rules;
  }

  get isEmpty(): boolean {
    return this.#positions.size === 0;
  }

  has(board: Board, emptySlots: readonly Slot[]): boolean {
    return this.#positions.has(this.#describe(board, emptySlots));
  }

  add(board: Board, emptySlots: readonly Slot[]): void {
    this.#positions.add(this.#describe(board, emptySlots));
  }

  #describe(board: Board, emptySlots: readonly Slot[]): string {
    const openRules = this.#rules.filter((rule) => rule.slots.some((slot) => !board.picks[slot.number]));
    const describeSeat = seatDescriber(board, emptySlots, openRules);
    const isStructural = openRules.some((rule) => rule.isStructural);

    // Children come first, so that a seat's description can take in all that is below it.
    const below = new Map<Seat | undefined, number[]>();
    for (const seat of board.seats.toReversed()) {
      const parent = isStructural ? seat.parent : undefined;
      const siblings = below.get(parent) ?? [];
      siblings.push(this.#name(`${describeSeat(seat)}(${below.get(seat)?.sort() ?? ''})`));
      below.set(parent, siblings);
    }
    const slotNumbers = emptySlots.map((slot) => slot.number).sort();
    return `${this.#name(slotNumbers.join())}:${below.get(undefined)?.sort()}`;
  }

  #name(description: string): number {
    const name = this.#names.get(description) ?? this.#names.size;
    this.#names.set(description, name);
    return name;
  }
}

function seatDescriber(
  board: Board,
  emptySlots: readonly Slot[],
  rules: readonly Rule[],
): (seat: Seat) => string {
  const roles = [...new Set(emptySlots.map((slot) => slot.role))].sort((a, b) => a.number - b.number);
  const wanted: number[] = [];
  for (const { pool, amount } of emptySlots.flatMap((slot) => slot.role.demands)) {
    wanted[pool] = (wanted[pool] ?? 0) + amount;
  }
  const picked = rules.map((rule) => new Set(rule.slots.map((slot) => board.picks[slot.number])));
  board.work.spend(
    board.seats.length * (STEPS_TO_DESCRIBE + roles.length + rules.length) + emptySlots.length,
  );

  return (seat) => {
    let suited = '';
    for (const role of roles) {
      if (seat.suits[role.number] && hasRoomFor(seat, role)) suited += `${role.number},`;
    }
    let marks = '';
    for (const [at, rule] of rules.entries()) {
      if (picked[at]?.has(seat)) marks += `p${at}`;
      if (rule.favours?.(seat)) marks += `f${at}`;
    }
    // Room beyond all that is still wanted makes no difference.
    const room = suited === '' ? '' : seat.room.map((left, pool) => Math.min(left, wanted[pool] ?? 0));
    return `${suited}/${room}/${marks}`;
  };
}
