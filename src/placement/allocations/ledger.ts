import { type Clock, conflict, flag, type Transaction } from '../../platform/index.ts';
import { staleGeneration } from '../errors.ts';
import type { Allocation, Provider } from '../model.ts';
import { checkConsumerWriter, type Writer } from '../ownership.ts';
import { loadProviders, saveProvider } from '../providers/store.ts';
import type { ConsumerRow } from '../schema.ts';
import type { ProviderIndex } from '../search/provider-index.ts';
import { admit, type Refusal } from './admission.ts';
import * as store from './store.ts';

/** All that one consumer is to hold. With no allocations, the consumer goes. */
export interface Holding {
  readonly consumerId: string;
  readonly projectId: string;
  readonly userId: string;
  /** Without one, the consumer keeps the type that it has. */
  readonly type?: string | undefined;
  /** The generation that the writer last read, or null for a consumer that should be new. */
  readonly generation?: number | null | undefined;
  readonly allocations: readonly Allocation[];
}

export interface Heir {
  readonly id: string;
  readonly type?: string | undefined;
}

/** Whether a provider's generation rises, given the allocation that it lost. */
type Noticed = (released: store.HeldAllocation) => boolean;

export class Ledger {
  readonly #index: ProviderIndex;
  readonly #clock: Clock;

  constructor(index: ProviderIndex, clock: Clock) {
    this.#index = index;
    this.#clock = clock;
  }

  /**
   * Replaces what the consumers hold, all or nothing.
   *
   * It returns a refusal, having written nothing, for an unknown provider, a class that the provider lacks, an
   * amount outside its unit limits, or usage that would rise above capacity; the caller may then try
   * elsewhere in the same transaction. It throws a 409 for a stale generation, or if the API writes to a
   * consumer that Berth made.
   */
  replace(tx: Transaction, writer: Writer, holdings: readonly Holding[]): Promise<Refusal | undefined> {
    const emptied = holdings.filter((holding) => holding.allocations.length === 0);
    const emptiedIds = new Set(emptied.map((holding) => holding.consumerId));
    return this.#exchange(tx, writer, holdings, ({ consumerId }) => emptiedIds.has(consumerId));
  }

  /** Giving back is never refused. As upstream, it leaves the providers' generations alone. */
  async release(tx: Transaction, writer: Writer, consumerIds: readonly string[]): Promise<void> {
    const holdings = consumerIds.map((consumerId) => ({
      consumerId,
      projectId: '',
      userId: '',
      allocations: [],
    }));
    await this.#exchange(tx, writer, holdings, () => false);
  }

  /** Passes all that a consumer holds to a new one. Usage stays as it is. False if it holds nothing. */
  async handOver(
    tx: Transaction,
    writer: Writer,
    consumerId: string,
    heir: Heir,
    generation?: number | null,
  ): Promise<boolean> {
    const consumers = await lockConsumers(tx, writer, [consumerId, heir.id]);
    const consumer = consumers.get(consumerId);
    if (!consumer) return false;
    checkConsumerGeneration(consumerId, consumer, generation);
    if (consumers.has(heir.id)) throw conflict(`Consumer ${heir.id} already has allocations.`);
    const change = { id: heir.id, type: heir.type ?? consumer.type, generation: 1 };
    await store.renameConsumer(tx, consumerId, { ...change, updated_at: this.#clock.now() });
    return true;
  }

  /** The one function that changes usage. */
  async #exchange(
    tx: Transaction,
    writer: Writer,
    holdings: readonly Holding[],
    isNoticed: Noticed,
  ): Promise<Refusal | undefined> {
    const consumerIds = holdings.map((holding) => holding.consumerId);
    const consumers = await lockConsumers(tx, writer, consumerIds);
    for (const { consumerId, generation } of holdings) {
      checkConsumerGeneration(consumerId, consumers.get(consumerId), generation);
    }

    const existingIds = [...consumers.keys()];
    const claimed = holdings.flatMap(({ consumerId, allocations }) => {
      return allocations.map((allocation) => ({ consumerId, ...allocation }));
    });
    const providerIds = [...providerIdsOf([...(await store.loadProvidersHeld(tx, existingIds)), ...claimed])];
    await tx.lock('provider', providerIds);
    const providers = await loadProviders(tx, providerIds);
    // Only now, because a class may have been renamed while the lock was awaited.
    const released = await store.loadAllocations(tx, existingIds);
    const verdict = admit(providers, released, claimed);
    if (!(verdict instanceof Map)) {
      // The index may have proposed this, so it learns what the database holds.
      for (const provider of providers.values()) this.#index.stage(tx, provider.id, provider, provider);
      return verdict;
    }

    const now = this.#clock.now();
    const rising = providerIdsOf([...claimed, ...released.filter(isNoticed)]);
    const changes = [...providers].map(([id, before]): [Provider, Provider] => {
      const generation = before.generation + (rising.has(id) ? 1 : 0);
      return [before, { ...before, stock: verdict.get(id) ?? before.stock, generation, updatedAt: now }];
    });
    // The index hears first, so that rival searches look elsewhere while these statements run.
    for (const [before, after] of changes) this.#index.stage(tx, before.id, before, after);
    await store.deleteConsumers(tx, existingIds);
    const staying = holdings.filter((holding) => holding.allocations.length > 0);
    const rows = staying.map((holding) =>
      consumerRow(holding, consumers.get(holding.consumerId), writer, now),
    );
    await store.insertConsumers(tx, rows, claimed);
    for (const [before, after] of changes) await saveProvider(tx, before, after);
    return undefined;
  }
}

function providerIdsOf(allocations: readonly Pick<Allocation, 'providerId'>[]): Set<string> {
  return new Set(allocations.map((allocation) => allocation.providerId));
}

async function lockConsumers(
  tx: Transaction,
  writer: Writer,
  ids: readonly string[],
): Promise<Map<string, ConsumerRow>> {
  // Berth's own consumers are guarded by the lock of their server.
  if (writer === 'api') await tx.lock('consumer', ids);
  const consumers = await store.loadConsumers(tx, ids);
  for (const consumer of consumers.values()) checkConsumerWriter(consumer, writer);
  return consumers;
}

function checkConsumerGeneration(
  id: string,
  consumer: ConsumerRow | undefined,
  given: number | null | undefined,
): void {
  const actual = consumer?.generation ?? null;
  if (given !== undefined && given !== actual) {
    throw staleGeneration(`consumer generation conflict - expected ${actual} but got ${given}, for ${id}`);
  }
}

function consumerRow(
  holding: Holding,
  before: ConsumerRow | undefined,
  writer: Writer,
  now: number,
): ConsumerRow {
  return {
    id: holding.consumerId,
    project_id: holding.projectId,
    user_id: holding.userId,
    type: holding.type ?? before?.type ?? null,
    generation: (before?.generation ?? 0) + 1,
    managed: flag(writer === 'berth'),
    updated_at: now,
  };
}
