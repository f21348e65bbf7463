import type { Hold } from '../../placement/index.ts';
import { MINUTE_MS } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import type { Lease, Reservation } from '../leases/lease.ts';
import { Plan } from '../planning/plan.ts';
import { groundOf } from '../planning/site.ts';

/** How long a lease waits for a machine that is still being cleared, before it runs on the others. */
export const PATIENCE_MS = 10 * MINUTE_MS;

const MOST_TROUBLES_TOLD = 20;

function troubleWith(plan: Plan, lease: Lease, { terms }: Reservation, hold: Hold): string | undefined {
  const { name, fault } = plan.ground.machineOf(hold.rootId) ?? {};
  if (hold.granted > 0 && fault) return `${name} ${fault}.`;
  if (hold.granted === hold.units) return undefined;
  if (fault) return `${name} ${fault}, and there is no spare.`;
  if (!plan.isSound(hold, terms)) return `${name} no longer matches or has room, and there is no spare.`;
  return lease.status === 'ACTIVE' ? `${name} is still being cleared, and there is no spare.` : undefined;
}

/** The one place that says whether a lease is degraded, and why. */
export function assess(rs: Reservations, lease: Lease): void {
  const plan = new Plan(groundOf(rs));
  const troubles: string[] = [];
  for (const reservation of lease.reservations) {
    const holds = rs.placement.holds.heldBy(reservation.id);
    const own = holds.flatMap((hold) => troubleWith(plan, lease, reservation, hold) ?? []).sort();
    reservation.isMissing = own.length + reservation.launchFailures.length > 0;
    troubles.push(...own, ...reservation.launchFailures);
  }
  const told = [...new Set(troubles)];
  const more = told.splice(MOST_TROUBLES_TOLD).length;
  lease.troubles = more > 0 ? [...told, `And ${more} more.`] : told;
}
