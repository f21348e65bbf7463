import type { Migration } from '../../platform/index.ts';

export interface SwitchTables {
  trunk_vlans: { host: string; physical_network: string; vlan: number };
}

export const switchMigration: Migration = {
  number: 6,
  sql: `
    create table trunk_vlans (
      host text not null,
      physical_network text not null,
      vlan integer not null
    );`,
};
