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
