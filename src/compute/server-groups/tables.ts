import type { Generated } from 'kysely';
import { tablesOf } from '../../platform/index.ts';
import type { ServerTable } from '../schema.ts';

export type GroupPolicy = 'affinity' | 'anti-affinity' | 'soft-affinity' | 'soft-anti-affinity';

export interface ServerGroupTable {
  number: Generated<number>;
  id: string;
  project_id: string;
  user_id: string;
  name: string;
  policy: GroupPolicy;
  /** Only for anti-affinity, where it is 1 if not given. */
  max_per_host: number | null;
}

export const sql = tablesOf<{ server_groups: ServerGroupTable; servers: ServerTable }>();

export const SERVER_GROUP_TABLES = `
  create table server_groups (
    number serial primary key,
    id text not null unique,
    project_id text not null,
    user_id text not null,
    name text not null,
    policy text not null,
    max_per_host integer
  );
  create index server_groups_by_project on server_groups (project_id, number);`;
