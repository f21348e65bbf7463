import type { Flag, Migration } from '../../platform/index.ts';
import { STANDARD_COLUMNS, type StandardColumns } from '../resource/columns.ts';

export interface SubnetPoolTables {
  subnetpools: StandardColumns & {
    ip_version: 4 | 6;
    /** JSON of the fewest CIDRs that cover the pool, in order. */
    prefixes: string;
    min_prefixlen: number;
    default_prefixlen: number;
    max_prefixlen: number;
    default_quota: number | null;
    shared: Flag;
    is_default: Flag;
  };
}

export const subnetPoolMigration: Migration = {
  number: 5,
  sql: `
    create table subnetpools (
      ${STANDARD_COLUMNS},
      ip_version integer not null,
      prefixes text not null,
      min_prefixlen integer not null,
      default_prefixlen integer not null,
      max_prefixlen integer not null,
      default_quota integer,
      shared integer not null,
      is_default integer not null
    );
    create index subnetpools_by_project on subnetpools (project_id);
    create unique index one_default_subnetpool on subnetpools (ip_version) where is_default = 1;
    create index subnets_by_pool on subnets (subnetpool_id) where subnetpool_id is not null;`,
};
