import type { Generated } from 'kysely';
import { type Flag, type ModuleMigrations, tablesOf } from '../platform/index.ts';

export interface MachineTable {
  /** Its id in Blazar's API. */
  number: Generated<number>;
  /** The root of its tree in the ledger. For a node, that is the node's id. */
  id: string;
  kind: 'host' | 'node';
  /** The provider below a host that has the inventories of its instance reservations. */
  slots_id: string | null;
  /** JSON: what the operator has set, beside what the machine says of itself. */
  properties: string;
  created_at: number;
  updated_at: number | null;
}

export interface PropertyRow {
  id: string;
  name: string;
  is_private: Flag;
  created_at: number;
  updated_at: number;
}

export const LEASE_STATUSES = ['PENDING', 'STARTING', 'ACTIVE', 'TERMINATING', 'TERMINATED'] as const;

export type LeaseStatus = (typeof LEASE_STATUSES)[number];

export interface LeaseTable {
  number: Generated<number>;
  id: string;
  name: string;
  project_id: string;
  user_id: string;
  status: LeaseStatus;
  start_at: number;
  end_at: number;
  /** How long before its end the `before_end` event is due. */
  warning_ms: number;
  is_warned: Flag;
  /** When its status last changed. */
  status_at: number;
  /** When it must next be looked at, whatever else happens. Null once it is over. */
  wake_at: number | null;
  /** JSON: why it is degraded. */
  troubles: string;
  /** JSON. */
  launch: string | null;
  /** How many machines it holds. An instance counts as the largest part of its host that it takes. */
  machines: number;
  request_key: string | null;
  request_hash: string | null;
  created_at: number;
  updated_at: number | null;
  /** The row stays, for the usage report and its idempotency key. */
  deleted_at: number | null;
}

/** One machine's time with one reservation. */
export interface UsageTable {
  number: Generated<number>;
  lease_id: string;
  reservation_id: string;
  machine_id: string;
  /** Null for the whole machine. */
  instances: number | null;
  machines: number;
  start_at: number;
  end_at: number | null;
}

/** Null takes the site's limit, and -1 lifts it. */
export interface LimitRow {
  project_id: string;
  max_length_ms: number | null;
  max_lead_ms: number | null;
  max_machines: number | null;
}

export interface WindowRow {
  id: string;
  reason: string;
  start_at: number;
  end_at: number;
  created_at: number;
}

export const sql = tablesOf<{
  reservable_machines: MachineTable;
  machine_properties: PropertyRow;
  leases: LeaseTable;
  /** `state` is the JSON of a `Reservation`. */
  lease_reservations: { id: string; lease_id: string; position: number; state: string };
  lease_usage: UsageTable;
  lease_limits: LimitRow;
  maintenance_windows: WindowRow;
}>();

const TABLES = `
  create table reservable_machines (
    number serial primary key,
    id text not null unique references providers (id),
    kind text not null,
    slots_id text,
    properties text not null,
    created_at bigint not null,
    updated_at bigint
  );

  create table machine_properties (
    id text not null,
    name text primary key,
    is_private integer not null,
    created_at bigint not null,
    updated_at bigint not null
  );

  create table leases (
    number serial primary key,
    id text not null unique,
    name text not null,
    project_id text not null,
    user_id text not null,
    status text not null,
    start_at bigint not null,
    end_at bigint not null,
    warning_ms bigint not null,
    is_warned integer not null,
    status_at bigint not null,
    wake_at bigint,
    troubles text not null,
    launch text,
    machines double precision not null,
    request_key text,
    request_hash text,
    created_at bigint not null,
    updated_at bigint,
    deleted_at bigint
  );
  create index leases_by_project on leases (project_id, end_at);
  create index leases_by_wake on leases (wake_at) where wake_at is not null;
  create index leases_in_trouble on leases (start_at) where troubles <> '[]' and wake_at is not null;
  create unique index leases_by_request on leases (project_id, request_key) where request_key is not null;

  create table lease_reservations (
    id text primary key,
    lease_id text not null references leases (id),
    position integer not null,
    state text not null
  );
  create index reservations_by_lease on lease_reservations (lease_id);

  create table lease_usage (
    number serial primary key,
    lease_id text not null references leases (id),
    reservation_id text not null,
    machine_id text not null,
    instances integer,
    machines double precision not null,
    start_at bigint not null,
    end_at bigint
  );
  create index usage_by_lease on lease_usage (lease_id);
  create index usage_by_end on lease_usage (end_at);

  create table lease_limits (
    project_id text primary key,
    max_length_ms bigint,
    max_lead_ms bigint,
    max_machines bigint
  );

  create table maintenance_windows (
    id text primary key,
    reason text not null,
    start_at bigint not null,
    end_at bigint not null,
    created_at bigint not null
  );`;

export const reservationMigrations: ModuleMigrations = {
  module: 'reservation',
  migrations: [{ number: 1, sql: TABLES }],
};
