import type { Allocation } from '../model.ts';
import type { Column, ProviderIndex, Tree } from './provider-index.ts';

export type Rejection =
  | { readonly kind: 'no-room'; readonly resourceClass: string }
  | { readonly kind: 'filtered'; readonly reason: string };

/** How many trees each reason removed. A tree counts once, under the first test that it failed. */
export class Tally {
  readonly #counts = { 'no-room': new Map<string, number>(), filtered: new Map<string, number>() };

  add(kind: Rejection['kind'], detail: string): void {
    const counts = this.#counts[kind];
    counts.set(detail, (counts.get(detail) ?? 0) + 1);
  }

  *entries(): Generator<[Rejection, number]> {
    for (const [resourceClass, count] of this.#counts['no-room'])
      yield [{ kind: 'no-room', resourceClass }, count];
    for (const [reason, count] of this.#counts.filtered) yield [{ kind: 'filtered', reason }, count];
  }
}

export interface Search {
  /** Amounts by resource class. Each class comes whole from one provider of the tree. */
  readonly resources: Readonly<Record<string, number>>;
  /** Confines the search to the tree with this root. */
  readonly inTree?: string | undefined;
  /** Where in the list of trees to begin, so that searches spread out. Any whole number will do. */
  readonly start?: number;
  /** The caller's own reason to pass over a tree that has room. */
  readonly reject?: (rootId: string) => string | undefined;
  readonly tally?: Tally;
}

export interface Candidate {
  readonly rootId: string;
  readonly allocations: readonly Allocation[];
}

interface Need {
  readonly resourceClass: string;
  readonly amount: number;
  readonly column: Column;
}

function hasRoom(tree: Tree, { column, amount }: Need): boolean {
  for (const provider of tree.members) {
    if (column.fits(provider, amount)) return true;
  }
  return false;
}

function unmetNeed(tree: Tree, needs: readonly Need[]): Need | undefined {
  for (const need of needs) {
    if (!hasRoom(tree, need)) return need;
  }
  return undefined;
}

function* combinations(index: ProviderIndex, tree: Tree, needs: readonly Need[]): Generator<Allocation[]> {
  const [need, ...otherNeeds] = needs;
  if (!need) {
    yield [];
    return;
  }
  const { resourceClass, amount, column } = need;
  for (const provider of tree.members) {
    if (!column.fits(provider, amount)) continue;
    const allocation = { providerId: index.idOf(provider), resourceClass, amount };
    for (const others of combinations(index, tree, otherNeeds)) yield [allocation, ...others];
  }
}

/**
 * Yields candidates lazily, so cost follows how many are taken. Every tree gives its first candidate before
 * any gives its second. Take them without awaiting in between: the index may change at any await.
 */
export function* findCandidates(index: ProviderIndex, search: Search): Generator<Candidate> {
  const needs = Object.entries(search.resources).map(([resourceClass, amount]) => {
    return { resourceClass, amount, column: index.column(resourceClass) };
  });
  const trees = search.inTree === undefined ? index.trees : [index.treeOf(search.inTree)];
  const rotation: { rootId: string; remaining: Generator<Allocation[]> }[] = [];

  for (let offset = 0; offset < trees.length; offset++) {
    const tree = trees[((search.start ?? 0) + offset) % trees.length];
    if (!tree) continue;
    const unmet = unmetNeed(tree, needs);
    if (unmet) {
      search.tally?.add('no-room', unmet.resourceClass);
      continue;
    }
    const reason = search.reject?.(tree.rootId);
    if (reason !== undefined) {
      search.tally?.add('filtered', reason);
      continue;
    }
    const remaining = combinations(index, tree, needs);
    yield { rootId: tree.rootId, allocations: remaining.next().value };
    if (tree.members.length > 1) rotation.push({ rootId: tree.rootId, remaining });
  }

  for (let round = rotation; round.length > 0; ) {
    const unfinished: typeof rotation = [];
    for (const turn of round) {
      const next = turn.remaining.next();
      if (next.done) continue;
      yield { rootId: turn.rootId, allocations: next.value };
      unfinished.push(turn);
    }
    round = unfinished;
  }
}
