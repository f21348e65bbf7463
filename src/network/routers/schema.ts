import type { Flag, Migration } from '../../platform/index.ts';
import { STANDARD_COLUMNS, type StandardColumns } from '../resource/columns.ts';

export interface RouterTables {
  routers: StandardColumns & {
    admin_state_up: Flag;
    /** Means nothing while the router has no gateway. */
    enable_snat: Flag;
    distributed: Flag;
    /** JSON of `Route[]`. */
    routes: string;
    /** Null while the router has no port, or no host can run it. */
    host: string | null;
    /** Why some or all of its ports are not bound. */
    placement_failure: string | null;
  };
  floatingips: StandardColumns & {
    floating_network_id: string;
    /** The port that holds the address. Its `router_id` is the floating IP's. */
    floating_port_id: string;
    floating_ip_address: string;
    /** This and the next three are null together, while it leads nowhere. */
    port_id: string | null;
    fixed_network_id: string | null;
    fixed_subnet_id: string | null;
    fixed_ip_address: string | null;
  };
}

export const routerMigration: Migration = {
  number: 4,
  sql: `
    create table routers (
      ${STANDARD_COLUMNS},
      admin_state_up integer not null,
      enable_snat integer not null,
      distributed integer not null,
      routes text not null,
      host text,
      placement_failure text
    );
    create index routers_by_project on routers (project_id, id);
    create index routers_by_host on routers (host);
    create index distributed_routers on routers (id) where distributed = 1;
    create index routers_with_failures on routers (id) where placement_failure is not null;
    create index router_ports_by_network on ports (network_id, router_id) where router_id is not null;

    create table floatingips (
      ${STANDARD_COLUMNS},
      floating_network_id text not null references networks (id),
      floating_port_id text not null unique references ports (id),
      floating_ip_address text not null,
      port_id text references ports (id),
      fixed_network_id text,
      fixed_subnet_id text,
      fixed_ip_address text,
      unique (port_id, fixed_ip_address, floating_network_id)
    );
    create index floatingips_by_project on floatingips (project_id, id);
    create index floatingips_by_network on floatingips (floating_network_id);`,
};
