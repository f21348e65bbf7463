import type { Board, Seat } from './board.ts';
import type { Demand, Role, Slot } from './plan.ts';
import { LONGEST_STRIDE } from './work.ts';

/** For each empty slot, the seats that could still fill it. Slots that are alike share one list. */
type Choices = ReadonlyMap<Slot, readonly Seat[]>;

function amountOf({ demands }: Role, pool: number): number {
  return demands.find((demand) => demand.pool === pool)?.amount ?? 0;
}

/** Nothing if the work would take too long at one go. */
function choicesFor(board: Board, slots: readonly Slot[], giveUpAt: number): Choices | undefined {
  const choices = new Map<Slot, readonly Seat[]>();
  const alike = new Map<string, readonly Seat[]>();
  const ruleNumbers = new Map<object, number>();
  for (const slot of slots) {
    const rules = board.rulesOf(slot);
    for (const rule of rules) ruleNumbers.set(rule, ruleNumbers.get(rule) ?? ruleNumbers.size);
    const kind = `${slot.role.number}/${rules.map((rule) => ruleNumbers.get(rule))}`;
    let seats = alike.get(kind);
    if (!seats) {
      if (board.work.steps > giveUpAt) return undefined;
      board.work.spend(board.optionsOf(slot).length);
      seats = board.optionsOf(slot).filter((seat) => board.allows(slot, seat));
      alike.set(kind, seats);
    }
    choices.set(slot, seats);
  }
  return choices;
}

/** Whether the slots ask for more of some class than all their seats have left together. */
function exceedsTotal(board: Board, choices: Choices): boolean {
  const pools = new Map<number, { wanted: number; lists: Set<readonly Seat[]> }>();
  for (const [slot, seats] of choices) {
    for (const { pool, amount } of slot.role.demands) {
      const total = pools.get(pool) ?? { wanted: 0, lists: new Set() };
      total.wanted += amount;
      total.lists.add(seats);
      pools.set(pool, total);
    }
  }
  for (const [pool, { wanted, lists }] of pools) {
    let room = 0;
    const all = [...lists].flat();
    board.work.spend(all.length);
    for (const seat of new Set(all)) room += seat.room[pool] ?? 0;
    if (wanted > room) return true;
  }
  return false;
}

/** The sizes worth counting in: each role's demands together, and each of them alone. */
function yardsticksOf(slots: readonly Slot[]): (readonly Demand[])[] {
  const yardsticks = new Map<string, readonly Demand[]>();
  for (const { demands } of new Set(slots.map((slot) => slot.role))) {
    for (const yardstick of [demands, ...demands.map((demand) => [demand])]) {
      const key = yardstick.map(({ pool, amount }) => `${pool}:${amount}`).join();
      if (yardstick.length > 0) yardsticks.set(key, yardstick);
    }
  }
  return [...yardsticks.values()];
}

/** Gives slots to seats, each of which holds only so many, and moves earlier slots where that makes room. */
class Matching {
  readonly #board: Board;
  readonly #yardstick: readonly Demand[];
  /** A slot stands here as its list of choices. */
  readonly #held = new Map<Seat, (readonly Seat[])[]>();

  constructor(board: Board, yardstick: readonly Demand[]) {
    this.#board = board;
    this.#yardstick = yardstick;
  }

  add(choices: readonly Seat[], tried = new Set<readonly Seat[]>()): boolean {
    tried.add(choices);
    for (const seat of choices) {
      this.#board.work.spend(1);
      const held = this.#held.get(seat) ?? [];
      if (this.#yardstick.some(({ pool, amount }) => (held.length + 1) * amount > (seat.room[pool] ?? 0)))
        continue;
      held.push(choices);
      this.#held.set(seat, held);
      return true;
    }
    for (const seat of choices) {
      const held = this.#held.get(seat) ?? [];
      this.#board.work.spend(held.length);
      for (const [place, other] of held.entries()) {
        if (tried.has(other) || !this.add(other, tried)) continue;
        held[place] = choices;
        return true;
      }
    }
    return false;
  }
}

/**
 * Whether counting shows that the empty slots cannot all be filled: nine groups on eight devices, or three that
 * need a trait which two devices have. It may miss a dead end, and never invents one.
 */
export function isShortOfRoom(board: Board, slots: readonly Slot[]): boolean {
  const giveUpAt = board.work.steps + LONGEST_STRIDE;
  const choices = choicesFor(board, slots, giveUpAt);
  if (!choices) return false;
  if ([...choices.values()].some((seats) => seats.length === 0) || exceedsTotal(board, choices)) return true;

  for (const yardstick of yardsticksOf(slots)) {
    const matching = new Matching(board, yardstick);
    board.work.spend(slots.length);
    for (const [{ role }, seats] of choices) {
      if (board.work.steps > giveUpAt) return false;
      const isAsLarge = yardstick.every(({ pool, amount }) => amountOf(role, pool) >= amount);
      if (isAsLarge && !matching.add(seats)) return true;
    }
  }
  return false;
}
