import { groupBy } from '../../platform/index.ts';
import { type Allocation, freeOf, inventoryOf, type Provider, type Stock, stockOf } from '../model.ts';
import type { Needs } from './claims.ts';
import type { Tree } from './forest.ts';

type ByProvider = ReadonlyMap<string, readonly Allocation[]>;

function byProvider(allocations: readonly Allocation[] = []): ByProvider {
  return groupBy(allocations, (allocation) => allocation.providerId);
}

/** Shows a search the trees as one server should see them: with its credit free, and what is promised used. */
export class Adjustment {
  readonly #groups: Needs['groups'];
  readonly #credit: ByProvider;
  readonly #promised: ByProvider;

  constructor({ groups, credit, promised }: Needs) {
    this.#groups = groups;
    this.#credit = byProvider(credit);
    this.#promised = byProvider(promised);
  }

  applyTo(tree: Tree): Tree {
    if (this.#credit.size === 0 && this.#promised.size === 0) return tree;
    const adjusted = tree.members.map((provider) => this.#adjust(provider));
    const root = adjusted.find((provider) => provider.id === tree.root.id) ?? tree.root;
    // A search tries providers in this order.
    const isCredited = (provider: Provider): number => Number(this.#credit.has(provider.id));
    return { number: tree.number, root, members: adjusted.sort((a, b) => isCredited(b) - isCredited(a)) };
  }

  #adjust(provider: Provider): Provider {
    const promised = this.#promised.get(provider.id) ?? [];
    const credit = this.#credit.get(provider.id) ?? [];
    if (promised.length === 0 && credit.length === 0) return provider;

    const stock = new Map(provider.stock);
    for (const { resourceClass, amount } of promised) {
      const current = stock.get(resourceClass);
      if (current) stock.set(resourceClass, stockOf(current, current.used + amount));
    }
    for (const allocation of credit) {
      const current = stock.get(allocation.resourceClass);
      if (current) stock.set(allocation.resourceClass, this.#credited(current, allocation));
    }
    return { ...provider, stock };
  }

  /** Unit limits apply only to a server that grows: an operator may have tightened them since it was placed. */
  #credited(stock: Stock, { resourceClass, amount }: Allocation): Stock {
    const wanted = this.#groups.reduce((sum, group) => sum + (group.resources.get(resourceClass) ?? 0), 0);
    const { minUnit, maxUnit, stepSize } = stock;
    const limits = wanted > amount ? { minUnit, maxUnit, stepSize } : {};
    return stockOf(inventoryOf(Math.max(0, freeOf(stock)) + amount, limits), 0);
  }
}
