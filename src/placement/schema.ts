import { type Flag, type ModuleMigrations, tablesOf } from '../platform/index.ts';

export interface ProviderRow {
  id: string;
  name: string;
  parent_id: string | null;
  root_id: string;
  generation: number;
  /** Made by Berth for one of its hosts, so the API may not rename or delete it. */
  managed: Flag;
  reservable: Flag;
  /** JSON lists. A provider is always read whole, and a row for each of its dozens of traits would slow that. */
  traits: string;
  aggregates: string;
  created_at: number;
  updated_at: number;
}

export interface InventoryRow {
  provider_id: string;
  resource_class: string;
  total: number;
  reserved: number;
  min_unit: number;
  max_unit: number;
  step_size: number;
  allocation_ratio: number;
  /** The sum of the allocations, kept here so that a claim costs the same however many there are. */
  used: number;
}

export interface ConsumerRow {
  id: string;
  project_id: string;
  user_id: string;
  type: string | null;
  generation: number;
  /** Made by Berth, so the API may not change it. */
  managed: Flag;
  /** See `Tenure`. */
  tenure: string | null;
  updated_at: number;
}

/** A resource class or a trait beyond the standard ones. */
export interface NameRow {
  kind: 'class' | 'trait';
  name: string;
  created_at: number;
}

interface PlacementTables {
  placement_names: NameRow;
  providers: ProviderRow;
  inventories: InventoryRow;
  consumers: ConsumerRow;
  allocations: { consumer_id: string; provider_id: string; resource_class: string; amount: number };
}

export const sql = tablesOf<PlacementTables>();

export const placementMigrations: ModuleMigrations = {
  module: 'placement',
  migrations: [
    {
      number: 1,
      sql: `
        create table providers (
          id text primary key,
          name text not null unique,
          parent_id text references providers (id),
          root_id text not null,
          generation bigint not null,
          managed integer not null,
          created_at bigint not null,
          updated_at bigint not null
        );
        create index providers_by_parent on providers (parent_id);

        create table inventories (
          provider_id text not null references providers (id),
          resource_class text not null,
          total integer not null,
          reserved integer not null,
          min_unit integer not null,
          max_unit integer not null,
          step_size integer not null,
          allocation_ratio double precision not null,
          used bigint not null check (used >= 0),
          primary key (provider_id, resource_class)
        );

        create table consumers (
          id text primary key,
          project_id text not null,
          user_id text not null,
          type text,
          generation bigint not null,
          managed integer not null,
          updated_at bigint not null
        );

        create table allocations (
          consumer_id text not null references consumers (id) on update cascade,
          provider_id text not null,
          resource_class text not null,
          amount integer not null check (amount > 0),
          primary key (consumer_id, provider_id, resource_class),
          foreign key (provider_id, resource_class) references inventories (provider_id, resource_class)
        );
        create index allocations_by_provider on allocations (provider_id, resource_class);`,
    },
    {
      number: 2,
      sql: `
        alter table providers add column traits text not null default '[]';
        alter table providers add column aggregates text not null default '[]';
        create index consumers_by_project on consumers (project_id, id);
        drop index allocations_by_provider;
        create index allocations_by_provider on allocations (provider_id, consumer_id);

        create table placement_names (
          kind text not null,
          name text not null,
          created_at bigint not null,
          primary key (kind, name)
        );`,
    },
    {
      number: 3,
      sql: `
        alter table providers add column reservable integer not null default 0;
        alter table consumers add column tenure text;
        create index providers_by_root on providers (root_id);

        create table holds (
          holder_id text not null,
          root_id text not null references providers (id),
          kind text not null,
          start_at bigint not null,
          end_at bigint not null check (end_at > start_at),
          amounts text,
          units integer not null check (units > 0),
          granted integer not null check (granted <= units),
          terms text,
          primary key (holder_id, root_id)
        );
        create index holds_by_root on holds (root_id, end_at, start_at);`,
    },
    {
      number: 4,
      sql: `
        create table overdrafts (
          provider_id text not null references providers (id) on delete cascade,
          resource_class text not null,
          used bigint not null,
          primary key (provider_id, resource_class)
        );
        insert into overdrafts (provider_id, resource_class, used)
        select provider_id, resource_class, used from inventories
        where used > 0 and used > (total - reserved) * allocation_ratio;

        create table former_capacities (
          root_id text not null references providers (id) on delete cascade,
          resource_class text not null,
          amount double precision not null,
          primary key (root_id, resource_class)
        );`,
    },
  ],
};
