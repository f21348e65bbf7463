import type { Board, Rule, Seat } from './board.ts';
import type { Plan, Slot } from './plan.ts';
import { hasAny } from './query.ts';

/** Some provider that supplies the group without a suffix must have one of these traits. */
class SuppliedTrait implements Rule {
  readonly isStructural = false;
  readonly slots: readonly Slot[];
  readonly #names: readonly string[];

  constructor(slots: readonly Slot[], names: readonly string[]) {
    this.slots = slots;
    this.#names = names;
  }

  favours(seat: Seat): boolean {
    return hasAny(seat.provider.traits, this.#names);
  }

  mayHold(board: Board): boolean {
    for (const slot of this.slots) {
      const pick = board.picks[slot.number];
      if (pick && this.favours(pick)) return true;
    }
    for (const slot of this.slots) {
      if (board.picks[slot.number]) continue;
      const options = board.optionsOf(slot);
      board.work.spend(options.length);
      if (options.some((seat) => this.favours(seat))) return true;
    }
    return false;
  }
}

function isAtOrAbove(upper: Seat, lower: Seat): boolean {
  let seat: Seat | undefined = lower;
  while (seat && seat !== upper) seat = seat.parent;
  return seat !== undefined;
}

/** One of the providers that fill these slots must be at or above all the others. */
class SameSubtree implements Rule {
  readonly isStructural = true;
  readonly slots: readonly Slot[];

  constructor(slots: readonly Slot[]) {
    this.slots = slots;
  }

  mayHold(board: Board): boolean {
    for (let head = this.#lowestAboveAll(board); head; head = head.parent) {
      for (const slot of this.slots) {
        const pick = board.picks[slot.number];
        if (pick ? pick === head : head.suits[slot.role.number]) return true;
      }
    }
    return false;
  }

  #lowestAboveAll({ picks }: Board): Seat | undefined {
    let head: Seat | undefined;
    for (const slot of this.slots) {
      const pick = picks[slot.number];
      if (!pick) continue;
      head ??= pick;
      while (head && !isAtOrAbove(head, pick)) head = head.parent;
      if (!head) return undefined;
    }
    return head;
  }
}

class OneProviderPerTree implements Rule {
  readonly isStructural = true;
  readonly slots: readonly Slot[];

  constructor(slots: readonly Slot[]) {
    this.slots = slots;
  }

  mayHold({ picks }: Board): boolean {
    const pickOfTree = new Map<number, Seat>();
    for (const pick of picks) {
      if (!pick) continue;
      if ((pickOfTree.get(pick.tree.number) ?? pick) !== pick) return false;
      pickOfTree.set(pick.tree.number, pick);
    }
    return true;
  }
}

export function rulesFor({ query, slots, subtrees }: Plan): Rule[] {
  const rules: Rule[] = [];
  const unsuffixed = slots.filter((slot) => slot.suffix === '');
  for (const names of unsuffixed[0]?.role.group.traits.required ?? []) {
    rules.push(new SuppliedTrait(unsuffixed, names));
  }
  for (const subtree of subtrees) rules.push(new SameSubtree(subtree));
  if (query.oneProviderPerTree) rules.push(new OneProviderPerTree(slots));
  return rules;
}
