import type { Transaction } from '../../platform/index.ts';
import { capacityOf, fitsUnits, type Provider, type Stock } from '../model.ts';

const FREE = 0;
const MIN_UNIT = 1;
const MAX_UNIT = 2;
const STEP_SIZE = 3;
const FIELDS = 4;

/** One resource class across all providers, by provider number. A provider without it has nothing free. */
export class Column {
  #cells = new Float64Array(0);

  set(provider: number, stock: Stock | undefined): void {
    const at = provider * FIELDS;
    if (at >= this.#cells.length) {
      if (!stock) return;
      const grown = new Float64Array(2 * (at + FIELDS));
      grown.set(this.#cells);
      this.#cells = grown;
    }
    if (stock)
      this.#cells.set([capacityOf(stock) - stock.used, stock.minUnit, stock.maxUnit, stock.stepSize], at);
    else this.#cells.fill(0, at, at + FIELDS);
  }

  free(provider: number): number {
    return this.#cells[provider * FIELDS + FREE] ?? 0;
  }

  fits(provider: number, amount: number): boolean {
    if (amount > this.free(provider)) return false;
    const cells = this.#cells;
    const at = provider * FIELDS;
    return fitsUnits(
      amount,
      cells[at + MIN_UNIT] ?? 0,
      cells[at + MAX_UNIT] ?? 0,
      cells[at + STEP_SIZE] ?? 0,
    );
  }
}

export interface Tree {
  readonly rootId: string;
  /** Provider numbers. */
  readonly members: number[];
}

const NO_STOCK = new Column();

/** The ledger's free capacity in memory. It only proposes: the claiming transaction decides. */
export class ProviderIndex {
  readonly trees: Tree[] = [];
  readonly #treesByRoot = new Map<string, Tree>();
  readonly #ids: string[] = [];
  readonly #numbers = new Map<string, number>();
  readonly #spareNumbers: number[] = [];
  readonly #columns = new Map<string, Column>();
  /** For each provider with an uncommitted change, the newest such change. */
  readonly #staged = new Map<string, symbol>();

  idOf(provider: number): string {
    return this.#ids[provider] ?? '';
  }

  treeOf(rootId: string): Tree | undefined {
    return this.#treesByRoot.get(rootId);
  }

  column(resourceClass: string): Column {
    return this.#columns.get(resourceClass) ?? NO_STOCK;
  }

  free(providerId: string, resourceClass: string): number {
    const provider = this.#numbers.get(providerId);
    return provider === undefined ? 0 : this.column(resourceClass).free(provider);
  }

  put({ id, rootId, stock }: Provider): void {
    const provider = this.#numbers.get(id) ?? this.#add(id, rootId);
    for (const resourceClass of stock.keys()) {
      if (!this.#columns.has(resourceClass)) this.#columns.set(resourceClass, new Column());
    }
    for (const [resourceClass, column] of this.#columns) column.set(provider, stock.get(resourceClass));
  }

  /**
   * Shows a change at once, so that the next search does not propose what this transaction has taken, and
   * takes it back on rollback. Both sides are whole states read under the provider's lock, not differences,
   * so an error in the index does not outlive the provider's next change.
   */
  stage(tx: Transaction, id: string, before: Provider | undefined, after: Provider | undefined): void {
    const show = (state: Provider | undefined): void => {
      if (state) this.put(state);
      else this.#remove(id, (before ?? after)?.rootId ?? id);
    };
    const earlier = this.#staged.get(id);
    const change = Symbol();
    this.#staged.set(id, change);
    show(after);

    tx.afterCommit(() => {
      if (this.#staged.get(id) === change) this.#staged.delete(id);
    });
    tx.onRollback(() => {
      // On PostgreSQL the next holder of the lock may already have put a newer state here.
      if (this.#staged.get(id) !== change) return;
      show(before);
      if (earlier) this.#staged.set(id, earlier);
      else this.#staged.delete(id);
    });
  }

  #add(id: string, rootId: string): number {
    const provider = this.#spareNumbers.pop() ?? this.#ids.length;
    this.#ids[provider] = id;
    this.#numbers.set(id, provider);
    let tree = this.#treesByRoot.get(rootId);
    if (!tree) {
      tree = { rootId, members: [] };
      this.#treesByRoot.set(rootId, tree);
      this.trees.push(tree);
    }
    tree.members.push(provider);
    return provider;
  }

  #remove(id: string, rootId: string): void {
    const provider = this.#numbers.get(id);
    const tree = this.#treesByRoot.get(rootId);
    if (provider === undefined || !tree) return;
    this.#numbers.delete(id);
    this.#spareNumbers.push(provider);
    tree.members.splice(tree.members.indexOf(provider), 1);
    if (tree.members.length === 0) {
      this.#treesByRoot.delete(rootId);
      this.trees.splice(this.trees.indexOf(tree), 1);
    }
  }
}
