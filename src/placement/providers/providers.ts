import {
  badRequest,
  type Clock,
  conflict,
  Hook,
  notFound,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import { CODES, staleGeneration } from '../errors.ts';
import { lockLayout } from '../locks.ts';
import { type Inventory, type Provider, type Stock, stockOf, type Writer } from '../model.ts';
import { isCustom, type Vocabulary } from '../names/vocabulary.ts';
import type { ProviderIndex } from '../search/provider-index.ts';
import { followOverdrafts, noteFormerCapacity, renameClassOfCuts } from './cuts.ts';
import {
  checkDeviceInventories,
  checkDeviceTraits,
  type DeviceFacts,
  deviceStateOf,
  deviceStockAfter,
  deviceTraitsAfter,
  isDevice,
  isOneTimeUse,
  keptReserved,
} from './devices.ts';
import { descendantIds, loadParent, rootAfterMove } from './parents.ts';
import * as store from './store.ts';

export interface NewProvider {
  readonly id: string;
  readonly name: string;
  readonly parentId?: string | null | undefined;
}

export interface ProviderUpdate {
  readonly name: string;
  /** Without it the parent stays. */
  readonly parentId: string | null | undefined;
  /** Whether a provider that has a parent may leave it. */
  readonly mayLeaveParent: boolean;
}

export interface InventoryEdit {
  /** What the caller last read. */
  readonly generation?: number | undefined;
  /** How the refusal of an unknown class begins. */
  readonly refusal?: string;
}

export async function requireProvider(reader: Reader, id: string): Promise<Provider> {
  const provider = await store.loadProvider(reader, id);
  if (!provider) throw notFound(`No resource provider with uuid ${id} found`);
  return provider;
}

/** Clients match either sentence, depending on what they were changing. */
export function checkGeneration({ id, generation }: Provider, given: number | undefined): void {
  if (given === undefined || given === generation) return;
  throw staleGeneration(
    `resource provider generation conflict for provider ${id}: actual: ${generation}, given: ${given}. ` +
      "Resource provider's generation already changed. Please update the generation and try again.",
  );
}

/** Every change to providers but their usage. Each runs in the caller's transaction and updates the index. */
export class Providers {
  /** A host's device was reserved and no longer is. Handlers have its lock. */
  readonly deviceReleased = new Hook<Provider>();
  /** The API is about to write the inventories or traits of the provider with this id. A handler may refuse. */
  readonly apiWriting = new Hook<string>();
  readonly #index: ProviderIndex;
  readonly #clock: Clock;
  readonly #classes: Vocabulary;
  readonly #traits: Vocabulary;

  constructor(index: ProviderIndex, clock: Clock, classes: Vocabulary, traits: Vocabulary) {
    this.#index = index;
    this.#clock = clock;
    this.#classes = classes;
    this.#traits = traits;
  }

  find(reader: Reader, ids: readonly string[] | undefined): Promise<Map<string, Provider>> {
    return ids ? store.loadProviders(reader, ids) : store.loadAllProviders(reader);
  }

  childIds(reader: Reader, parentIds: readonly string[]): Promise<string[]> {
    return store.childIds(reader, parentIds);
  }

  /** Takes the locks for adding providers with these names and classes, and makes the classes that are new. */
  async prepare(tx: Transaction, names: readonly string[], classes: readonly string[]): Promise<void> {
    await tx.lock('provider-name', names);
    for (const name of classes) await this.#classes.add(tx, name);
    await lockLayout(tx, 'shared');
  }

  /** Makes the custom ones among these traits that are new. */
  async defineTraits(tx: Transaction, names: readonly string[]): Promise<void> {
    for (const name of names.filter(isCustom)) await this.#traits.add(tx, name);
  }

  async create(
    tx: Transaction,
    writer: Writer,
    { id, name, parentId = null }: NewProvider,
  ): Promise<Provider> {
    const refusal = `Unable to create resource provider "${name}", ${id}`;
    if (name === '') throw badRequest(`${refusal}: name is required`);
    if (parentId === id) throw badRequest(`${refusal}: parent provider UUID cannot be same as UUID.`);
    await tx.lock('provider-name', name);
    await lockLayout(tx, 'shared');
    await tx.lock('provider', parentId === null ? id : [id, parentId]);
    const parent = await loadParent(tx, parentId, refusal);
    if (await store.loadProvider(tx, id)) {
      throw conflict(`Conflicting resource provider uuid: ${id} already exists.`, CODES.duplicateName);
    }
    await checkNameFree(tx, name);

    const provider = {
      id,
      name,
      parentId,
      rootId: parent?.rootId ?? id,
      generation: 0,
      managed: writer === 'berth',
      reservable: false,
      updatedAt: this.#clock.now(),
      traits: store.labelsOf([]),
      aggregates: store.labelsOf([]),
      stock: new Map(),
    };
    await store.insertProviders(tx, [provider]);
    this.#index.stage(tx, id, undefined, provider);
    return provider;
  }

  /** Renames a provider, and moves it with all that is below it. The generation stays. */
  async update(tx: Transaction, writer: Writer, id: string, update: ProviderUpdate): Promise<Provider> {
    const { name, mayLeaveParent } = update;
    await tx.lock('provider-name', name);
    await lockLayout(tx, update.parentId === undefined ? 'shared' : 'exclusive');
    const belowIds = update.parentId === undefined ? [] : await descendantIds(tx, id);
    await tx.lock('provider', [id, ...belowIds, update.parentId ?? id]);
    const before = await requireProvider(tx, id);
    const { parentId = before.parentId } = update;
    if (name === before.name && parentId === before.parentId) return before;

    const rootId = await rootAfterMove(tx, before, { parentId, belowIds, mayLeaveParent });
    checkWriter(before, writer);
    if (name !== before.name) await checkNameFree(tx, name);

    const below = rootId === before.rootId ? [] : (await store.loadProviders(tx, belowIds)).values();
    const moved = this.#changed(before, { name, parentId, rootId });
    const followers = [...below].map((each): store.Change => [each, this.#changed(each, { rootId })]);
    await this.#save(tx, [[before, moved], ...followers]);
    return moved;
  }

  async delete(tx: Transaction, writer: Writer, id: string): Promise<void> {
    await tx.lock('provider', id);
    const provider = await store.loadProvider(tx, id);
    if (!provider) throw notFound(`No resource provider with uuid ${id} found for delete`);
    checkWriter(provider, writer);
    if ((await store.childIds(tx, [id])).length > 0) {
      const message = `Unable to delete parent resource provider ${id}: It has child resource providers.`;
      throw conflict(message, CODES.providerIsParent);
    }
    if ([...provider.stock.values()].some((stock) => stock.used > 0)) {
      const message = `Unable to delete resource provider ${id}: Resource provider has allocations.`;
      throw conflict(message, CODES.providerInUse);
    }
    await noteFormerCapacity(tx, this.#index.treeOf(provider.rootId), provider, undefined);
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
    edit: (inventories: Map<string, Inventory>) => void,
    {
      generation,
      refusal = `Unknown resource class in inventory for resource provider ${id}`,
    }: InventoryEdit = {},
  ): Promise<Provider> {
    const before = await this.lockForEdit(tx, id);
    checkGeneration(before, generation);
    const inventories = new Map<string, Inventory>(before.stock);
    edit(inventories);
    if (isDevice(before)) checkDeviceInventories(before, inventories);
    const added = [...inventories.keys()].filter((resourceClass) => !before.stock.has(resourceClass));
    await this.#classes.checkForUse(tx, added, refusal);

    const isNeeded = (name: string): boolean =>
      (before.stock.get(name)?.used ?? 0) > 0 && !inventories.has(name);
    if ([...before.stock.keys()].some(isNeeded)) {
      const needed = this.#classes.list().filter(isNeeded).join(', ');
      const message = `update conflict: Inventory for '${needed}' on resource provider '${id}' in use.`;
      throw conflict(message, CODES.inventoryInUse);
    }
    const stock = new Map<string, Stock>();
    for (const [resourceClass, inventory] of inventories) {
      const written = stockOf(inventory, before.stock.get(resourceClass)?.used ?? 0);
      stock.set(resourceClass, keptReserved(isDevice(before) && isOneTimeUse(before), written));
    }
    const after = await this.#saveOne(tx, before, { stock, generation: before.generation + 1 });
    if (isDevice(before) && deviceStateOf(before).reserved && !deviceStateOf(after).reserved) {
      await this.deviceReleased.run(tx, after);
    }
    return after;
  }

  /** Writes a host's word on its device. The class must exist, and may change only while nobody holds it. */
  async describeDevice(tx: Transaction, id: string, facts: DeviceFacts): Promise<Provider> {
    const before = await this.lockForEdit(tx, id);
    await this.#classes.checkForUse(tx, [facts.resourceClass], `Unable to record the device ${before.name}`);
    return this.#saveOne(tx, before, {
      stock: deviceStockAfter(before, facts),
      traits: store.traitsOf(deviceTraitsAfter(before, facts)),
      generation: before.generation + 1,
    });
  }

  async setDeviceReserved(tx: Transaction, id: string, reserved: boolean): Promise<Provider> {
    return this.editInventories(tx, id, (inventories) => {
      for (const [resourceClass, inventory] of inventories) {
        inventories.set(resourceClass, { ...inventory, reserved: reserved ? inventory.total : 0 });
      }
    });
  }

  /** The generation rises only if the traits change. */
  async setTraits(
    tx: Transaction,
    id: string,
    names: readonly string[],
    generation?: number,
  ): Promise<Provider> {
    const before = await this.lockForEdit(tx, id);
    checkGeneration(before, generation);
    const traits = store.traitsOf(names);
    if (isDevice(before)) checkDeviceTraits(before, traits);
    const added = [...traits].filter((name) => !before.traits.has(name));
    if (added.length === 0 && traits.size === before.traits.size) return before;
    await this.#traits.checkForUse(tx, added, `Unable to set the traits of resource provider ${id}`);
    return this.#saveOne(tx, before, { traits, generation: before.generation + 1 });
  }

  /** The generation rises only if the caller names it, as older clients know nothing of one here. */
  async setAggregates(
    tx: Transaction,
    id: string,
    ids: readonly string[],
    generation?: number,
  ): Promise<Provider> {
    const before = await this.lockForEdit(tx, id);
    checkGeneration(before, generation);
    const rise = generation === undefined ? 0 : 1;
    return this.#saveOne(tx, before, {
      aggregates: store.labelsOf(ids),
      generation: before.generation + rise,
    });
  }

  /** A 409 if anything is claimed on the tree. `what` names it in that refusal. */
  async setReservable(tx: Transaction, rootId: string, reservable: boolean, what: string): Promise<void> {
    await lockLayout(tx, 'shared');
    const ids = [rootId, ...(await descendantIds(tx, rootId))];
    await tx.lock('provider', ids);
    const tree = [...(await store.loadProviders(tx, ids)).values()];
    if (tree.some((provider) => [...provider.stock.values()].some((stock) => stock.used > 0))) {
      throw conflict(`${what} is in use. Delete or move what runs on it first.`);
    }
    await this.#saveOne(tx, await requireProvider(tx, rootId), { reservable });
  }

  /** Deletes a class of Berth's own making, unless it has gone already or an inventory still has it. */
  async dropClass(tx: Transaction, name: string): Promise<void> {
    await lockLayout(tx, 'exclusive');
    if (await this.#classes.isUnused(tx, name)) await this.#classes.delete(tx, name);
  }

  /** Inventories and allocations follow the class to its new name. */
  async renameClass(tx: Transaction, from: string, to: string): Promise<void> {
    await this.#classes.lockExisting(tx, from);
    if (!isCustom(from)) throw badRequest(`Cannot update standard resource class ${from}`);
    if (to === from) return;
    if (!(await this.#classes.add(tx, to))) throw conflict(`Resource class already exists: ${to}`);

    const ids = await store.idsWithClass(tx, from);
    await tx.lock('provider', ids);
    const before = await store.loadProviders(tx, ids);
    if ([...before.values()].some(isDevice))
      throw conflict(`Resource class ${from} is that of a host's devices.`);
    await store.renameClass(tx, from, to);
    await renameClassOfCuts(tx, from, to);
    await this.#classes.delete(tx, from);
    for (const [id, after] of await store.loadProviders(tx, ids))
      this.#index.stage(tx, id, before.get(id), after);
  }

  /** A 404 if there is no such provider. */
  async lockForEdit(tx: Transaction, id: string): Promise<Provider> {
    await lockLayout(tx, 'shared');
    await tx.lock('provider', id);
    return requireProvider(tx, id);
  }

  #changed(before: Provider, change: Partial<Provider>): Provider {
    return { ...before, ...change, updatedAt: this.#clock.now() };
  }

  async #saveOne(tx: Transaction, before: Provider, change: Partial<Provider>): Promise<Provider> {
    const after = this.#changed(before, change);
    await this.#save(tx, [[before, after]]);
    return after;
  }

  async #save(tx: Transaction, changes: readonly store.Change[]): Promise<void> {
    for (const [before, after] of changes) {
      await store.saveProvider(tx, before, after);
      await followOverdrafts(tx, before, after);
      await noteFormerCapacity(tx, this.#index.treeOf(before.rootId), before, after);
    }
    // With no await in between, so that no search sees half of a move.
    for (const [before, after] of changes) this.#index.stage(tx, before.id, before, after);
  }
}

function checkWriter(provider: Provider, writer: Writer): void {
  if (provider.managed && writer === 'api') {
    throw conflict(
      `Resource provider ${provider.id} belongs to a host or a node, and goes when that is deleted.`,
    );
  }
}

async function checkNameFree(tx: Transaction, name: string): Promise<void> {
  if ((await store.idOfName(tx, name)) !== undefined) {
    throw conflict(`Conflicting resource provider name: ${name} already exists.`, CODES.duplicateName);
  }
}
