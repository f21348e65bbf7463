import { type RawBuilder, sql as raw, type SelectQueryBuilder } from 'kysely';
import { groupBy, type Reader } from '../../platform/index.ts';
import { type Compute, DEFAULT_ZONE } from '../context.ts';
import { type ComputeTables, sql } from '../schema.ts';
import type { Server } from './store.ts';

type Source = SelectQueryBuilder<ComputeTables, 'servers', Server>;

function zoneColumn({ fleet, zones }: Compute): RawBuilder<unknown> {
  const hostIds = fleet.directory.all().map((host) => host.id);
  const cases = [...groupBy(hostIds, (id) => zones.of(id))]
    .filter(([zone]) => zone !== DEFAULT_ZONE)
    .map(([zone, ids]) => raw`when host_id in (${raw.join(ids)}) then ${zone}`);
  return raw`case when host_id is null and node_id is null then pinned_zone ${raw.join(cases, raw` `)} else ${DEFAULT_ZONE} end`;
}

/** What a list can be filtered and sorted by, though no column holds it. */
const DERIVED = {
  is_locked: () => raw`case when locked_by is null then 0 else 1 end`,
  zone: zoneColumn,
  host_name: () => raw`coalesce(node_id, (select hosts.name from hosts where hosts.id = servers.host_id))`,
  // Without the cast, SQLite would not find it equal to the text of a filter.
  always_zero: () => raw`cast(0 as integer)`,
} satisfies Record<string, (compute: Compute) => RawBuilder<unknown>>;

export type ListColumn = keyof Server | keyof typeof DERIVED;

/** All servers, with those of the derived columns that are among `columns`. */
export function listSource(compute: Compute, reader: Reader, columns: readonly string[]): Source {
  const servers = sql(reader).selectFrom('servers').selectAll();
  const derived = Object.entries(DERIVED).filter(([name]) => columns.includes(name));
  if (derived.length === 0) return servers;
  const widened = servers.select(derived.map(([name, column]) => column(compute).as(name)));
  return sql(reader).selectFrom(widened.as('servers')).selectAll() as unknown as Source;
}
