import { type Flag, type ModuleMigrations, tablesOf } from '../platform/index.ts';

/** The columns that networks, subnets and ports share. */
export interface StandardColumns {
  id: string;
  project_id: string;
  name: string;
  description: string;
  revision_number: number;
  created_at: number;
  updated_at: number;
}

export interface NetworkTables {
  networks: StandardColumns & { shared: Flag; mtu: number };
  network_segments: {
    id: string;
    network_id: string;
    position: number;
    network_type: 'flat' | 'vlan' | 'vxlan';
    physical_network: string | null;
    segmentation_id: number | null;
  };
  subnets: StandardColumns & {
    network_id: string;
    ip_version: 4 | 6;
    cidr: string;
    gateway_ip: string | null;
    enable_dhcp: Flag;
    allocation_pools: string;
    dns_nameservers: string;
    host_routes: string;
  };
  free_ranges: { pool: string; low: string; high: string };
  ports: StandardColumns & {
    network_id: string;
    mac_address: string;
    status: 'ACTIVE' | 'DOWN';
    device_id: string;
    device_owner: string;
    server_id: string | null;
    nic_index: number | null;
    made_for_server: Flag;
  };
  port_addresses: { subnet_id: string; address: string; port_id: string; position: number };
  port_bindings: {
    port_id: string;
    host: string;
    active: Flag;
    vif_type: 'bridge' | 'binding_failed';
    segment_id: string | null;
    confined: Flag;
    failure: string | null;
  };
  network_quotas: { project_id: string; resource: 'network' | 'subnet' | 'port'; hard_limit: number };
}

export const sql = tablesOf<NetworkTables>();

const STANDARD_COLUMNS = `
  id text primary key,
  project_id text not null,
  name text not null,
  description text not null,
  revision_number integer not null,
  created_at bigint not null,
  updated_at bigint not null`;

const FIRST_TABLES = `
  create table networks (
    ${STANDARD_COLUMNS},
    shared integer not null,
    mtu integer not null
  );
  create index networks_by_project on networks (project_id);
  create index networks_by_sharing on networks (shared);

  create table network_segments (
    id text primary key,
    network_id text not null references networks (id) on delete cascade,
    position integer not null,
    network_type text not null,
    physical_network text,
    segmentation_id integer,
    unique (network_id, position)
  );
  create unique index flat_segments on network_segments (physical_network) where network_type = 'flat';
  create unique index vxlan_segments on network_segments (segmentation_id) where network_type = 'vxlan';

  create table subnets (
    ${STANDARD_COLUMNS},
    network_id text not null references networks (id) on delete cascade,
    ip_version integer not null,
    cidr text not null,
    gateway_ip text,
    enable_dhcp integer not null,
    allocation_pools text not null,
    dns_nameservers text not null,
    host_routes text not null
  );
  create index subnets_by_project on subnets (project_id);
  create index subnets_by_network on subnets (network_id);

  -- The numbers that a pool has not given out. A pool is a subnet's id, or 'vxlan'.
  -- Both ends are included, and are 32 hexadecimal digits, so that they sort as numbers do.
  create table free_ranges (
    pool text not null,
    low text not null,
    high text not null,
    primary key (pool, high)
  );
  insert into free_ranges (pool, low, high)
  values ('vxlan', '00000000000000000000000000000001', '00000000000000000000000000ffffff');

  create table ports (
    ${STANDARD_COLUMNS},
    network_id text not null references networks (id),
    mac_address text not null,
    status text not null,
    device_id text not null,
    device_owner text not null,
    -- The server that holds the port. Unlike device_id, the API cannot write it.
    server_id text,
    nic_index integer,
    made_for_server integer not null,
    unique (network_id, mac_address)
  );
  create index ports_by_project on ports (project_id, id);
  create index ports_by_device on ports (device_id, project_id, id);
  create index ports_by_server on ports (server_id, nic_index);

  create table port_addresses (
    subnet_id text not null references subnets (id),
    address text not null,
    port_id text not null references ports (id) on delete cascade,
    position integer not null,
    primary key (subnet_id, address)
  );
  create index port_addresses_by_port on port_addresses (port_id, position);

  create table port_bindings (
    port_id text not null references ports (id) on delete cascade,
    host text not null,
    active integer not null,
    vif_type text not null,
    -- A failed binding has a failure and no segment.
    segment_id text references network_segments (id),
    -- Whether the host keeps the segment's traffic to itself, having no tunnel.
    confined integer not null,
    failure text,
    primary key (port_id, host)
  );
  create unique index one_active_binding on port_bindings (port_id) where active = 1;
  create index bindings_by_segment on port_bindings (segment_id, active, confined, host);

  create table network_quotas (
    project_id text not null,
    resource text not null,
    hard_limit integer not null,
    primary key (project_id, resource)
  );`;

export const networkMigrations: ModuleMigrations = {
  module: 'network',
  migrations: [{ number: 1, sql: FIRST_TABLES }],
};
