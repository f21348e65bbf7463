import { tablesOf } from '../../platform/index.ts';
import type { MigrationTable } from '../moves/tables.ts';
import type { ServerTable } from '../schema.ts';
import type { ServerGroupTable } from '../server-groups/tables.ts';
import type { Limit, ServerUsage } from './resources.ts';

export const QUOTA_TABLES = `
  create table compute_default_limits (
    resource text primary key,
    amount integer not null
  );

  create table compute_project_limits (
    project_id text not null,
    resource text not null,
    amount integer not null,
    primary key (project_id, resource)
  );

  -- Running totals, so that a boot need not count the project's servers.
  create table compute_usage (
    project_id text primary key,
    instances bigint not null check (instances >= 0),
    cores bigint not null check (cores >= 0),
    ram bigint not null check (ram >= 0)
  );`;

export const USER_QUOTA_TABLES = `
  create table compute_user_limits (
    project_id text not null,
    user_id text not null,
    resource text not null,
    amount integer not null,
    primary key (project_id, user_id, resource)
  );`;

export const sql = tablesOf<{
  compute_default_limits: Limit;
  compute_project_limits: Limit & { project_id: string };
  compute_user_limits: Limit & { project_id: string; user_id: string };
  compute_usage: ServerUsage & { project_id: string };
  servers: ServerTable;
  server_groups: ServerGroupTable;
  server_migrations: MigrationTable;
}>();
