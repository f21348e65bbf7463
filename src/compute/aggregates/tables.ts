import type { Generated } from 'kysely';
import { tablesOf } from '../../platform/index.ts';

export interface AggregateTable {
  /** The id that Nova's API uses. */
  number: Generated<number>;
  /** Also the aggregate's id in the Placement API. */
  uuid: string;
  name: string;
  /** JSON. The zone is one of its keys. */
  metadata: string;
  created_at: number;
  updated_at: number | null;
}

export const sql = tablesOf<{
  host_aggregates: AggregateTable;
  aggregate_hosts: { aggregate_number: number; host_id: string };
}>();

export const AGGREGATE_TABLES = `
  create table host_aggregates (
    number serial primary key,
    uuid text not null unique,
    name text not null unique,
    metadata text not null,
    created_at bigint not null,
    updated_at bigint
  );

  create table aggregate_hosts (
    aggregate_number bigint not null references host_aggregates (number),
    host_id text not null references hosts (id),
    primary key (aggregate_number, host_id)
  );
  create index aggregates_by_host on aggregate_hosts (host_id);`;
