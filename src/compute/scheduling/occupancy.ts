import { type Reader, tablesOf } from '../../platform/index.ts';
import type { MigrationTable } from '../moves/tables.ts';
import type { ServerTable } from '../schema.ts';

const sql = tablesOf<{ servers: ServerTable; server_migrations: MigrationTable }>();

/** How many of some servers each host has, by host id. */
export type Occupancy = ReadonlyMap<string, number>;

export type Occupants = { readonly groupId: string } | { readonly serverIds: readonly string[] };

/** A server that is being moved occupies both ends, as it may end up on either. */
export async function occupancyOf(
  reader: Reader,
  occupants: Occupants,
  exceptId: string,
): Promise<Occupancy> {
  const occupancy = new Map<string, number>();
  if ('serverIds' in occupants && occupants.serverIds.length === 0) return occupancy;
  const others = sql(reader)
    .selectFrom('servers')
    .leftJoin('server_migrations as move', (join) =>
      join.onRef('move.server_id', '=', 'servers.id').on('move.source_id', 'is not', null),
    )
    .select(['servers.host_id', 'move.source_id', 'move.destination_id'])
    .where('servers.id', '!=', exceptId)
    .where('servers.deleted_at', 'is', null);
  const query =
    'groupId' in occupants
      ? others.where('servers.group_id', '=', occupants.groupId)
      : others.where('servers.id', 'in', occupants.serverIds);

  for (const row of await query.execute()) {
    for (const hostId of new Set([row.host_id, row.source_id, row.destination_id])) {
      if (hostId !== null) occupancy.set(hostId, (occupancy.get(hostId) ?? 0) + 1);
    }
  }
  return occupancy;
}

/** For each server that occupies the host, the zone that it must stay in. */
export async function pinnedZonesOn(reader: Reader, hostId: string): Promise<(string | null)[]> {
  const moving = sql(reader)
    .selectFrom('server_migrations')
    .select('server_id')
    .where('source_id', 'is not', null)
    .where(({ or, eb }) => or([eb('source_id', '=', hostId), eb('destination_id', '=', hostId)]));
  const servers = await sql(reader)
    .selectFrom('servers')
    .select('pinned_zone')
    .where(({ or, eb }) => or([eb('host_id', '=', hostId), eb('id', 'in', moving)]))
    .execute();
  return servers.map((server) => server.pinned_zone);
}
