import type { Generated } from 'kysely';
import { type Flag, type ModuleMigrations, tablesOf } from '../platform/index.ts';
import { NETWORKING_TABLES, type NetworkingTables } from './networking/schema.ts';
import type { NodeRow } from './nodes/node.ts';
import { RAMDISK_TABLES, type RamdiskSessionTable } from './ramdisk/session-schema.ts';

interface Stamped {
  /** Orders a list by age. */
  number: Generated<number>;
  id: string;
  /** JSON. */
  extra: string;
  created_at: number;
  updated_at: number | null;
}

/** A NIC. */
export interface NodePortTable extends Stamped {
  node_id: string;
  group_id: string | null;
  /** In lower case, with colons. */
  address: string;
  pxe_enabled: Flag;
  physical_network: string | null;
  /** JSON. `switch_info` names a switch of the plan, and `port_id` its port. */
  local_link_connection: string;
  /** The network's port that this NIC carries. */
  vif_id: string | null;
}

export interface PortGroupTable extends Stamped {
  node_id: string;
  name: string | null;
  address: string | null;
  mode: string;
  /** JSON. */
  properties: string;
  standalone_ports_supported: Flag;
  vif_id: string | null;
}

export interface NodeAllocationTable extends Stamped {
  name: string | null;
  node_id: string | null;
  state: 'allocating' | 'active' | 'error';
  last_error: string | null;
  resource_class: string | null;
  /** JSON, as is the next. */
  traits: string;
  candidate_nodes: string;
  owner: string | null;
}

export interface BaremetalTables extends NetworkingTables {
  nodes: NodeRow & { number: Generated<number> };
  node_ports: NodePortTable;
  node_port_groups: PortGroupTable;
  node_allocations: NodeAllocationTable;
  chassis: Stamped & { description: string | null };
  ramdisk_sessions: RamdiskSessionTable;
  /** `steps` is JSON of `OrderedStep[]`. */
  deploy_templates: Stamped & { name: string; steps: string };
}

export const sql = tablesOf<BaremetalTables>();

const STAMPED = `
  number serial primary key,
  id text not null unique,
  extra text not null,
  created_at bigint not null,
  updated_at bigint`;

const TABLES = `
  create table chassis (${STAMPED}, description text);

  create table nodes (
    ${STAMPED},
    name text unique,
    description text,
    chassis_id text references chassis (id),
    driver text not null,
    interfaces text not null,
    driver_info text not null,
    secrets text,
    properties text not null,
    resource_class text,
    traits text not null,
    conductor_group text not null,
    owner text,
    lessee text,
    instance_uuid text unique,
    instance_info text not null,
    server_id text,
    allocation_id text,
    deployment text,
    power_state text,
    target_power_state text,
    power_epoch bigint not null,
    provision_state text not null,
    target_provision_state text,
    provision_updated_at bigint,
    step text,
    last_error text,
    maintenance integer not null,
    maintenance_reason text,
    fault text,
    protected integer not null,
    protected_reason text,
    retired integer not null,
    retired_reason text,
    automated_clean integer,
    console_enabled integer not null,
    target_raid_config text not null,
    inspection_started_at bigint,
    inspection_finished_at bigint
  );

  create table node_port_groups (
    ${STAMPED},
    node_id text not null references nodes (id) on delete cascade,
    name text unique,
    address text unique,
    mode text not null,
    properties text not null,
    standalone_ports_supported integer not null,
    vif_id text unique
  );
  create index node_port_groups_by_node on node_port_groups (node_id);

  create table node_ports (
    ${STAMPED},
    node_id text not null references nodes (id) on delete cascade,
    group_id text references node_port_groups (id) on delete cascade,
    address text not null unique,
    pxe_enabled integer not null,
    physical_network text,
    local_link_connection text not null,
    vif_id text unique
  );
  create index node_ports_by_node on node_ports (node_id);

  create table node_allocations (
    ${STAMPED},
    name text unique,
    node_id text unique references nodes (id) on delete cascade,
    state text not null,
    last_error text,
    resource_class text,
    traits text not null,
    candidate_nodes text not null,
    owner text
  );

  create table deploy_templates (${STAMPED}, name text not null unique, steps text not null)`;

export const baremetalMigrations: ModuleMigrations = {
  module: 'baremetal',
  migrations: [{ number: 1, sql: [TABLES, RAMDISK_TABLES, NETWORKING_TABLES].join(';') }],
};
