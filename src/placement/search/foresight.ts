import type { Board, Rule } from './board.ts';
import { isShortOfRoom } from './counting.ts';
import { DeadEnds } from './dead-ends.ts';
import type { Plan, Slot } from './plan.ts';
import { type Bundles, bundlesOf, isShortOfSubtrees } from './subtree-counting.ts';

/** The ways of telling, without trying, that a position leads to no candidate. One query's trees share it. */
export class Foresight {
  readonly deadEnds: DeadEnds;
  readonly #bundles: readonly Bundles[];

  constructor(plan: Plan, rules: readonly Rule[]) {
    this.deadEnds = new DeadEnds(rules);
    this.#bundles = bundlesOf(plan);
  }

  /** The cheapest test comes first. */
  rulesOut(board: Board, emptySlots: readonly Slot[]): boolean {
    if (this.#bundles.some((bundles) => isShortOfSubtrees(board, bundles))) return true;
    return isShortOfRoom(board, emptySlots) || this.deadEnds.has(board, emptySlots);
  }
}
