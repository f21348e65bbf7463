import type { Migration } from '../../platform/index.ts';
import { STANDARD_COLUMNS, type StandardColumns } from '../resource/columns.ts';

export interface SecurityTables {
  security_groups: StandardColumns;
  security_group_rules: StandardColumns & { security_group_id: string };
  port_groups: { port_id: string; group_id: string };
}

export const securityMigration: Migration = {
  number: 3,
  sql: `
    create table security_groups (
      ${STANDARD_COLUMNS}
    );

    create table security_group_rules (
      ${STANDARD_COLUMNS},
      security_group_id text not null references security_groups (id) on delete cascade
    );

    create table port_groups (
      port_id text not null references ports (id) on delete cascade,
      group_id text not null references security_groups (id),
      primary key (port_id, group_id)
    );
    create index ports_by_group on port_groups (group_id, port_id);`,
};
