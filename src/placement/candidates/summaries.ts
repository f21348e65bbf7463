import type { Microversion } from '../../platform/index.ts';
import { capacityOf, type Provider } from '../model.ts';
import type { Tree } from '../search/forest.ts';
import type { Slot } from '../search/plan.ts';
import type { Candidate } from '../search/tree-search.ts';

/** A tree never changes, so its summary stays true for as long as the tree is kept. */
const treeSummaries = new WeakMap<Tree, string>();

function summaryView(provider: Provider, version: Microversion, isShown: (name: string) => boolean): object {
  const resources: Record<string, object> = {};
  for (const [resourceClass, stock] of provider.stock) {
    if (isShown(resourceClass)) resources[resourceClass] = { capacity: capacityOf(stock), used: stock.used };
  }
  const traits = version.atLeast('1.17') ? { traits: [...provider.traits] } : {};
  const place = { parent_provider_uuid: provider.parentId, root_provider_uuid: provider.rootId };
  return { resources, ...traits, ...(version.atLeast('1.29') ? place : {}) };
}

/** Gathers `provider_summaries` for the candidates of one query. */
export class Summaries {
  readonly #version: Microversion;
  readonly #showsTrees: boolean;
  readonly #supplyingSlots: readonly number[];
  readonly #isShown: (resourceClass: string) => boolean;
  readonly #seen = new Set<Tree | Provider>();
  /** Members of a JSON object. */
  readonly entries: string[] = [];
  length = 0;

  constructor(slots: readonly Slot[], version: Microversion) {
    this.#version = version;
    this.#showsTrees = version.atLeast('1.29');
    this.#supplyingSlots = slots
      .filter((slot) => slot.role.group.resources.size > 0)
      .map((slot) => slot.number);
    const isAskedFor = (name: string): boolean => slots.some((slot) => slot.role.group.resources.has(name));
    this.#isShown = version.atLeast('1.27') ? () => true : isAskedFor;
  }

  add(candidate: Candidate): void {
    for (const slot of this.#supplyingSlots) {
      const { provider, tree } = candidate[slot] as Candidate[number];
      const subject = this.#showsTrees ? tree : provider;
      if (this.#seen.has(subject)) continue;
      this.#seen.add(subject);
      const entry = this.#showsTrees ? this.#entryOfTree(tree) : this.#entryOf([provider]);
      this.entries.push(entry);
      this.length += entry.length;
    }
  }

  #entryOfTree(tree: Tree): string {
    const known = treeSummaries.get(tree);
    if (known !== undefined) return known;
    const entry = this.#entryOf(tree.members);
    treeSummaries.set(tree, entry);
    return entry;
  }

  #entryOf(providers: readonly Provider[]): string {
    const views = providers.map((provider) => [
      provider.id,
      summaryView(provider, this.#version, this.#isShown),
    ]);
    return JSON.stringify(Object.fromEntries(views)).slice(1, -1);
  }
}
