import type { Allocation } from '../model.ts';
import type { Tree } from './forest.ts';
import type { ProviderIndex } from './provider-index.ts';
import { canGive, NO_TERMS, type Query } from './query.ts';
import { Search } from './search.ts';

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

export interface HostSearch {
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

export interface Claim {
  readonly rootId: string;
  readonly allocations: readonly Allocation[];
}

/** The search for Berth's own scheduler. */
export function* findClaims(index: ProviderIndex, wish: HostSearch): Generator<Claim> {
  const { inTree, start, reject, tally } = wish;
  const needs = Object.entries(wish.resources);
  const query: Query = {
    groups: [{ suffix: '', resources: new Map(needs), traits: NO_TERMS, aggregates: NO_TERMS, inTree }],
    rootTraits: NO_TERMS,
    isolate: false,
    sameSubtrees: [],
    oneProviderPerTree: false,
    isForOwnServer: true,
  };
  const screen = ({ root, members }: Tree): boolean => {
    if (!root.managed) return false;
    for (const [resourceClass, amount] of needs) {
      if (members.some((member) => member.managed && canGive(member, resourceClass, amount))) continue;
      tally?.add('no-room', resourceClass);
      return false;
    }
    const reason = reject?.(root.id);
    if (reason !== undefined) tally?.add('filtered', reason);
    return reason === undefined;
  };

  const search = new Search(index, query, { start, screen });
  while (!search.isExhausted) {
    const candidate = search.step();
    if (!candidate?.[0]) continue;
    const allocations = needs.map(([resourceClass, amount], slot) => {
      return { providerId: candidate[slot]?.provider.id ?? '', resourceClass, amount };
    });
    yield { rootId: candidate[0].tree.root.id, allocations };
  }
}
