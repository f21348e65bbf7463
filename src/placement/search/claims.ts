import { type Allocation, freeOf, type Provider } from '../model.ts';
import { Adjustment } from './adjustment.ts';
import type { Tree } from './forest.ts';
import type { ProviderIndex } from './provider-index.ts';
import { type Group, NO_TERMS, type Query } from './query.ts';
import { Searcher } from './searcher.ts';
import { type Shortfall, shortfallOf } from './shortfall.ts';
import type { Candidate } from './tree-search.ts';
import { Work } from './work.ts';

/** What one of Berth's own servers asks of a host's tree. */
export interface Needs {
  readonly groups: readonly Group[];
  /** Whether the groups that have a suffix need a provider each. */
  readonly isolate?: boolean | undefined;
  /** The classes that stand for the guest's hardware, which a provider made through the API cannot give. */
  readonly managedClasses: ReadonlySet<string>;
  /** What the server may use again, even on a provider that is over capacity. It is used before anything else. */
  readonly credit?: readonly Allocation[] | undefined;
  /** What counts as used, though the ledger does not hold it yet. */
  readonly promised?: readonly Allocation[] | undefined;
}

export interface Claim {
  readonly rootId: string;
  /** One for each provider and class. */
  readonly allocations: readonly Allocation[];
  /** What the root has free before the claim. */
  free(resourceClass: string): number;
}

function queryOf({ groups, isolate = false, managedClasses }: Needs): Query {
  // With no resources, the group without a suffix has no provider of its own to carry its traits.
  const bare = groups.find((group) => group.suffix === '' && group.resources.size === 0);
  return {
    groups: groups.filter((group) => group !== bare),
    rootTraits: bare?.traits ?? NO_TERMS,
    isolate,
    sameSubtrees: [],
    oneProviderPerTree: false,
    isForOwnServer: true,
    managedClasses,
  };
}

function freeOn(provider: Provider, resourceClass: string): number {
  const stock = provider.stock.get(resourceClass);
  return stock ? freeOf(stock) : 0;
}

/** The search for Berth's own scheduler. It gives one claim for each tree, however many others the tree allows. */
export class ClaimFinder {
  readonly #index: ProviderIndex;
  readonly #searcher: Searcher;
  readonly #adjustment: Adjustment;

  constructor(index: ProviderIndex, needs: Needs) {
    this.#index = index;
    this.#searcher = new Searcher(index, queryOf(needs), new Work());
    this.#adjustment = new Adjustment(needs);
  }

  /** The roots that may have a claim, from `start` round to it again. A credit is not counted here. */
  *likelyRoots(start: number): Generator<string> {
    const selection = this.#index.select(this.#searcher.prerequisites(), start);
    for (let tree = selection.next(); tree; tree = selection.next()) {
      if (tree.root.managed) yield tree.root.id;
    }
  }

  claimOn(rootId: string): Claim | undefined {
    const tree = this.#treeOf(rootId);
    const turns = tree && this.#searcher.open(tree);
    if (!tree || !turns) return undefined;
    let candidate = turns.next();
    while (!candidate && !turns.isExhausted) candidate = turns.next();
    if (!candidate) return undefined;
    return { rootId, allocations: this.#allocationsOf(candidate), free: (name) => freeOn(tree.root, name) };
  }

  /** Why a tree gives no claim, or nothing if it gives one. */
  shortfallOn(rootId: string): Shortfall | undefined {
    if (this.claimOn(rootId)) return undefined;
    const tree = this.#treeOf(rootId);
    return tree ? shortfallOf(tree, this.#searcher.plan) : { kind: 'combination' };
  }

  #treeOf(rootId: string): Tree | undefined {
    const tree = this.#index.treeOf(rootId);
    return tree && this.#adjustment.applyTo(tree);
  }

  #allocationsOf(candidate: Candidate): Allocation[] {
    const merged = new Map<string, Allocation>();
    for (const { number, role } of this.#searcher.plan.slots) {
      const providerId = candidate[number]?.provider.id ?? '';
      for (const [resourceClass, amount] of role.group.resources) {
        const key = `${providerId}/${resourceClass}`;
        merged.set(key, { providerId, resourceClass, amount: amount + (merged.get(key)?.amount ?? 0) });
      }
    }
    return [...merged.values()];
  }
}
