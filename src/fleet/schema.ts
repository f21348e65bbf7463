import type { Generated } from 'kysely';
import { type Flag, type ModuleMigrations, tablesOf } from '../platform/index.ts';

export interface HostTable {
  number: Generated<number>;
  id: string;
  name: string;
  provider_id: string;
  /** Null for a simulated host, which never dials in. */
  secret_hash: string | null;
  report: string;
  address: string;
  disabled: Flag;
  disabled_reason: string | null;
  forced_down: Flag;
  /** Rises with each change, so that memory keeps the newest of two commits. */
  revision: number;
  updated_at: number;
}

export interface JoinTokenRow {
  token_hash: string;
  host_name: string;
  expires_at: number;
  /** The secret that the token was spent on. An agent that lost the reply may ask again with the same. */
  spent_on: string | null;
}

export const sql = tablesOf<{ hosts: HostTable; join_tokens: JoinTokenRow }>();

export const fleetMigrations: ModuleMigrations = {
  module: 'fleet',
  migrations: [
    {
      number: 1,
      sql: `
        create table hosts (
          number serial primary key,
          id text not null unique,
          name text not null unique,
          provider_id text not null unique references providers (id),
          secret_hash text unique,
          report text not null,
          address text not null,
          disabled integer not null,
          disabled_reason text,
          forced_down integer not null,
          revision bigint not null,
          updated_at bigint not null
        );

        create table join_tokens (
          token_hash text primary key,
          host_name text not null,
          expires_at bigint not null,
          spent_on text
        );`,
    },
  ],
};
