import type { Migration } from '../../platform/index.ts';
import { STANDARD_COLUMNS, type StandardColumns } from '../resource/columns.ts';

/** What a rule matches, under the API's names. Null matches anything. */
export interface RuleMatch {
  direction: 'ingress' | 'egress';
  ethertype: 'IPv4' | 'IPv6';
  /** A name, or a number as text. */
  protocol: string | null;
  /** With ICMP, these two are the type and the code. */
  port_range_min: number | null;
  port_range_max: number | null;
  /** It may have host bits, which `normalized_cidr` drops. */
  remote_ip_prefix: string | null;
  normalized_cidr: string | null;
  remote_group_id: string | null;
}

export interface SecurityTables {
  security_groups: StandardColumns;
  security_group_rules: StandardColumns & RuleMatch & { security_group_id: string };
  port_groups: { port_id: string; group_id: string };
}

export const securityMigration: Migration = {
  number: 3,
  sql: `
    create table security_groups (
      ${STANDARD_COLUMNS}
    );
    create index security_groups_by_project on security_groups (project_id, name);
    create unique index one_default_group on security_groups (project_id) where name = 'default';

    create table security_group_rules (
      ${STANDARD_COLUMNS},
      security_group_id text not null references security_groups (id) on delete cascade,
      direction text not null,
      ethertype text not null,
      protocol text,
      port_range_min integer,
      port_range_max integer,
      remote_ip_prefix text,
      normalized_cidr text,
      remote_group_id text references security_groups (id) on delete cascade
    );
    create index rules_by_project on security_group_rules (project_id, id);
    create index rules_by_group on security_group_rules (security_group_id);
    create index rules_by_remote_group on security_group_rules (remote_group_id);

    create table port_groups (
      port_id text not null references ports (id) on delete cascade,
      group_id text not null references security_groups (id),
      primary key (port_id, group_id)
    );
    create index ports_by_group on port_groups (group_id, port_id);`,
};
