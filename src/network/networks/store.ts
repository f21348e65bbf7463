import { sql as rawSql, type SelectQueryBuilder } from 'kysely';
import { type Clock, notFound, type Page, type Reader, type Transaction } from '../../platform/index.ts';
import { NO_PROJECT, type Viewer } from '../resource/standard.ts';
import { type Filter, fetchListing, type Listing, nextRevision } from '../resource/store.ts';
import { type NetworkTables, sql } from '../schema.ts';

export type NetworkRow = NetworkTables['networks'];

type NetworkQuery = SelectQueryBuilder<NetworkTables, 'networks', NetworkRow>;

/** A network passes if one of its segments passes all of these. */
export type SegmentFilters = readonly Filter[];

/** A project can make ports on its own networks and the shared ones. */
export function usableNetworks(reader: Reader, viewer: Viewer): NetworkQuery {
  const all = sql(reader).selectFrom('networks').selectAll();
  if (viewer === 'operator') return all;
  return all.where((eb) => eb('project_id', '=', viewer.projectId).or('shared', '=', 1));
}

export function isUsableBy(viewer: Viewer, network: NetworkRow): boolean {
  return viewer === 'operator' || network.project_id === viewer.projectId || network.shared === 1;
}

/** It also sees the external ones, for its routers and floating IPs. */
function visibleNetworks(reader: Reader, viewer: Viewer): NetworkQuery {
  const all = sql(reader).selectFrom('networks').selectAll();
  if (viewer === 'operator') return all;
  return all.where((eb) =>
    eb('project_id', '=', viewer.projectId).or('shared', '=', 1).or('external', '=', 1),
  );
}

export async function getNetwork(reader: Reader, viewer: Viewer, id: string): Promise<NetworkRow> {
  const row = await visibleNetworks(reader, viewer).where('id', '=', id).executeTakeFirst();
  if (!row) throw notFound(`Network ${id} could not be found.`, 'NetworkNotFound');
  return row;
}

export function listNetworks(
  reader: Reader,
  viewer: Viewer,
  listing: Listing,
  segmentFilters: SegmentFilters,
): Promise<Page<NetworkRow>> {
  let matches = sql(reader).selectFrom('network_segments').select('network_id');
  for (const { column, values } of segmentFilters) matches = matches.where(rawSql.ref(column), 'in', values);
  const visible = visibleNetworks(reader, viewer);
  const query = segmentFilters.length > 0 ? visible.where('id', 'in', matches) : visible;
  return fetchListing(query, listing, (id) => getNetwork(reader, viewer, id));
}

export async function someNetworkIds(reader: Reader, viewer: Viewer, count: number): Promise<string[]> {
  const rows = await usableNetworks(reader, viewer).limit(count).execute();
  return rows.map((row) => row.id);
}

export async function insertNetwork(tx: Transaction, row: NetworkRow): Promise<void> {
  await sql(tx).insertInto('networks').values(row).execute();
}

/** Part of making the network, so no new revision. */
export async function setFirstMtu(tx: Transaction, id: string, mtu: number): Promise<void> {
  await sql(tx).updateTable('networks').set({ mtu }).where('id', '=', id).execute();
}

export async function updateNetwork(
  tx: Transaction,
  clock: Clock,
  id: string,
  changes: Partial<NetworkRow>,
): Promise<void> {
  await sql(tx)
    .updateTable('networks')
    .set({ ...changes, ...nextRevision(clock) })
    .where('id', '=', id)
    .execute();
}

/** Its segments and subnets go with it. */
export async function deleteNetwork(tx: Transaction, id: string): Promise<void> {
  await sql(tx).deleteFrom('networks').where('id', '=', id).execute();
}

export async function hasPorts(
  reader: Reader,
  id: string,
  exceptProjectIds: readonly string[] = [],
): Promise<boolean> {
  let port = sql(reader).selectFrom('ports').select('id').where('network_id', '=', id).limit(1);
  if (exceptProjectIds.length > 0) port = port.where('project_id', 'not in', exceptProjectIds);
  return (await port.executeTakeFirst()) !== undefined;
}

/** Whether a router's gateway or a floating IP is on it. */
export async function isUsedAsExternal(reader: Reader, id: string): Promise<boolean> {
  const port = sql(reader)
    .selectFrom('ports')
    .select('id')
    .where('network_id', '=', id)
    .where('role', 'in', ['router', 'floating'])
    .where('project_id', '=', NO_PROJECT);
  return (await port.limit(1).executeTakeFirst()) !== undefined;
}

export async function portIdsOn(reader: Reader, id: string): Promise<string[]> {
  const rows = await sql(reader).selectFrom('ports').select('id').where('network_id', '=', id).execute();
  return rows.map((row) => row.id);
}
