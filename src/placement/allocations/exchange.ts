import { flag, groupBy, type Transaction } from '../../platform/index.ts';
import type { Tenure } from '../holds/hold.ts';
import type { Holds } from '../holds/holds.ts';
import type { Occupancy } from '../holds/occupancy.ts';
import type { Allocation, Provider, Writer } from '../model.ts';
import { followOverdrafts } from '../providers/cuts.ts';
import { deviceStateOf, isDevice } from '../providers/devices.ts';
import { loadProviders, saveUsage } from '../providers/store.ts';
import type { ConsumerRow } from '../schema.ts';
import type { ProviderIndex } from '../search/provider-index.ts';
import { admit, type Refusal } from './admission.ts';
import { reserveIfUsed } from './one-time-use.ts';
import * as store from './store.ts';
import { barredByHolds, loadReservable } from './tenures.ts';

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
  /** Without one, it cannot claim on a reservable tree. */
  readonly tenure?: Tenure | null | undefined;
  /** The allocations are a part of an admitted claim, or put one together again, so unit limits do not apply. */
  readonly anyUnits?: boolean | undefined;
}

function providerIdsOf(allocations: readonly Pick<Allocation, 'providerId'>[]): Set<string> {
  return new Set(allocations.map((allocation) => allocation.providerId));
}

function claimsOf(holdings: readonly Holding[]): store.HeldAllocation[] {
  return holdings.flatMap(({ consumerId, allocations }) => {
    return allocations.map(({ providerId, resourceClass, amount }) => {
      return { consumerId, providerId, resourceClass, amount };
    });
  });
}

/** The one way in which usage changes: read under locks, decide in memory, and write what was accepted. */
export class Exchange {
  readonly #tx: Transaction;
  readonly #writer: Writer;
  readonly #consumers: ReadonlyMap<string, ConsumerRow>;
  readonly #heldBy: ReadonlyMap<string, store.HeldAllocation[]>;
  readonly #before: ReadonlyMap<string, Provider>;
  readonly #after: Map<string, Provider>;
  readonly #occupancies: ReadonlyMap<string, Occupancy>;
  readonly #accepted: Holding[] = [];
  readonly #now: number;

  private constructor(
    tx: Transaction,
    writer: Writer,
    consumers: ReadonlyMap<string, ConsumerRow>,
    held: readonly store.HeldAllocation[],
    providers: ReadonlyMap<string, Provider>,
    occupancies: ReadonlyMap<string, Occupancy>,
    now: number,
  ) {
    this.#tx = tx;
    this.#writer = writer;
    this.#consumers = consumers;
    this.#heldBy = groupBy(held, (allocation) => allocation.consumerId);
    this.#before = providers;
    this.#after = new Map(providers);
    this.#occupancies = occupancies;
    this.#now = now;
  }

  /** `consumers` are those of the holdings that exist, read under their locks. */
  static async open(
    tx: Transaction,
    writer: Writer,
    consumers: ReadonlyMap<string, ConsumerRow>,
    holdings: readonly Holding[],
    holds: Holds,
    now: number,
  ): Promise<Exchange> {
    const consumerIds = [...consumers.keys()];
    const wanted = holdings.flatMap((holding) => holding.allocations);
    const providerIds = [...providerIdsOf([...(await store.loadProvidersHeld(tx, consumerIds)), ...wanted])];
    await tx.lock('provider', providerIds);
    const providers = await loadProviders(tx, providerIds);
    // Only now, because a class may have been renamed while the lock was awaited.
    const held = await store.loadAllocations(tx, consumerIds);
    const occupancies = await loadReservable(tx, holds, providers, wanted);
    return new Exchange(tx, writer, consumers, held, providers, occupancies, now);
  }

  /**
   * Accepts all of the holdings or none. A consumer may be offered only once. As upstream, the generation rises on
   * the providers that are claimed from, and on those that a consumer leaves empty-handed unless that is `quiet`.
   */
  offer(holdings: readonly Holding[], quiet = false): Refusal | undefined {
    const heldBy = (holding: Holding): Allocation[] => this.#heldBy.get(holding.consumerId) ?? [];
    const claimed = holdings.flatMap((holding) => holding.allocations);
    const verdict = admit(
      this.#after,
      holdings.flatMap(heldBy),
      claimed,
      holdings.some((holding) => holding.anyUnits),
    );
    if (!(verdict instanceof Map)) return verdict;
    const barred = barredByHolds(this.#occupancies, this.#after, verdict, holdings);
    if (barred) return barred;

    const leaving = quiet ? [] : holdings.filter((holding) => holding.allocations.length === 0);
    const rising = providerIdsOf([...claimed, ...leaving.flatMap(heldBy)]);
    for (const [id, stock] of verdict) {
      const provider = this.#after.get(id) as Provider;
      reserveIfUsed(this.#tx, this.#writer, provider, stock);
      const generation = provider.generation + (rising.has(id) ? 1 : 0);
      this.#after.set(id, { ...provider, stock, generation, updatedAt: this.#now });
    }
    for (const holding of holdings) this.#accepted.push(holding);
    return undefined;
  }

  /** The devices that were held and no longer are. */
  freedDevices(): Provider[] {
    const wasHeld = ({ id }: Provider): boolean => deviceStateOf(this.#before.get(id) as Provider).held;
    return [...this.#after.values()].filter(
      (provider) => isDevice(provider) && wasHeld(provider) && !deviceStateOf(provider).held,
    );
  }

  async save(index: ProviderIndex): Promise<void> {
    const tx = this.#tx;
    const changes = [...this.#before].map(([id, before]) => [before, this.#after.get(id) ?? before] as const);
    // The index hears first, so that rival searches look elsewhere while these statements run. It hears of
    // providers that refused, too: it may have proposed them, and so learns what the database holds.
    for (const [before, after] of changes) index.stage(tx, before.id, before, after);

    const consumerIds = this.#accepted.map((holding) => holding.consumerId);
    const replacedIds = consumerIds.filter((id) => this.#consumers.has(id));
    await store.deleteConsumers(tx, replacedIds);
    const staying = this.#accepted.filter((holding) => holding.allocations.length > 0);
    const rows = staying.map((holding) => this.#consumerRow(holding));
    await store.insertConsumers(tx, rows, claimsOf(staying));
    await saveUsage(tx, changes, this.#now);
    for (const [before, after] of changes) await followOverdrafts(tx, before, after);
  }

  #consumerRow(holding: Holding): ConsumerRow {
    const before = this.#consumers.get(holding.consumerId);
    return {
      id: holding.consumerId,
      project_id: holding.projectId,
      user_id: holding.userId,
      type: holding.type ?? before?.type ?? null,
      generation: (before?.generation ?? 0) + 1,
      managed: flag(this.#writer === 'berth'),
      tenure: holding.tenure ?? null,
      updated_at: this.#now,
    };
  }
}
