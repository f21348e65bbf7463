import type { EventEmitter } from 'node:events';
import type { Baremetal } from '../baremetal/index.ts';
import type { Compute } from '../compute/index.ts';
import type { Fleet } from '../fleet/index.ts';
import type { Identity } from '../identity/index.ts';
import { lockCalendar, type Placement, StaleHolds } from '../placement/index.ts';
import { HOUR_MS, type Platform, type Transaction } from '../platform/index.ts';
import type { Pool } from './machines/pool.ts';
import type { NoticeSettings, Notices } from './notices/index.ts';

const MOST_ATTEMPTS = 3;

export const USUAL_WARNING_MS = HOUR_MS;

/** Nothing stands for no limit. */
export interface Limits {
  readonly maxLengthMs?: number | undefined;
  readonly maxLeadMs?: number | undefined;
  readonly maxMachines?: number | undefined;
}

export interface ReservationSettings {
  /** Held after each lease, for its teardown and cleaning. The default is none. */
  readonly cleaningMs?: number | undefined;
  /** How much sooner than that preemptible servers are removed. */
  readonly backfillMarginMs?: number | undefined;
  /** How long before its end a lease has its `before_end` event, unless it says itself. */
  readonly warningMs?: number | undefined;
  /** What a `before_end` of `default` does. */
  readonly beforeEnd?: 'none' | 'snapshot' | undefined;
  readonly limits?: Limits | undefined;
  readonly notices?: NoticeSettings | undefined;
}

/** What the keeper is told, after a commit. */
export interface ReservationEvents {
  /** A lease has been made, and may be due before the keeper would wake. */
  booked: [];
  /** Room has come free, which a lease that lacks machines may take. */
  roomFreed: [];
}

/** What leases need to know of users and projects. */
export type Directory = Pick<Identity, 'projectExists' | 'isMember' | 'emailOf' | 'events'>;

/** What every part of the module is given. */
export interface Reservations extends Platform {
  readonly settings: ReservationSettings;
  readonly placement: Placement;
  readonly fleet: Fleet;
  readonly baremetal: Baremetal;
  readonly compute: Compute;
  readonly directory: Directory;
  /** Without the compute API, nobody could see or delete a server that a lease launched. */
  readonly servesCompute: boolean;
  readonly pool: Pool;
  readonly notices: Notices;
  readonly events: EventEmitter<ReservationEvents>;
}

/** Takes the calendar alone. What a lease's work goes on to lock depends on what it finds. */
export async function takeCalendar({ placement }: Reservations, tx: Transaction): Promise<void> {
  tx.relaxLockOrder();
  await lockCalendar(tx, 'exclusive');
  await placement.holds.refresh(tx);
}

/** Every change to leases, holds and reservable machines is made here, one at a time. */
export async function writeCalendar<Result>(
  rs: Reservations,
  body: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await rs.db.write(async (tx) => {
        await takeCalendar(rs, tx);
        return body(tx);
      });
    } catch (error) {
      if (!(error instanceof StaleHolds) || attempt === MOST_ATTEMPTS) throw error;
    }
  }
}
