import type { ModuleMigrations } from '../platform/index.ts';
import { nodeMigration } from './nodes/schema.ts';
import { portCountMigration } from './quotas/port-counts.ts';
import { COLUMNS_BEFORE_TAGS } from './resource/columns.ts';
import { routerMigration } from './routers/schema.ts';
import { securityMigration } from './security-groups/schema.ts';
import { subnetPoolMigration } from './subnet-pools/schema.ts';
import { switchMigration } from './switches/schema.ts';

const FIRST_TABLES = `
  create table networks (
    ${COLUMNS_BEFORE_TAGS},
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
    ${COLUMNS_BEFORE_TAGS},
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
    ${COLUMNS_BEFORE_TAGS},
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

/** Networks and ports that were made without port security stay without it. */
const DATA_PLANE = `
  alter table networks add column tags text not null default '';
  alter table networks add column external integer not null default 0;
  alter table networks add column admin_state_up integer not null default 1;
  alter table networks add column port_security_enabled integer not null default 0;
  create index networks_by_external on networks (external);
  create unique index vlan_segments on network_segments (physical_network, segmentation_id)
    where network_type = 'vlan';

  alter table subnets add column tags text not null default '';
  alter table subnets add column ipv6_address_mode text;
  alter table subnets add column ipv6_ra_mode text;
  alter table subnets add column subnetpool_id text;

  alter table ports add column tags text not null default '';
  alter table ports add column role text not null default 'guest';
  alter table ports add column router_id text;
  alter table ports add column admin_state_up integer not null default 1;
  alter table ports add column port_security_enabled integer not null default 0;
  alter table ports add column address_pairs text not null default '[]';
  alter table ports add column dhcp_options text not null default '[]';
  alter table ports add column wiring_fault text;
  create index ports_by_router on ports (router_id) where router_id is not null;

  alter table port_bindings add column vif_details text not null default '{}';
  alter table port_bindings add column profile text not null default '{}';
  update port_bindings set vif_details = '{"connectivity":"l2","port_filter":false}' where failure is null;
  create index bindings_by_host on port_bindings (host, segment_id);

  create table segment_hosts (
    segment_id text not null references network_segments (id),
    host text not null,
    primary key (segment_id, host)
  );
  create index segments_by_host on segment_hosts (host, segment_id);
  insert into segment_hosts (segment_id, host)
  select distinct segment_id, host from port_bindings where segment_id is not null;`;

export const networkMigrations: ModuleMigrations = {
  module: 'network',
  migrations: [
    { number: 1, sql: FIRST_TABLES },
    { number: 2, sql: DATA_PLANE },
    securityMigration,
    routerMigration,
    subnetPoolMigration,
    switchMigration,
    nodeMigration,
    portCountMigration,
  ],
};
