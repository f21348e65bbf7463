import type { Generated } from 'kysely';
import { type Flag, type ModuleMigrations, tablesOf } from '../platform/index.ts';
import { AGGREGATE_TABLES } from './aggregates/tables.ts';
import { DEVICE_TABLES } from './devices/tables.ts';
import { FLAVOR_TABLES } from './flavors/index.ts';
import { KEY_PAIR_TABLES } from './key-pairs/index.ts';
import { MIGRATION_TABLES } from './moves/tables.ts';
import { QUOTA_TABLES } from './quotas/index.ts';
import { USER_QUOTA_TABLES } from './quotas/tables.ts';
import { SERVER_GROUP_TABLES } from './server-groups/tables.ts';
import type { PowerState, TaskState, VmState } from './servers/states.ts';

export interface ServerTable {
  number: Generated<number>;
  id: string;
  project_id: string;
  user_id: string;
  name: string;
  description: string | null;
  hostname: string;
  reservation_id: string;
  launch_index: number;
  flavor_id: string;
  /** A copy, as JSON, because the flavor may change or go. Likewise the image and the key. */
  flavor: string;
  image_id: string;
  image: string;
  key_name: string | null;
  public_key: string | null;
  metadata: string;
  user_data: string | null;
  config_drive: Flag;
  access_ip_v4: string;
  access_ip_v6: string;
  host_id: string | null;
  /** A bare-metal server has this in place of a host. */
  node_id: string | null;
  /** JSON of what it would take to build it on another node, until it is built. */
  node_build: string | null;
  vm_state: VmState;
  task_state: TaskState | null;
  power_state: PowerState;
  /** Rises with each thing asked of the host, which refuses older ones. */
  epoch: number;
  fault: string | null;
  launched_at: number | null;
  deleted_at: number | null;
  /** The zone that the server must stay in. */
  pinned_zone: string | null;
  /** JSON. */
  hints: string | null;
  group_id: string | null;
  /** Its reservation's id, or `preemptible`. Null for a server on demand. */
  tenure: string | null;
  auto_disk_config: Generated<Flag>;
  locked_by: 'owner' | 'admin' | null;
  locked_reason: string | null;
  /** The image that holds the shelved server, or that its task is making or fetching. */
  other_image_id: string | null;
  created_at: number;
  updated_at: number;
}

export interface ActionTable {
  number: Generated<number>;
  server_id: string;
  request_id: string;
  action: string;
  user_id: string;
  project_id: string | null;
  host_name: string | null;
  /** May name hosts and their files, so only an admin sees it. */
  failure: string | null;
  /** The failure as the server's owner may see it. */
  summary: string | null;
  created_at: number;
  finished_at: number | null;
}

/** A guest that its host has not yet confirmed gone. It is the consumer of that guest's allocation. */
export interface TeardownRow {
  id: string;
  host_id: string;
  server_id: string;
  epoch: Generated<number>;
}

export interface ComputeTables {
  servers: ServerTable;
  server_tags: { server_id: string; tag: string };
  server_actions: ActionTable;
  teardowns: TeardownRow;
  /** The teardowns of deleted hosts, in case such a machine joins again. */
  abandoned_guests: { server_id: string; epoch: number };
}

export const sql = tablesOf<ComputeTables>();

const SERVER_TABLES = `
  create table servers (
    number serial primary key,
    id text not null unique,
    project_id text not null,
    user_id text not null,
    name text not null,
    description text,
    hostname text not null,
    reservation_id text not null,
    launch_index integer not null,
    flavor_id text not null,
    flavor text not null,
    image_id text not null,
    image text not null,
    key_name text,
    public_key text,
    metadata text not null,
    user_data text,
    config_drive integer not null,
    access_ip_v4 text not null,
    access_ip_v6 text not null,
    host_id text references hosts (id),
    vm_state text not null,
    task_state text,
    power_state integer not null,
    epoch bigint not null,
    fault text,
    launched_at bigint,
    deleted_at bigint,
    created_at bigint not null,
    updated_at bigint not null
  );
  create index servers_by_age on servers (created_at, number) where deleted_at is null;
  create index servers_by_project on servers (project_id, created_at, number) where deleted_at is null;
  create index servers_by_host on servers (host_id);

  create table server_tags (
    server_id text not null references servers (id),
    tag text not null,
    primary key (server_id, tag)
  );

  create table server_actions (
    number serial primary key,
    server_id text not null references servers (id),
    request_id text not null,
    action text not null,
    user_id text not null,
    project_id text,
    host_name text,
    failure text,
    created_at bigint not null,
    finished_at bigint
  );
  create index server_actions_by_server on server_actions (server_id, number);

  create table teardowns (
    id text primary key,
    host_id text not null references hosts (id),
    server_id text not null
  );
  create index teardowns_by_host on teardowns (host_id);`;

const SERVER_ADDITIONS = `
  alter table servers add column pinned_zone text;
  alter table servers add column hints text;
  alter table servers add column group_id text;
  alter table servers add column auto_disk_config integer not null default 0;
  alter table servers add column locked_by text;
  alter table servers add column locked_reason text;
  alter table servers add column other_image_id text;
  create index servers_by_group on servers (group_id) where group_id is not null;
  alter table server_actions add column summary text;
  alter table teardowns add column epoch bigint not null default 0;
  create index teardowns_by_server on teardowns (server_id);`;

const NODE_COLUMNS = `
  alter table servers add column node_id text references nodes (id);
  alter table servers add column node_build text;
  create index servers_by_node on servers (node_id) where node_id is not null;`;

const TENURE_COLUMN = `
  alter table servers add column tenure text;
  create index servers_by_tenure on servers (tenure) where tenure is not null and deleted_at is null;`;

/** With the state first, SQLite would use it for a page of active servers, and sort them all. */
const STATE_INDEX = `
  create index servers_by_state on servers (task_state, vm_state, deleted_at) where deleted_at is null;`;

const INACTIVE_INDEXES = `
  create index inactive_servers on servers (vm_state, created_at, number)
    where deleted_at is null and vm_state != 'active';
  create index inactive_servers_by_project on servers (project_id, vm_state, created_at, number)
    where deleted_at is null and vm_state != 'active';`;

const FIRST_TABLES = [FLAVOR_TABLES, KEY_PAIR_TABLES, QUOTA_TABLES, SERVER_TABLES];
const LATER_TABLES = [
  SERVER_ADDITIONS,
  MIGRATION_TABLES,
  AGGREGATE_TABLES,
  SERVER_GROUP_TABLES,
  USER_QUOTA_TABLES,
  DEVICE_TABLES,
];

export const computeMigrations: ModuleMigrations = {
  module: 'compute',
  migrations: [
    { number: 1, sql: FIRST_TABLES.join(';') },
    { number: 2, sql: LATER_TABLES.join(';') },
    { number: 3, sql: 'create table abandoned_guests (server_id text primary key, epoch bigint not null)' },
    { number: 4, sql: NODE_COLUMNS },
    { number: 5, sql: TENURE_COLUMN },
    { number: 6, sql: STATE_INDEX },
    { number: 7, sql: INACTIVE_INDEXES },
  ],
};
