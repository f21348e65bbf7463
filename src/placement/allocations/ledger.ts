import { type Clock, conflict, flag, type Transaction } from '../../platform/index.ts';
import type { Allocation } from '../model.ts';
import type { Writer } from '../providers/providers.ts';
import { loadProviders, saveStock } from '../providers/store.ts';
import type { ProviderIndex } from '../search/provider-index.ts';
import { admit, type Refusal } from './admission.ts';
import * as store from './store.ts';

/** All that one consumer is to hold. With no allocations, the consumer goes. */
export interface Holding {
  readonly consumerId: string;
  readonly projectId: string;
  readonly userId: string;
  readonly type: string | null;
  readonly allocations: readonly Allocation[];
}

export class Ledger {
  readonly #index: ProviderIndex;
  readonly #clock: Clock;

  constructor(index: ProviderIndex, clock: Clock) {
    this.#index = index;
    this.#clock = clock;
  }

  /**
   * The one function that changes usage. It replaces what the consumers hold, all or nothing.
   *
   * It returns a refusal, having written nothing, for an unknown provider, a class that the provider lacks, an
   * amount outside its unit limits, or usage that would rise above capacity; the caller may then try
   * elsewhere in the same transaction. It throws a 409 if the API writes to a consumer that Berth made.
   */
  async replace(tx: Transaction, writer: Writer, holdings: readonly Holding[]): Promise<Refusal | undefined> {
    const consumerIds = holdings.map((holding) => holding.consumerId);
    // Berth's own consumers are guarded by the lock of their server.
    if (writer === 'api') await tx.lock('consumer', consumerIds);
    const consumers = await store.loadConsumers(tx, consumerIds);
    const managed = consumers.find((consumer) => consumer.managed === 1);
    if (managed && writer === 'api') {
      throw conflict(`Consumer ${managed.id} is managed by Berth, and changes only with its server.`);
    }

    const released = consumers.length > 0 ? await store.loadAllocations(tx, 'consumer_id', consumerIds) : [];
    const claimed = holdings.flatMap((holding) => holding.allocations);
    const providerIds = [...new Set([...released, ...claimed].map((allocation) => allocation.providerId))];
    await tx.lock('provider', providerIds);
    const providers = await loadProviders(tx, { ids: providerIds });
    const verdict = admit(providers, released, claimed);
    if (!(verdict instanceof Map)) {
      // The index may have proposed this, so it learns what the database holds.
      for (const provider of providers.values()) this.#index.stage(tx, provider.id, provider, provider);
      return verdict;
    }

    const now = this.#clock.now();
    // The index hears first, so that rival searches look elsewhere while these statements run.
    for (const [id, after] of verdict) this.#index.stage(tx, id, providers.get(id), after);
    if (consumers.length > 0) await store.deleteConsumers(tx, consumerIds);
    for (const { consumerId: id, projectId, userId, type, allocations } of holdings) {
      if (allocations.length === 0) continue;
      const generation = (consumers.find((consumer) => consumer.id === id)?.generation ?? 0) + 1;
      const owner = { project_id: projectId, user_id: userId, managed: flag(writer === 'berth') };
      await store.insertConsumer(tx, { id, ...owner, type, generation, updated_at: now }, allocations);
    }
    for (const [id, before] of providers) await saveStock(tx, before, verdict.get(id) ?? before, now);
    return undefined;
  }

  /** Giving back is never refused. */
  async release(tx: Transaction, writer: Writer, consumerIds: readonly string[]): Promise<void> {
    const nothing = { projectId: '', userId: '', type: null, allocations: [] };
    const holdings = consumerIds.map((consumerId) => ({ consumerId, ...nothing }));
    if (holdings.length > 0) await this.replace(tx, writer, holdings);
  }

  /** Passes all that one of Berth's consumers holds to a new one. Usage stays as it is. */
  async handOver(tx: Transaction, consumerId: string, heir: { id: string; type: string }): Promise<void> {
    await store.renameConsumer(tx, consumerId, { ...heir, generation: 1, updated_at: this.#clock.now() });
  }
}
