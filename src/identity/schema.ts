import { type Flag, type ModuleMigrations, tablesOf } from '../platform/index.ts';

export interface Entity {
  id: string;
  /** JSON: the description, and whatever other fields the client sent. No access rule rests on them. */
  attributes: string;
}

export interface NamedEntity extends Entity {
  name: string;
  /** The name is unique within this domain, or among the rows that have none. */
  domain_id: string | null;
}

/** A domain is the root of a tree of projects: a row with neither a domain nor a parent. */
export interface Project extends NamedEntity {
  parent_id: string | null;
  enabled: Flag;
  immutable: Flag;
  /** A JSON list. */
  tags: string;
}

export interface User extends NamedEntity {
  domain_id: string;
  enabled: Flag;
  password_hash: string | null;
  default_project_id: string | null;
}

export interface Group extends NamedEntity {
  domain_id: string;
}

export interface Role extends NamedEntity {
  immutable: Flag;
}

/** Has a user or a group. The target is a project or a domain, or null for the system. */
export interface Assignment {
  role_id: string;
  user_id: string | null;
  group_id: string | null;
  target_id: string | null;
}

export interface Credential extends Entity {
  name: string;
  user_id: string;
  project_id: string;
  secret_hash: string;
  unrestricted: Flag;
  expires_at: number | null;
}

export interface Token {
  hash: string;
  /** The token that this one was made from, and that it ends with. */
  parent_hash: string | null;
  depth: number;
  audit_id: string;
  /** The audit id of the first token in the chain. */
  chain_audit_id: string;
  /** How the first token in the chain was got. */
  method: 'password' | 'application_credential';
  user_id: string;
  credential_id: string | null;
  scope: 'project' | 'domain' | 'system' | 'unscoped';
  target_id: string | null;
  issued_at: number;
  expires_at: number;
}

/** A user has at most one. To end it is to delete its row. */
export interface PasswordLink {
  hash: string;
  user_id: string;
  expires_at: number;
}

export interface Region extends Entity {
  parent_id: string | null;
}

export interface Service extends Entity {
  type: string;
  name: string;
  enabled: Flag;
  /** For one of Berth's own APIs, the type and name that Berth gave it, whatever an operator made of them. */
  builtin_type: string | null;
  builtin_name: string | null;
}

export interface Endpoint extends Entity {
  service_id: string;
  region_id: string | null;
  interface: string;
  /** A built-in endpoint has only a path. */
  url: string;
  enabled: Flag;
}

export interface IdentityTables {
  projects: Project;
  users: User;
  user_groups: Group;
  group_members: { group_id: string; user_id: string };
  roles: Role;
  implied_roles: { prior_id: string; implied_id: string };
  role_assignments: Assignment;
  application_credentials: Credential;
  credential_roles: { credential_id: string; role_id: string };
  auth_tokens: Token;
  password_links: PasswordLink;
  regions: Region;
  catalog_services: Service;
  catalog_endpoints: Endpoint;
}

export const sql = tablesOf<IdentityTables>();

const FIRST_SCHEMA = `
  create table projects (
    id text primary key,
    name text not null,
    name_key text not null,
    domain_id text references projects on delete cascade,
    parent_id text references projects on delete cascade,
    enabled integer not null,
    immutable integer not null,
    tags text not null,
    attributes text not null
  );
  create unique index projects_by_name on projects (name_key, coalesce(domain_id, ''));
  create index projects_by_domain on projects (domain_id);
  create index projects_by_parent on projects (parent_id);

  create table users (
    id text primary key,
    name text not null,
    name_key text not null,
    domain_id text not null references projects on delete cascade,
    enabled integer not null,
    password_hash text,
    default_project_id text references projects on delete set null,
    attributes text not null,
    unique (name_key, domain_id)
  );

  create table user_groups (
    id text primary key,
    name text not null,
    name_key text not null,
    domain_id text not null references projects on delete cascade,
    attributes text not null,
    unique (name_key, domain_id)
  );

  create table group_members (
    group_id text not null references user_groups on delete cascade,
    user_id text not null references users on delete cascade,
    primary key (group_id, user_id)
  );
  create index group_members_by_user on group_members (user_id);

  create table roles (
    id text primary key,
    name text not null,
    name_key text not null,
    domain_id text references projects on delete cascade,
    immutable integer not null,
    attributes text not null
  );
  create unique index roles_by_name on roles (name_key, coalesce(domain_id, ''));

  create table implied_roles (
    prior_id text not null references roles on delete cascade,
    implied_id text not null references roles on delete cascade,
    primary key (prior_id, implied_id)
  );

  create table role_assignments (
    role_id text not null references roles on delete cascade,
    user_id text references users on delete cascade,
    group_id text references user_groups on delete cascade,
    target_id text references projects on delete cascade,
    check ((user_id is null) <> (group_id is null))
  );
  create unique index role_assignments_once
    on role_assignments (role_id, coalesce(user_id, group_id), coalesce(target_id, ''));
  create index role_assignments_by_user on role_assignments (user_id);
  create index role_assignments_by_group on role_assignments (group_id);
  create index role_assignments_by_target on role_assignments (target_id);

  create table application_credentials (
    id text primary key,
    name text not null,
    user_id text not null references users on delete cascade,
    project_id text not null references projects on delete cascade,
    secret_hash text not null,
    unrestricted integer not null,
    expires_at bigint,
    attributes text not null,
    unique (user_id, name)
  );

  create table credential_roles (
    credential_id text not null references application_credentials on delete cascade,
    role_id text not null references roles on delete cascade,
    primary key (credential_id, role_id)
  );

  -- To revoke a token is to delete its row, so the cascades here are revocations.
  create table auth_tokens (
    hash text primary key,
    parent_hash text references auth_tokens on delete cascade,
    depth integer not null,
    audit_id text not null,
    chain_audit_id text not null,
    method text not null,
    user_id text not null references users on delete cascade,
    credential_id text references application_credentials on delete cascade,
    scope text not null,
    target_id text references projects on delete cascade,
    issued_at bigint not null,
    expires_at bigint not null
  );
  create index auth_tokens_by_parent on auth_tokens (parent_hash);
  create index auth_tokens_by_user on auth_tokens (user_id);
  create index auth_tokens_by_expiry on auth_tokens (expires_at);

  create table regions (
    id text primary key,
    parent_id text references regions on delete cascade,
    attributes text not null
  );

  create table catalog_services (
    id text primary key,
    type text not null,
    name text not null,
    enabled integer not null,
    builtin_type text unique,
    builtin_name text,
    attributes text not null
  );

  create table catalog_endpoints (
    id text primary key,
    service_id text not null references catalog_services on delete cascade,
    region_id text references regions,
    interface text not null,
    url text not null,
    enabled integer not null,
    attributes text not null
  );`;

const PASSWORD_LINKS = `
  create table password_links (
    hash text primary key,
    user_id text not null unique references users on delete cascade,
    expires_at bigint not null
  );`;

export const identityMigrations: ModuleMigrations = {
  module: 'identity',
  migrations: [
    { number: 1, sql: FIRST_SCHEMA },
    { number: 2, sql: PASSWORD_LINKS },
  ],
};
