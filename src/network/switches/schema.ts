import type { Migration } from '../../platform/index.ts';

/**
 * - `adding`, `removing`: written before the push, so the switch may or may not have it.
 * - `added`: Berth put it there, and has read it back.
 * - `found`: it was there before Berth wanted it. It is the operator's, and Berth never removes it.
 */
export type VlanState = 'adding' | 'added' | 'removing' | 'found';

export interface SwitchTables {
  trunk_ports: {
    switch_name: string;
    port: string;
    /** Whom the port served when Berth last called the switch about it. */
    host: string;
    physical_network: string;
    error: string | null;
  };
  trunk_vlans: { switch_name: string; port: string; vlan: number; state: VlanState };
}

export const switchMigration: Migration = {
  number: 6,
  sql: `
    create table trunk_ports (
      switch_name text not null,
      port text not null,
      host text not null,
      physical_network text not null,
      error text,
      primary key (switch_name, port)
    );

    create table trunk_vlans (
      switch_name text not null,
      port text not null,
      vlan integer not null,
      state text not null,
      primary key (switch_name, port, vlan),
      foreign key (switch_name, port) references trunk_ports (switch_name, port) on delete cascade
    );`,
};
