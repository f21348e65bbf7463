import { fetchPage, groupBy, type Page, type Reader } from '../../platform/index.ts';
import type { Flavor } from '../flavors/index.ts';
import { sql as moves } from '../moves/tables.ts';
import { sql } from '../schema.ts';
import { findServer, type Server } from '../servers/store.ts';

export interface Period {
  readonly start: number;
  readonly end: number;
}

export interface UsageFilter extends Period {
  /** With none, all projects. */
  readonly projectId: string | undefined;
  readonly limit: number;
  readonly marker: string | undefined;
}

export type LaunchedServer = Server & { readonly launched_at: number };

export interface Resize {
  readonly at: number;
  readonly from: Flavor;
}

/** In Nova's order, which keeps a project's servers together. */
export async function serversAliveIn(reader: Reader, filter: UsageFilter): Promise<Page<LaunchedServer>> {
  const { start, end, projectId, limit, marker } = filter;
  let query = sql(reader)
    .selectFrom('servers')
    .selectAll()
    .where('launched_at', '<', end)
    .where((eb) => eb.or([eb('deleted_at', 'is', null), eb('deleted_at', '>', start)]))
    .$narrowType<{ launched_at: number }>();
  if (projectId !== undefined) query = query.where('project_id', '=', projectId);

  const findMarker = async (id: string): Promise<Server | undefined> => {
    const server = await findServer(reader, id);
    return (projectId ?? server?.project_id) === server?.project_id ? server : undefined;
  };
  return fetchPage(query, { limit, marker, sort: [{ column: 'project_id', direction: 'asc' }] }, findMarker);
}

/** By server, oldest first. However a resize ended, the server had the old flavor until it began. */
export async function resizesOf(
  reader: Reader,
  serverIds: readonly string[],
): Promise<Map<string, Resize[]>> {
  if (serverIds.length === 0) return new Map();
  const rows = await moves(reader)
    .selectFrom('server_migrations')
    .select(['server_id', 'created_at', 'old_flavor'])
    .where('server_id', 'in', serverIds)
    .where('kind', '=', 'resize')
    .orderBy('number')
    .execute();
  const resizes = rows.map((row) => ({
    serverId: row.server_id,
    at: row.created_at,
    from: JSON.parse(row.old_flavor),
  }));
  return groupBy(resizes, (resize) => resize.serverId);
}
