import {
  badRequest,
  type Clock,
  conflict,
  flag,
  notFound,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import type { Inventory, Provider, Stock } from '../model.ts';
import { RESOURCE_CLASSES } from '../resource-classes.ts';
import type { ProviderIndex } from '../search/provider-index.ts';
import * as store from './store.ts';

/** Berth changes what it made for its hosts and servers; the Placement API changes the rest. */
export type Writer = 'berth' | 'api';

export interface NewProvider {
  readonly id: string;
  readonly name: string;
  readonly parentId?: string;
}

export async function requireProvider(reader: Reader, id: string): Promise<Provider> {
  const provider = await store.loadProvider(reader, id);
  if (!provider) throw notFound(`No resource provider with uuid ${id} found`);
  return provider;
}

/** Every change to providers and inventories. Each runs in the caller's transaction and updates the index. */
export class Providers {
  readonly #index: ProviderIndex;
  readonly #clock: Clock;

  constructor(index: ProviderIndex, clock: Clock) {
    this.#index = index;
    this.#clock = clock;
  }

  find(reader: Reader, ids: readonly string[] | undefined): Promise<Map<string, Provider>> {
    return store.loadProviders(reader, { ids });
  }

  async create(tx: Transaction, writer: Writer, { id, name, parentId }: NewProvider): Promise<Provider> {
    await claimName(tx, name, id);
    await tx.lock('provider', parentId === undefined ? id : [id, parentId]);
    if (await store.loadProvider(tx, id))
      throw conflict(`Conflicting resource provider uuid: ${id} already exists.`);

    const rootId = parentId === undefined ? id : (await requireProvider(tx, parentId)).rootId;
    const provider = { id, name, rootId, generation: 0, managed: writer === 'berth', stock: new Map() };
    const now = this.#clock.now();
    await store.insertProvider(tx, {
      id,
      name,
      parent_id: parentId ?? null,
      root_id: rootId,
      generation: 0,
      managed: flag(provider.managed),
      created_at: now,
      updated_at: now,
    });
    this.#index.stage(tx, id, undefined, provider);
    return provider;
  }

  async rename(tx: Transaction, writer: Writer, id: string, name: string): Promise<Provider> {
    await claimName(tx, name, id);
    await tx.lock('provider', id);
    const provider = await requireProvider(tx, id);
    if (name !== provider.name) checkWriter(provider, writer);
    await store.updateProvider(tx, id, { name, updated_at: this.#clock.now() });
    return { ...provider, name };
  }

  async delete(tx: Transaction, writer: Writer, id: string): Promise<void> {
    await tx.lock('provider', id);
    const provider = await requireProvider(tx, id);
    checkWriter(provider, writer);
    if ([...provider.stock.values()].some((stock) => stock.used > 0)) {
      throw conflict(`Unable to delete resource provider ${id}: Resource provider has allocations.`);
    }
    if (await store.hasChildren(tx, id)) {
      throw conflict(`Unable to delete parent resource provider ${id}: It has child resource providers.`);
    }
    await store.deleteProvider(tx, id);
    this.#index.stage(tx, id, provider, undefined);
  }

  /**
   * `edit` changes a copy of the inventories, under the provider's lock. Capacity may end below usage, but a
   * class that is in use cannot go.
   */
  async editInventories(
    tx: Transaction,
    id: string,
    edit: (inventories: Map<string, Inventory>, provider: Provider) => void,
  ): Promise<Provider> {
    await tx.lock('provider', id);
    const before = await requireProvider(tx, id);
    const inventories = new Map<string, Inventory>(before.stock);
    edit(inventories, before);

    for (const [resourceClass, { used }] of before.stock) {
      if (used > 0 && !inventories.has(resourceClass)) {
        throw conflict(
          `update conflict: Inventory for '${resourceClass}' on resource provider '${id}' in use.`,
        );
      }
    }
    const stock = new Map<string, Stock>();
    for (const [resourceClass, inventory] of inventories) {
      if (!RESOURCE_CLASSES.has(resourceClass)) {
        throw badRequest(`Unknown resource class in inventory: No such resource class ${resourceClass}.`);
      }
      stock.set(resourceClass, { ...inventory, used: before.stock.get(resourceClass)?.used ?? 0 });
    }
    const after = { ...before, generation: before.generation + 1, stock };
    await store.saveStock(tx, before, after, this.#clock.now());
    this.#index.stage(tx, id, before, after);
    return after;
  }
}

async function claimName(tx: Transaction, name: string, id: string): Promise<void> {
  await tx.lock('provider-name', name);
  const [holder] = (await store.loadProviders(tx, { name })).keys();
  if (holder !== undefined && holder !== id) {
    throw conflict(`Conflicting resource provider name: ${name} already exists.`);
  }
}

function checkWriter(provider: Provider, writer: Writer): void {
  if (provider.managed && writer === 'api') {
    throw conflict(
      `Resource provider ${provider.id} belongs to a host, and goes when its service is deleted.`,
    );
  }
}
