import type { Selectable } from 'kysely';
import type { Fixtures, Flavor } from '../../compute/index.ts';
import type { Amounts } from '../../placement/index.ts';
import type { Condition } from '../machines/filter.ts';
import type { LeaseStatus, LeaseTable } from '../schema.ts';

export const RESERVATION_TYPES = ['physical:host', 'virtual:instance', 'flavor:instance'] as const;
export const BEFORE_END_ACTIONS = ['', 'default', 'snapshot'] as const;

export type ReservationType = (typeof RESERVATION_TYPES)[number];

/** What a reservation asks for, in Blazar's terms. An `amount` is both `min` and `max`. */
export interface Asked {
  readonly type: ReservationType;
  readonly min: number;
  readonly max: number;
  readonly hypervisorProperties: string;
  readonly resourceProperties: string;
  readonly beforeEnd: (typeof BEFORE_END_ACTIONS)[number];
  readonly affinity: boolean | null;
  /** Of a `virtual:instance`. */
  readonly sizes?: { readonly vcpus: number; readonly memoryMb: number; readonly diskGb: number } | undefined;
  /** Of a `flavor:instance`. */
  readonly flavorId?: string | undefined;
}

/** What that comes to in the ledger. It is settled at booking, so later changes to a flavor do not reach it. */
export interface Resolved {
  readonly asked: Asked;
  /** Null for whole machines. */
  readonly each: Amounts | null;
  /** The JSON of its `Wishes`. */
  readonly terms: string;
  /** What its instances are like. */
  readonly flavor: Flavor | undefined;
}

/** It is stored as JSON, so later releases must still read these fields. Its id is the holder of its holds. */
export interface Reservation extends Resolved {
  readonly id: string;
  fixtures: Fixtures;
  /** It lacks a machine that it was promised. */
  isMissing: boolean;
  /** A machine was replaced after its start. */
  isChanged: boolean;
  /** The servers that its lease has launched, until each is built or has failed. */
  buildingIds: string[];
  /** The nodes that failed one of those, and so are no spares for it. */
  failedIds: string[];
  launchFailures: string[];
  /** The servers that have had their `before_end` snapshot. */
  snapshotIds: string[];
}

/** The servers that a lease makes at its start, one for each machine or instance. */
export interface Launch {
  readonly image_id: string;
  readonly network_ids?: readonly string[] | undefined;
  readonly security_groups?: readonly string[] | undefined;
  readonly key_name?: string | undefined;
  readonly user_data?: string | undefined;
  readonly flavor_id?: string | undefined;
  readonly name?: string | undefined;
}

export interface StoredLaunch {
  readonly asked: Launch;
  /** A copy of the one that `flavor_id` named at booking. */
  readonly flavor: Flavor | undefined;
  /** Why it can run on no machine of a kind. */
  readonly refusals: { host?: string; node?: string };
  /** What its image needs of a machine. */
  readonly conditions: readonly Condition[];
  /** How many servers it has made, which numbers the next. */
  count: number;
}

/** A working copy. Whoever changes it has the calendar's lock, and saves it. */
export interface Lease extends Omit<Selectable<LeaseTable>, 'number' | 'troubles' | 'launch'> {
  troubles: string[];
  launch: StoredLaunch | null;
  reservations: Reservation[];
}

export function setStatus(lease: Lease, status: LeaseStatus, now: number): void {
  lease.status = status;
  lease.status_at = now;
}

/** Never before the start. */
export function warningAt({ start_at: start, end_at: end, warning_ms: warningMs }: Lease): number {
  return Math.max(start, end - warningMs);
}

/** The keeper may not have got to it yet. */
export function isOver(lease: Lease, now: number): boolean {
  const isEnding = lease.status === 'TERMINATING' || lease.status === 'TERMINATED';
  return isEnding || lease.deleted_at !== null || now >= lease.end_at;
}
