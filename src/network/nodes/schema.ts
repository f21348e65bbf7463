import type { Flag, Migration } from '../../platform/index.ts';

export interface NodeTables {
  /** The switch ports that nodes are cabled to. */
  access_ports: {
    switch_name: string;
    port: string;
    node_id: string;
    /** Null lets nothing through. */
    vlan: number | null;
    /** Whether `vlan` has been read back from the switch. */
    confirmed: Flag;
    /** The node has let go of the port, so the row ends once the port is closed. */
    released: Flag;
    /** The switch has shown it as a node's port. Until then Berth has sent no change, so there is none to undo. */
    found: Flag;
    error: string | null;
  };
}

export const nodeMigration: Migration = {
  number: 7,
  sql: `
    alter table ports add column vnic_type text not null default 'normal';
    alter table ports add column node_id text;
    alter table ports add column node_link text not null default 'off';
    alter table ports add column boot_url text;
    alter table ports add column boot_mac text;
    create index ports_by_node on ports (node_id) where node_id is not null;
    create index cabled_ports on ports (network_id, role) where node_link = 'cabled';
    create index anchor_ports on ports (device_id) where role = 'anchor';

    create table access_ports (
      switch_name text not null,
      port text not null,
      node_id text not null,
      vlan integer,
      confirmed integer not null,
      released integer not null,
      found integer not null default 0,
      error text,
      primary key (switch_name, port)
    );
    create index access_ports_by_node on access_ports (node_id);`,
};
