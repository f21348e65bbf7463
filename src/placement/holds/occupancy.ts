import { type Amounts, type Hold, PREEMPTIBLE } from './hold.ts';
import type { TenureUsage } from './store.ts';
import { peakOf } from './timeline.ts';

/** How far ahead a preemptible consumer looks for holds, if nothing else is set. */
export const USUAL_BACKFILL_LEAD_MS = 5 * 60_000;

/** One reservable tree as it is now: the holds that have begun or are about to, and who is on it. */
export class Occupancy {
  readonly #holds: readonly Hold[];
  readonly #usable: Amounts;
  /** What is used outside any hold: by preemptible consumers, and by those whose holds have ended. */
  readonly #strays: readonly TenureUsage[];

  constructor(holds: readonly Hold[], usable: Amounts, usage: readonly TenureUsage[]) {
    this.#holds = holds;
    this.#usable = usable;
    this.#strays = usage.filter(({ tenure }) => tenure === null || !this.isGrantedTo(tenure));
  }

  isGrantedTo(holderId: string): boolean {
    return this.#holds.some((hold) => hold.holderId === holderId && hold.granted > 0);
  }

  /** Whether one more preemptible consumer, of these amounts, would leave the holds all that is theirs. */
  takesBackfill(amounts: Amounts): boolean {
    return this.#leavesRoom(this.#strays, amounts);
  }

  /** Whether preemptible consumers would still be in the holds' way once these allocations had gone. */
  mustEvict(leaving: readonly Pick<TenureUsage, 'resourceClass' | 'amount'>[]): boolean {
    const backfill = this.#strays.filter(({ tenure }) => tenure === PREEMPTIBLE);
    const less: Record<string, number> = {};
    for (const { resourceClass, amount } of leaving)
      less[resourceClass] = (less[resourceClass] ?? 0) - amount;
    return !this.#leavesRoom(backfill, less);
  }

  #leavesRoom(strays: readonly TenureUsage[], more: Amounts): boolean {
    const outside: Record<string, number> = { ...more };
    for (const { resourceClass, amount } of strays) {
      outside[resourceClass] = (outside[resourceClass] ?? 0) + amount;
    }
    const taken = Object.entries(outside).filter(([, amount]) => amount > 0);
    if (this.#holds.some((hold) => hold.each === null)) return taken.length === 0;
    return taken.every(([resourceClass, amount]) => {
      const held = peakOf(this.#holds, resourceClass);
      return held === 0 || held + amount <= (this.#usable[resourceClass] ?? 0);
    });
  }

  /** Whether a hold that has begun could have all of its units at once. A dirty device keeps it waiting too. */
  canGrant(hold: Hold): boolean {
    const granted = this.#holds.filter((other) => other.granted > 0 && other.holderId !== hold.holderId);
    if (hold.each === null) return granted.length === 0 && this.#strays.length === 0;
    if (granted.some((other) => other.each === null)) return false;
    return Object.entries(hold.each).every(([resourceClass, amount]) => {
      let needed = amount * hold.units;
      for (const other of granted) needed += (other.each?.[resourceClass] ?? 0) * other.granted;
      for (const stray of this.#strays) needed += stray.resourceClass === resourceClass ? stray.amount : 0;
      return needed <= (this.#usable[resourceClass] ?? 0);
    });
  }
}
