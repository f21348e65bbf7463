import { retryTeardown } from '../../baremetal/index.ts';
import type { Hold } from '../../placement/index.ts';
import { HOUR_MS, MINUTE_MS } from '../../platform/index.ts';
import { type Reservations, writeCalendar } from '../context.ts';
import { bookersOf } from '../leases/store.ts';
import { FAILED_TEARDOWN } from '../machines/machine.ts';
import { Plan } from '../planning/plan.ts';
import { groundOf, isIdle } from '../planning/site.ts';
import { hasStaleSlots, syncSlots } from './slots.ts';

const FIRST_PAUSE_MS = MINUTE_MS;
const LONGEST_PAUSE_MS = HOUR_MS;

/** The keeper's work on machines: it clears what leases have left, and finds the leases that a change puts at risk. */
export class Caretaker {
  readonly #rs: Reservations;
  readonly #changedIds = new Set<string>();
  /** By machine, when a cleaning or a window runs out, or a teardown is to be tried again. */
  readonly #dueAt = new Map<string, number>();
  readonly #teardowns = new Map<string, { readonly at: number; readonly pauseMs: number }>();
  /** The machines whose next change may be the end of a lease's trouble. */
  readonly #unsoundIds = new Set<string>();

  constructor(rs: Reservations) {
    this.#rs = rs;
  }

  get nextAt(): number {
    let soonest = Number.POSITIVE_INFINITY;
    for (const at of this.#dueAt.values()) soonest = Math.min(soonest, at);
    return soonest;
  }

  noteChange(id: string): void {
    this.#changedIds.add(id);
  }

  /** Gives the ids of the leases at risk, soonest first, or nothing if no machine has changed or is due. */
  async look(): Promise<string[] | undefined> {
    const now = this.#rs.clock.now();
    for (const [id, at] of this.#dueAt) {
      if (at <= now) this.#changedIds.add(id);
    }
    const ids = [...this.#changedIds];
    if (ids.length === 0) return undefined;
    this.#changedIds.clear();
    try {
      await this.#tidy(ids);
      for (const id of ids) await this.#followTeardown(id);
      for (const id of ids) this.#schedule(id);
      return await this.#leasesAtRisk(ids);
    } catch (error) {
      for (const id of ids) this.#changedIds.add(id);
      throw error;
    }
  }

  /** Cleaning that is confirmed gives its time back early. What has merely run out says nothing more. */
  #spentOn(id: string): Hold[] {
    const rs = this.#rs;
    const machine = rs.pool.byId(id);
    const now = rs.clock.now();
    return rs.placement.holds.timelineOf(id).holds.filter(({ kind, end }) => {
      if (kind === 'lease' || !machine) return false;
      return end <= now || (kind === 'cleaning' && isIdle(rs, machine));
    });
  }

  /** If memory shows nothing to do, it costs no transaction. */
  async #tidy(ids: readonly string[]): Promise<void> {
    const rs = this.#rs;
    const untidy = ids.filter((id) => this.#spentOn(id).length > 0 || hasStaleSlots(rs, id));
    if (untidy.length === 0) return;
    await writeCalendar(rs, async (tx) => {
      const spent = untidy.flatMap((id) => this.#spentOn(id));
      await rs.placement.holds.replace(tx, spent, []);
      if (spent.length > 0) tx.afterCommit(() => rs.events.emit('roomFreed'));
      for (const id of untidy) {
        if (hasStaleSlots(rs, id)) await syncSlots(rs, tx, id);
      }
    });
  }

  /** A node that no lease has any more must not be left running its last tenant's system. */
  async #followTeardown(id: string): Promise<void> {
    const rs = this.#rs;
    const isAbandoned = (): boolean =>
      rs.pool.byId(id)?.fault === FAILED_TEARDOWN && rs.placement.holds.granteeOf(id) === undefined;
    if (!isAbandoned()) {
      this.#teardowns.delete(id);
      return;
    }
    const last = this.#teardowns.get(id);
    if (last && rs.clock.now() < last.at) return;
    const pauseMs = last ? Math.min(2 * last.pauseMs, LONGEST_PAUSE_MS) : FIRST_PAUSE_MS;
    this.#teardowns.set(id, { at: rs.clock.now() + pauseMs, pauseMs });
    if (!last) return;
    await writeCalendar(rs, async (tx) => {
      const node = await rs.baremetal.nodes.lock(tx, id);
      if (node && isAbandoned()) await retryTeardown(rs.baremetal, tx, node);
    });
  }

  #schedule(id: string): void {
    const passing = this.#rs.placement.holds.timelineOf(id).holds.filter(({ kind }) => kind !== 'lease');
    const at = Math.min(
      this.#teardowns.get(id)?.at ?? Number.POSITIVE_INFINITY,
      ...passing.map(({ end }) => end),
    );
    if (Number.isFinite(at)) this.#dueAt.set(id, at);
    else this.#dueAt.delete(id);
  }

  async #leasesAtRisk(ids: readonly string[]): Promise<string[]> {
    const rs = this.#rs;
    if (ids.filter((id) => this.#unsoundIds.delete(id)).length > 0) rs.events.emit('roomFreed');
    const plan = new Plan(groundOf(rs));
    const holds = ids.flatMap((id) => rs.placement.holds.timelineOf(id).holds);
    const unsound = holds.filter((hold) => hold.kind === 'lease' && !plan.isSound(hold));
    if (unsound.length === 0) return [];
    for (const { rootId } of unsound) this.#unsoundIds.add(rootId);
    const holderIds = unsound.map((hold) => hold.holderId);
    const bookers = [...(await rs.db.read((reader) => bookersOf(reader, holderIds))).values()];
    return bookers.sort((a, b) => a.start - b.start).map(({ leaseId }) => leaseId);
  }
}
