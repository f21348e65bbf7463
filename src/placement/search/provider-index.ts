import { EventEmitter } from 'node:events';
import type { Transaction } from '../../platform/index.ts';
import { freeOf, type Provider } from '../model.ts';
import { SHARING_TRAIT } from '../names/standard-traits.ts';
import { Forest, type Selection, type Tree, TreeSet } from './forest.ts';

/** What a tree is indexed by. It has a name if any of its providers has it. */
const FACETS = {
  trait: (provider: Provider): ReadonlySet<string> => provider.traits,
  aggregate: (provider: Provider): ReadonlySet<string> => provider.aggregates,
  freeClass: (provider: Provider): ReadonlySet<string> => {
    const names = new Set<string>();
    for (const [resourceClass, stock] of provider.stock) {
      if (freeOf(stock) > 0) names.add(resourceClass);
    }
    return names;
  },
};

type Facet = keyof typeof FACETS;

/** Something that a tree must have, under any one of these names, to be worth searching. */
export interface Prerequisite {
  readonly facet: Facet;
  readonly names: readonly string[];
}

const NO_NAMES: ReadonlySet<string> = new Set();

/** Every provider, in memory. It only proposes: the claiming transaction decides. */
export class ProviderIndex {
  /** The trees that hold a sharing provider, by their root. */
  readonly lenders = new Map<string, Tree>();
  /** After the commit of a change to any provider of a reservable tree. */
  readonly events = new EventEmitter<{ reservableChanged: [rootId: string] }>();
  readonly #providers = new Map<string, Provider>();
  readonly #treesByRoot = new Map<string, Tree>();
  readonly #forest = new Forest();
  readonly #treesWith: Record<Facet, Map<string, TreeSet>> = {
    trait: new Map(),
    aggregate: new Map(),
    freeClass: new Map(),
  };
  /** For each provider with an uncommitted change, the newest such change. */
  readonly #staged = new Map<string, symbol>();

  /** Oldest first. */
  providers(): Iterable<Provider> {
    return this.#providers.values();
  }

  treeOf(providerId: string): Tree | undefined {
    const provider = this.#providers.get(providerId);
    return provider && this.#treesByRoot.get(provider.rootId);
  }

  hasTrait(name: string): boolean {
    return this.#treesWith.trait.has(name);
  }

  free(providerId: string, resourceClass: string): number {
    const stock = this.#providers.get(providerId)?.stock.get(resourceClass);
    return stock ? freeOf(stock) : 0;
  }

  select(prerequisites: readonly Prerequisite[], start = 0): Selection {
    const terms = prerequisites.map(({ facet, names }) => {
      return names.map((name) => this.#treesWith[facet].get(name)).filter((set) => set !== undefined);
    });
    return this.#forest.select(terms, start);
  }

  put(provider: Provider): void {
    const known = this.#providers.get(provider.id);
    const hasMoved = known !== undefined && known.rootId !== provider.rootId;
    if (hasMoved) this.#replaceMember(known.rootId, known, undefined);
    this.#replaceMember(provider.rootId, hasMoved ? undefined : known, provider);
    this.#providers.set(provider.id, provider);
  }

  /**
   * Shows a change at once, so that the next search does not propose what this transaction has taken, and
   * takes it back on rollback. Both sides are whole states read under the provider's lock, not differences,
   * so an error in the index does not outlive the provider's next change.
   */
  stage(tx: Transaction, id: string, before: Provider | undefined, after: Provider | undefined): void {
    const show = (state: Provider | undefined): void => (state ? this.put(state) : this.#remove(id));
    const earlier = this.#staged.get(id);
    const change = Symbol();
    this.#staged.set(id, change);
    show(after);

    tx.afterCommit(() => {
      if (this.#staged.get(id) === change) this.#staged.delete(id);
      const rootId = (after ?? before)?.rootId ?? id;
      if (this.#providers.get(rootId)?.reservable) this.events.emit('reservableChanged', rootId);
    });
    tx.onRollback(() => {
      // On PostgreSQL the next holder of the lock may already have put a newer state here.
      if (this.#staged.get(id) !== change) return;
      show(before);
      if (earlier) this.#staged.set(id, earlier);
      else this.#staged.delete(id);
    });
  }

  #remove(id: string): void {
    const known = this.#providers.get(id);
    if (known) this.#replaceMember(known.rootId, known, undefined);
    this.#providers.delete(id);
  }

  #replaceMember(rootId: string, old: Provider | undefined, fresh: Provider | undefined): void {
    const before = this.#treesByRoot.get(rootId);
    const number = before?.number ?? this.#forest.takeNumber();
    const members = before?.members.slice() ?? [];
    if (old) members.splice(members.indexOf(old), 1, ...(fresh ? [fresh] : []));
    else if (fresh) members.push(fresh);

    // While a tree is loaded or moved, a provider may be here before its root.
    const root = members.find((member) => member.id === rootId) ?? members[0];
    const tree = root && { number, root, members };
    this.#forest.put(number, tree);
    for (const facet of Object.keys(FACETS) as Facet[]) {
      const namesOf = FACETS[facet];
      this.#reindex(facet, number, members, old ? namesOf(old) : NO_NAMES, fresh ? namesOf(fresh) : NO_NAMES);
    }
    if (tree) this.#treesByRoot.set(rootId, tree);
    else this.#treesByRoot.delete(rootId);
    if (tree && this.#treesWith.trait.get(SHARING_TRAIT)?.has(number)) this.lenders.set(rootId, tree);
    else this.lenders.delete(rootId);
  }

  #reindex(
    facet: Facet,
    number: number,
    members: readonly Provider[],
    oldNames: ReadonlySet<string>,
    newNames: ReadonlySet<string>,
  ): void {
    if (oldNames === newNames) return;
    const sets = this.#treesWith[facet];
    for (const name of newNames) {
      if (!sets.has(name)) sets.set(name, new TreeSet());
      sets.get(name)?.set(number, true);
    }
    for (const name of oldNames) {
      if (newNames.has(name) || members.some((member) => FACETS[facet](member).has(name))) continue;
      sets.get(name)?.set(number, false);
      if (sets.get(name)?.isEmpty) sets.delete(name);
    }
  }
}
