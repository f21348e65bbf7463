import { EventEmitter } from 'node:events';
import { ApiError, type Clock, groupBy, type Reader, type Transaction } from '../../platform/index.ts';
import type { Tree } from '../search/forest.ts';
import type { ProviderIndex } from '../search/provider-index.ts';
import { bookableOf, isDirty, usableOf } from './capacity.ts';
import type { Amounts, Hold } from './hold.ts';
import { Occupancy } from './occupancy.ts';
import * as store from './store.ts';
import { Timeline } from './timeline.ts';

/** What was planned in memory does not fit what is stored. After `refresh`, a second try can succeed. */
export class StaleHolds extends ApiError {
  constructor() {
    super(409, 'The calendar changed while the request was decided. Nothing was changed. Try again.');
  }
}

const END_OF_TIME = Number.MAX_SAFE_INTEGER;

function rootIdsOf(holds: readonly Hold[]): string[] {
  return [...new Set(holds.map((hold) => hold.rootId))];
}

/** So that a tree that an operator has pushed over capacity accepts what leaves it no worse. */
function isWithin(hold: Hold, earlier: Hold): boolean {
  return (
    earlier.rootId === hold.rootId &&
    JSON.stringify(earlier.each) === JSON.stringify(hold.each) &&
    earlier.start <= hold.start &&
    earlier.end >= hold.end &&
    earlier.units >= hold.units
  );
}

/** The ledger's claims on time. Memory proposes, and the transaction that changes a hold decides from what is stored. */
export class Holds {
  /** After a commit that changed a reservable tree's holds, usage, inventory or traits. */
  readonly events = new EventEmitter<{ changed: [rootId: string] }>();
  /** A preemptible consumer must be gone this long before a hold needs its room. */
  readonly backfillLeadMs: number;
  readonly #index: ProviderIndex;
  readonly #clock: Clock;
  readonly #byRoot = new Map<string, Timeline>();
  readonly #byHolder = new Map<string, readonly Hold[]>();
  readonly #doubted = new Set<string>();
  readonly #bookable = new WeakMap<Tree, Amounts>();

  constructor(index: ProviderIndex, clock: Clock, backfillLeadMs: number) {
    this.#index = index;
    this.#clock = clock;
    this.backfillLeadMs = backfillLeadMs;
    index.events.on('reservableChanged', (rootId) => this.events.emit('changed', rootId));
  }

  async load(reader: Reader): Promise<void> {
    this.#show([], await store.loadAllHolds(reader));
  }

  isReservable(rootId: string): boolean {
    return this.#index.treeOf(rootId)?.root.reservable ?? false;
  }

  treeOf(rootId: string): Tree | undefined {
    return this.#index.treeOf(rootId);
  }

  timelineOf(rootId: string): Timeline {
    return this.#byRoot.get(rootId) ?? Timeline.EMPTY;
  }

  heldBy(holderId: string): readonly Hold[] {
    return this.#byHolder.get(holderId) ?? [];
  }

  /** The holder to which the whole tree has been handed over. */
  granteeOf(rootId: string): string | undefined {
    return this.timelineOf(rootId).holds.find((hold) => hold.granted > 0 && hold.each === null)?.holderId;
  }

  capacityOf(rootId: string): Amounts {
    const tree = this.#index.treeOf(rootId);
    if (!tree) return {};
    const capacity = this.#bookable.get(tree) ?? bookableOf(tree.members);
    this.#bookable.set(tree, capacity);
    return capacity;
  }

  /** Whether no one-time-use device of the tree waits to be cleaned. */
  isClean(rootId: string): boolean {
    return !this.#index.treeOf(rootId)?.members.some(isDirty);
  }

  /** As the database has them, by root. Only under a tree's locks is that more than a proposal. */
  async occupancies(reader: Reader, rootIds: readonly string[]): Promise<Map<string, Occupancy>> {
    const now = this.#clock.now();
    const soon = await store.loadHolds(reader, rootIds, now, now + this.backfillLeadMs + 1);
    const holds = groupBy(soon, (hold) => hold.rootId);
    const usage = groupBy(await store.loadTenureUsage(reader, rootIds), (entry) => entry.rootId);
    const occupancies = new Map<string, Occupancy>();
    for (const id of rootIds) {
      const usable = usableOf(this.#index.treeOf(id)?.members ?? []);
      occupancies.set(id, new Occupancy(holds.get(id) ?? [], usable, usage.get(id) ?? []));
    }
    return occupancies;
  }

  /** A test of reservable trees, for the scheduler: whether a preemptible consumer could take these amounts there. */
  async backfillTest(reader: Reader): Promise<(rootId: string, amounts: Amounts) => boolean> {
    const now = this.#clock.now();
    const taken = new Set<string>();
    const shared: string[] = [];
    for (const [rootId, timeline] of this.#byRoot) {
      const soon = timeline.overlapping(now, now + this.backfillLeadMs + 1);
      if (soon.some((hold) => hold.each === null)) taken.add(rootId);
      else if (soon.length > 0) shared.push(rootId);
    }
    const occupancies = await this.occupancies(reader, shared);
    return (rootId, amounts) =>
      !taken.has(rootId) && (occupancies.get(rootId)?.takesBackfill(amounts) ?? true);
  }

  /**
   * The one function that changes holds, all or nothing. The caller has the calendar's lock, and has planned from
   * memory. It throws `StaleHolds` if a hold to remove is not stored, or if one to add would overbook its tree.
   */
  async replace(tx: Transaction, removed: readonly Hold[], added: readonly Hold[]): Promise<void> {
    const rootIds = rootIdsOf([...removed, ...added]);
    if (rootIds.length === 0) return;
    // A claim reads the holds under this lock.
    await tx.lock('provider', rootIds);
    const wereStored = (await store.deleteHolds(tx, removed)) === removed.length;
    if (!wereStored || !(await this.#fit(tx, removed, added))) {
      for (const id of rootIds) this.#doubted.add(id);
      throw new StaleHolds();
    }
    await store.insertHolds(tx, added);
    this.#show(removed, added);
    tx.onRollback(() => this.#show(added, removed));
    tx.afterCommit(() => {
      for (const rootId of rootIds) this.events.emit('changed', rootId);
    });
  }

  /** Reads again the trees on which memory was found wrong, as after a commit whose answer was lost. */
  async refresh(tx: Transaction): Promise<void> {
    const rootIds = [...this.#doubted];
    if (rootIds.length === 0) return;
    const stored = await store.loadHolds(tx, rootIds, 0, END_OF_TIME);
    const remembered = rootIds.flatMap((id) => this.timelineOf(id).holds);
    this.#show(remembered, stored);
    this.#doubted.clear();
  }

  async #fit(tx: Transaction, removed: readonly Hold[], added: readonly Hold[]): Promise<boolean> {
    const removedOn = groupBy(removed, (hold) => hold.rootId);
    // One read for all, as a plan that moves hundreds of holds keeps them near the same time.
    const from = added.reduce((least, { start }) => Math.min(least, start), END_OF_TIME);
    const to = added.reduce((most, { end }) => Math.max(most, end), 0);
    const storedOn = groupBy(await store.loadHolds(tx, rootIdsOf(added), from, to), (hold) => hold.rootId);
    for (const [rootId, fresh] of groupBy(added, (hold) => hold.rootId)) {
      const all = new Timeline([...(storedOn.get(rootId) ?? []), ...fresh]);
      for (const hold of fresh) {
        const { end, each, units } = hold;
        // A hold that has begun can grow, and what was beside it earlier is not in its way.
        const start = Math.min(Math.max(hold.start, this.#clock.now()), end - 1);
        const others = new Timeline(all.overlapping(start, end).filter((other) => other !== hold));
        if (others.roomFor(each, this.capacityOf(rootId), start, end) >= units) continue;
        if (each === null || !removedOn.get(rootId)?.some((earlier) => isWithin(hold, earlier))) return false;
      }
    }
    return true;
  }

  #show(removed: readonly Hold[], added: readonly Hold[]): void {
    const [goneFrom, newOn] = [
      groupBy(removed, (hold) => hold.rootId),
      groupBy(added, (hold) => hold.rootId),
    ];
    for (const rootId of new Set([...goneFrom.keys(), ...newOn.keys()])) {
      const timeline = this.timelineOf(rootId).with(goneFrom.get(rootId) ?? [], newOn.get(rootId) ?? []);
      if (timeline.holds.length > 0) this.#byRoot.set(rootId, timeline);
      else this.#byRoot.delete(rootId);
    }
    for (const [holderId, gone] of groupBy(removed, (hold) => hold.holderId)) {
      const rootIds = new Set(rootIdsOf(gone));
      const kept = this.heldBy(holderId).filter((hold) => !rootIds.has(hold.rootId));
      if (kept.length > 0) this.#byHolder.set(holderId, kept);
      else this.#byHolder.delete(holderId);
    }
    for (const [holderId, fresh] of groupBy(added, (hold) => hold.holderId)) {
      this.#byHolder.set(holderId, [...this.heldBy(holderId), ...fresh]);
    }
  }
}
