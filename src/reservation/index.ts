import { EventEmitter } from 'node:events';
import { USUAL_BACKFILL_LEAD_MS } from '../placement/index.ts';
import type { Api, Route } from '../platform/index.ts';
import { calendarRoute } from './calendar/calendar.ts';
import { maintenanceRoutes } from './calendar/maintenance.ts';
import { slotRoute } from './calendar/slots.ts';
import type { ReservationSettings, Reservations } from './context.ts';
import { fairUseRoutes } from './fair-use/routes.ts';
import { leaseDetailRoute, leaseRoutes } from './leases/routes.ts';
import { Pool } from './machines/pool.ts';
import { hostRoutes } from './machines/routes.ts';
import { followMachines, loadPool, watchHosts } from './machines/watch.ts';
import { Notices } from './notices/index.ts';
import { Keeper } from './running/keeper.ts';
import { guardUse } from './running/use.ts';
import { reservationApi } from './wire.ts';

export type { ReservationSettings } from './context.ts';
export { countLeases } from './leases/census.ts';
export type { NoticeSettings } from './notices/index.ts';
export { OLD_LEASES } from './old-records.ts';
export { reservationMigrations } from './schema.ts';

export interface ReservationModule {
  readonly api: Api;
  /** Berth's own routes, with their whole paths. */
  readonly routes: readonly Route[];
  /** Call it once operations run. */
  start(): Promise<void>;
  stop(): Promise<void>;
}

/** A preemptible server's machine has to be cleaned too. */
export function backfillLeadOf({
  cleaningMs = 0,
  backfillMarginMs = USUAL_BACKFILL_LEAD_MS,
}: ReservationSettings): number {
  return cleaningMs + backfillMarginMs;
}

export async function openReservations(
  parts: Omit<Reservations, 'pool' | 'notices' | 'events'>,
): Promise<ReservationModule> {
  const notices = new Notices(parts, parts.settings.notices ?? {}, parts.directory.emailOf);
  const rs: Reservations = { ...parts, pool: new Pool(), notices, events: new EventEmitter() };
  await loadPool(rs);
  followMachines(rs);
  guardUse(rs);
  const keeper = new Keeper(rs);
  let stopWatching: (() => void) | undefined;
  return {
    api: reservationApi([...leaseRoutes(rs, keeper), ...hostRoutes(rs)]),
    routes: [
      leaseDetailRoute(rs),
      slotRoute(rs),
      calendarRoute(rs),
      ...maintenanceRoutes(rs),
      ...fairUseRoutes(rs),
    ],
    async start() {
      stopWatching = watchHosts(rs);
      await keeper.start();
    },
    async stop() {
      stopWatching?.();
      await keeper.stop();
    },
  };
}
