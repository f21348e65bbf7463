import type { Migration } from '../../platform/index.ts';
import { STANDARD_COLUMNS, type StandardColumns } from '../resource/columns.ts';

export interface RouterTables {
  routers: StandardColumns;
  floatingips: StandardColumns;
}

export const routerMigration: Migration = {
  number: 4,
  sql: `
    create table routers (
      ${STANDARD_COLUMNS}
    );

    create table floatingips (
      ${STANDARD_COLUMNS}
    );`,
};
