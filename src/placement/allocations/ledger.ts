import { ApiError, type Clock, conflict, Hook, type Reader, type Transaction } from '../../platform/index.ts';
import { staleGeneration } from '../errors.ts';
import type { Holds } from '../holds/holds.ts';
import type { Allocation, Provider, Writer } from '../model.ts';
import type { ConsumerRow } from '../schema.ts';
import type { ProviderIndex } from '../search/provider-index.ts';
import type { Refusal } from './admission.ts';
import { Exchange, type Holding } from './exchange.ts';
import * as store from './store.ts';

export interface Heir {
  readonly id: string;
  readonly type?: string | undefined;
}

/** Nothing for a write that was accepted. */
export type Outcome = Refusal | ApiError | undefined;

type Consumers = ReadonlyMap<string, ConsumerRow>;

export class Ledger {
  /** A host's device has lost its holder. Handlers have its lock, and can take none of an earlier kind. */
  readonly deviceFreed = new Hook<Provider>();
  readonly #index: ProviderIndex;
  readonly #holds: Holds;
  readonly #clock: Clock;

  constructor(index: ProviderIndex, holds: Holds, clock: Clock) {
    this.#index = index;
    this.#holds = holds;
    this.#clock = clock;
  }

  /**
   * Replaces what the consumers hold, all or nothing.
   *
   * It returns a refusal, having written nothing, for an unknown provider, a class that the provider lacks, an
   * amount outside its unit limits, usage that would rise above capacity, or a reservable tree to which the
   * consumer has no right; the caller may then try elsewhere in the same transaction. It throws a 409 for a stale
   * generation, or if the API writes to a consumer that Berth made. It reserves the one-time-use devices that it claims.
   */
  async replace(tx: Transaction, writer: Writer, holdings: readonly Holding[]): Promise<Refusal | undefined> {
    const [outcome] = await this.replaceEach(tx, writer, [holdings]);
    if (outcome instanceof ApiError) throw outcome;
    return outcome;
  }

  /** Giving back is never refused. As upstream, it leaves the providers' generations alone. */
  async release(tx: Transaction, writer: Writer, consumerIds: readonly string[]): Promise<void> {
    const holdings = consumerIds.map((consumerId) => ({
      consumerId,
      projectId: '',
      userId: '',
      allocations: [],
    }));
    const [outcome] = await this.replaceEach(tx, writer, [holdings], true);
    if (outcome instanceof ApiError) throw outcome;
  }

  /**
   * The one function that changes usage. It decides each write in turn, as `replace` describes, with one set of
   * statements for all. No two of them may name the same consumer.
   */
  async replaceEach(
    tx: Transaction,
    writer: Writer,
    writes: readonly (readonly Holding[])[],
    quiet = false,
  ): Promise<Outcome[]> {
    const all = writes.flat();
    const consumerIds = all.map((holding) => holding.consumerId);
    const consumers = await lockConsumers(tx, writer, consumerIds);
    const exchange = await Exchange.open(tx, writer, consumers, all, this.#holds, this.#clock.now());
    const outcomes = writes.map(
      (holdings) => consumerFault(consumers, writer, holdings) ?? exchange.offer(holdings, quiet),
    );
    await exchange.save(this.#index);
    for (const device of exchange.freedDevices()) await this.deviceFreed.run(tx, device);
    return outcomes;
  }

  async heldBy(reader: Reader, consumerId: string): Promise<Allocation[]> {
    const held = await store.loadAllocations(reader, [consumerId]);
    return held.map(({ providerId, resourceClass, amount }) => ({ providerId, resourceClass, amount }));
  }

  /** One for each allocation. */
  holdersOf(reader: Reader, providerIds: readonly string[]): Promise<store.Holder[]> {
    return store.loadHolders(reader, providerIds);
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
    const fault = consumerFault(consumers, writer, [{ consumerId, generation }]);
    if (fault) throw fault;
    if (consumers.has(heir.id)) throw conflict(`Consumer ${heir.id} already has allocations.`);
    const change = { id: heir.id, type: heir.type ?? consumer.type, generation: 1 };
    await store.renameConsumer(tx, consumerId, { ...change, updated_at: this.#clock.now() });
    return true;
  }
}

async function lockConsumers(tx: Transaction, writer: Writer, ids: readonly string[]): Promise<Consumers> {
  // Berth's own consumers are guarded by the lock of their server.
  if (writer === 'api') await tx.lock('consumer', ids);
  return store.loadConsumers(tx, ids);
}

/** Why the writer may not change these consumers as they now are. */
function consumerFault(
  consumers: Consumers,
  writer: Writer,
  written: readonly Pick<Holding, 'consumerId' | 'generation'>[],
): ApiError | undefined {
  for (const { consumerId: id, generation: given } of written) {
    const consumer = consumers.get(id);
    if (consumer?.managed === 1 && writer === 'api') {
      return conflict(`Consumer ${id} is managed by Berth, and changes only with its server.`);
    }
    const actual = consumer?.generation ?? null;
    if (given !== undefined && given !== actual) {
      return staleGeneration(`consumer generation conflict - expected ${actual} but got ${given}, for ${id}`);
    }
  }
  return undefined;
}
