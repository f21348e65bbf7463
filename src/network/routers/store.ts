import type { SelectQueryBuilder } from 'kysely';
import {
  type Clock,
  notFound,
  type Page,
  type Reader,
  runForKeys,
  type Transaction,
} from '../../platform/index.ts';
import type { Route } from '../../protocol/index.ts';
import type { PortColumns } from '../ports/store.ts';
import type { Viewer } from '../resource/standard.ts';
import { fetchListing, type Listing, nextRevision } from '../resource/store.ts';
import { type NetworkTables, sql } from '../schema.ts';

export type RouterRow = NetworkTables['routers'];
export type Placement = Pick<RouterRow, 'host' | 'placement_failure'>;

type RouterQuery = SelectQueryBuilder<NetworkTables, 'routers', RouterRow>;

export function routesOf(row: RouterRow): Route[] {
  return JSON.parse(row.routes);
}

function visibleRouters(reader: Reader, viewer: Viewer): RouterQuery {
  const all = sql(reader).selectFrom('routers').selectAll();
  return viewer === 'operator' ? all : all.where('project_id', '=', viewer.projectId);
}

export async function getRouter(reader: Reader, viewer: Viewer, id: string): Promise<RouterRow> {
  const row = await visibleRouters(reader, viewer).where('id', '=', id).executeTakeFirst();
  if (!row) throw notFound(`Router ${id} could not be found.`, 'RouterNotFound');
  return row;
}

export function listRouters(reader: Reader, viewer: Viewer, listing: Listing): Promise<Page<RouterRow>> {
  return fetchListing(visibleRouters(reader, viewer), listing, (id) => getRouter(reader, viewer, id));
}

export function routersById(reader: Reader, ids: readonly string[]): Promise<RouterRow[]> {
  return runForKeys(reader, 'select * from routers where id in', ids);
}

export function routersOn(reader: Reader, hosts: readonly string[]): Promise<RouterRow[]> {
  return runForKeys(reader, 'select * from routers where host in', hosts);
}

export function routersWithFailures(reader: Reader): Promise<RouterRow[]> {
  return visibleRouters(reader, 'operator').where('placement_failure', 'is not', null).execute();
}

export function distributedRouters(reader: Reader): Promise<RouterRow[]> {
  return visibleRouters(reader, 'operator').where('distributed', '=', 1).execute();
}

/** By host name. Hosts that have none are left out. */
export async function routerCounts(reader: Reader): Promise<Map<string, number>> {
  const rows = await sql(reader)
    .selectFrom('routers')
    .select((eb) => ['host', eb.fn.countAll<number>().as('count')])
    .where('host', 'is not', null)
    .$narrowType<{ host: string }>()
    .groupBy('host')
    .execute();
  return new Map(rows.map((row) => [row.host, row.count]));
}

/** Interfaces, gateways and the ports of floating IPs, oldest first. */
export async function portsOfRouters(reader: Reader, ids: readonly string[]): Promise<PortColumns[]> {
  const ports = await runForKeys<PortColumns>(reader, 'select * from ports where router_id in', ids);
  return ports.sort((a, b) => a.created_at - b.created_at || (a.id < b.id ? -1 : 1));
}

export async function insertRouter(tx: Transaction, row: RouterRow): Promise<void> {
  await sql(tx).insertInto('routers').values(row).execute();
}

/** Columns that are undefined stay as they are. */
export async function updateRouter(
  tx: Transaction,
  clock: Clock,
  id: string,
  changes: Partial<RouterRow>,
): Promise<void> {
  await sql(tx)
    .updateTable('routers')
    .set({ ...changes, ...nextRevision(clock) })
    .where('id', '=', id)
    .execute();
}

/** The router's project does not see it, so no new revision. */
export async function savePlacement(tx: Transaction, id: string, placement: Placement): Promise<void> {
  await sql(tx).updateTable('routers').set(placement).where('id', '=', id).execute();
}

export async function deleteRouter(tx: Transaction, id: string): Promise<void> {
  await sql(tx).deleteFrom('routers').where('id', '=', id).execute();
}
