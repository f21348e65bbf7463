import type { Migration } from '../../platform/index.ts';
import { STANDARD_COLUMNS, type StandardColumns } from '../resource/columns.ts';

export interface SubnetPoolTables {
  subnetpools: StandardColumns;
}

export const subnetPoolMigration: Migration = {
  number: 5,
  sql: `
    create table subnetpools (
      ${STANDARD_COLUMNS}
    );`,
};
