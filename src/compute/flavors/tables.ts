import type { Generated } from 'kysely';
import { type Flag, tablesOf } from '../../platform/index.ts';

export const FLAVOR_TABLES = `
  create table flavors (
    position serial primary key,
    id text not null unique,
    name text not null unique,
    description text,
    vcpus bigint not null,
    memory_mb bigint not null,
    root_disk_gb bigint not null,
    ephemeral_disk_gb bigint not null,
    swap_mb bigint not null,
    rxtx_factor double precision not null,
    is_public integer not null,
    extra_specs text not null,
    updated_at bigint
  );

  create table flavor_access (
    flavor_id text not null references flavors (id) on delete cascade,
    project_id text not null,
    primary key (flavor_id, project_id)
  );`;

export interface FlavorTables {
  flavors: {
    /** Rises in the order of creation. */
    position: Generated<number>;
    id: string;
    name: string;
    description: string | null;
    vcpus: number;
    memory_mb: number;
    root_disk_gb: number;
    ephemeral_disk_gb: number;
    swap_mb: number;
    rxtx_factor: number;
    is_public: Flag;
    extra_specs: string;
    updated_at: number | null;
  };
  flavor_access: { flavor_id: string; project_id: string };
}

export const sql = tablesOf<FlavorTables>();
