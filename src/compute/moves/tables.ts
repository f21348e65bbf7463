import type { Generated } from 'kysely';
import { tablesOf } from '../../platform/index.ts';

export type MoveKind = 'resize' | 'migration' | 'live-migration' | 'evacuation';

export type MoveStatus =
  | 'accepted'
  | 'migrating'
  | 'post-migrating'
  | 'finished'
  | 'confirming'
  | 'confirmed'
  | 'reverting'
  | 'reverted'
  | 'running'
  | 'completed'
  | 'cancelled'
  | 'done'
  | 'error';

export interface MigrationTable {
  number: Generated<number>;
  /** Also the consumer that holds the server's allocation on the source. */
  id: string;
  server_id: string;
  kind: MoveKind;
  status: MoveStatus;
  /** Who asked for it. */
  user_id: string;
  project_id: string | null;
  /** Names, which outlive the hosts. There is no destination if none was found. */
  source_name: string;
  destination_name: string | null;
  destination_address: string | null;
  /** Ids, while the host may have a copy of the guest. The move is open until the source's is null. */
  source_id: string | null;
  destination_id: string | null;
  old_flavor: string;
  new_flavor: string;
  /** JSON: the server's whole claim on the destination. */
  claim: string;
  /** The server's power when the move began. */
  old_power_state: number;
  created_at: number;
  updated_at: number;
}

export const sql = tablesOf<{ server_migrations: MigrationTable }>();

export const MIGRATION_TABLES = `
  create table server_migrations (
    number serial primary key,
    id text not null unique,
    server_id text not null references servers (id),
    kind text not null,
    status text not null,
    user_id text not null,
    project_id text,
    source_name text not null,
    destination_name text,
    destination_address text,
    source_id text references hosts (id),
    destination_id text references hosts (id),
    old_flavor text not null,
    new_flavor text not null,
    claim text not null,
    old_power_state integer not null,
    created_at bigint not null,
    updated_at bigint not null
  );
  create index migrations_by_server on server_migrations (server_id, number);
  create unique index one_open_migration on server_migrations (server_id) where source_id is not null;`;
