import { EventEmitter, once } from 'node:events';
import { HOUR_MS, type Reader, withDeadline } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import { degradedIds, orphanedIds, readAgenda, startedIds } from '../leases/store.ts';
import { clearBackfill } from './backfill.ts';
import { Caretaker } from './caretaker.ts';
import { type Awaiting, reviewLease } from './review.ts';

const RETRY_MS = 2000;
/** A timer does not notice when the system's clock is set. */
const LONGEST_SLEEP_MS = HOUR_MS;

type Search = (reader: Reader) => Promise<string[]>;

/**
 * Starts, mends and ends leases, and evicts preemptible servers. It sleeps until the next of those is due or something
 * that it waits for has changed, and then reads the truth again.
 */
export class Keeper {
  readonly #rs: Reservations;
  readonly #caretaker: Caretaker;
  readonly #leaseIds = new Set<string>();
  readonly #awaitingServers = new Set<string>();
  readonly #awaitingMachines = new Set<string>();
  /** By lease, when a review that failed may be tried again. */
  readonly #resting = new Map<string, number>();
  readonly #settled = new EventEmitter().setMaxListeners(0);
  readonly #stopping = new AbortController();
  #isStarted = false;
  /** The searches for leases that what has happened calls for. */
  readonly #searches = new Set<Search>();
  readonly #orphanedIds: Search = (reader) => orphanedIds(reader, this.#rs.directory);
  #hasActionEnded = false;
  #isNudged = false;
  #working: Promise<void> | undefined;
  #cancelTimer: (() => void) | undefined;

  constructor(rs: Reservations) {
    this.#rs = rs;
    this.#caretaker = new Caretaker(rs);
    const machineChanged = (id: string): void => {
      this.#caretaker.noteChange(id);
      this.#nudge();
    };
    const roomFreed = (): void => this.#search(degradedIds);
    rs.directory.events.on('projectDeleted', () => this.#search(this.#orphanedIds));
    rs.placement.holds.events.on('changed', machineChanged);
    rs.pool.events.on('readiness', machineChanged).on('changed', machineChanged).on('changed', roomFreed);
    rs.events.on('booked', () => this.#nudge()).on('roomFreed', roomFreed);
    rs.compute.bookings.events.on('actionEnded', () => {
      // A review that is under way may be about to say that it waits for this.
      if (this.#awaitingServers.size === 0 && !this.#working) return;
      this.#hasActionEnded = true;
      this.#nudge();
    });
  }

  /** It first catches up, in order, with what fell due while Berth was not running. */
  async start(): Promise<void> {
    for (const { id } of this.#rs.pool.all()) this.#caretaker.noteChange(id);
    for (const id of await this.#rs.db.read(startedIds)) this.#leaseIds.add(id);
    this.#searches.add(this.#orphanedIds).add(degradedIds);
    this.#isStarted = true;
    this.#nudge();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#working;
    this.#cancelTimer?.();
  }

  /** For a request that has advanced a lease itself. */
  note(id: string, awaiting: Awaiting): void {
    this.#note(id, awaiting);
    this.#leaseIds.add(id);
    this.#nudge();
  }

  /** Resolves once the lease waits for no server, or the time is up. */
  async untilSettled(id: string, timeoutMs: number): Promise<void> {
    if (!this.#awaitingServers.has(id)) return;
    const settled = (signal: AbortSignal): Promise<unknown> => once(this.#settled, id, { signal });
    await withDeadline(this.#rs.clock, timeoutMs, this.#stopping.signal, settled).catch(() => undefined);
  }

  #note(id: string, { servers, machines }: Awaiting): void {
    if (machines) this.#awaitingMachines.add(id);
    else this.#awaitingMachines.delete(id);
    if (servers) this.#awaitingServers.add(id);
    else if (this.#awaitingServers.delete(id)) this.#settled.emit(id);
  }

  #search(search: Search): void {
    this.#searches.add(search);
    this.#nudge();
  }

  #nudge(): void {
    this.#isNudged = true;
    if (!this.#isStarted || this.#stopping.signal.aborted) return;
    this.#working ??= this.#work();
  }

  async #work(): Promise<void> {
    const { clock, log } = this.#rs;
    // The commit that nudged may have more to tell.
    await new Promise(setImmediate);
    while (this.#isNudged && !this.#stopping.signal.aborted) {
      this.#isNudged = false;
      this.#cancelTimer?.();
      const nextAt = await this.#round().catch((error) => {
        log.warn({ err: error }, 'Cannot look after the leases, and will try again');
        return clock.now() + RETRY_MS;
      });
      const delayMs = Math.max(0, Math.min(nextAt - clock.now(), LONGEST_SLEEP_MS));
      this.#cancelTimer = clock.after(delayMs, () => this.#nudge());
      // On SQLite a round that only reads would otherwise never let a request in.
      await new Promise(setImmediate);
    }
    this.#working = undefined;
  }

  /** Gives when the next is due. What it has taken up and not finished stays noted. */
  async #round(): Promise<number> {
    const rs = this.#rs;
    const agenda = await rs.db.read((reader) => readAgenda(reader, rs.clock.now()));
    await this.#reviewAll(agenda.dueIds);
    await this.#takeUpChanges();
    const leaseIds = [...this.#leaseIds];
    this.#leaseIds.clear();
    await this.#reviewAll(leaseIds);
    const nextEviction = await clearBackfill(rs);

    const { dueIds, nextAt } = await rs.db.read((reader) => readAgenda(reader, rs.clock.now()));
    if (dueIds.some((id) => !this.#resting.has(id))) return rs.clock.now();
    return Math.min(
      nextAt ?? Number.POSITIVE_INFINITY,
      nextEviction,
      this.#caretaker.nextAt,
      ...this.#resting.values(),
    );
  }

  /** Turns what has happened into the leases to look at. */
  async #takeUpChanges(): Promise<void> {
    const rs = this.#rs;
    const add = (ids: Iterable<string>): void => {
      for (const id of ids) this.#leaseIds.add(id);
    };
    add(this.#resting.keys());
    if (this.#hasActionEnded) add(this.#awaitingServers);
    this.#hasActionEnded = false;

    const atRisk = await this.#caretaker.look();
    if (atRisk) add([...this.#awaitingMachines, ...atRisk]);
    for (const search of [...this.#searches]) {
      this.#searches.delete(search);
      try {
        add(await rs.db.read(search));
      } catch (error) {
        this.#searches.add(search);
        throw error;
      }
    }
  }

  /** One that fails holds up no other. */
  async #reviewAll(ids: readonly string[]): Promise<void> {
    const { clock, log } = this.#rs;
    for (const id of ids) {
      if (this.#stopping.signal.aborted) return;
      if (clock.now() < (this.#resting.get(id) ?? 0)) continue;
      try {
        this.#note(id, await reviewLease(this.#rs, id));
        this.#resting.delete(id);
      } catch (error) {
        log.error({ err: error, lease: id }, 'Cannot advance a lease, and will try again');
        this.#resting.set(id, clock.now() + RETRY_MS);
      }
    }
  }
}
