import type { SelectQueryBuilder } from 'kysely';
import { type Clock, notFound, type Page, type Reader, type Transaction } from '../../platform/index.ts';
import type { Viewer } from '../resource/standard.ts';
import { fetchListing, type Listing, nextRevision } from '../resource/store.ts';
import { type NetworkTables, sql } from '../schema.ts';
import type { SegmentColumns } from '../segments/store.ts';

/** A network with its first segment, which the provider attributes describe. */
export type NetworkRow = NetworkTables['networks'] & SegmentColumns;

type NetworkQuery = SelectQueryBuilder<{ network: NetworkRow }, 'network', NetworkRow>;

/** A project sees its own networks and the shared ones. */
export function visibleNetworks(reader: Reader, viewer: Viewer): NetworkQuery {
  const joined = sql(reader)
    .selectFrom('networks')
    .innerJoin('network_segments as segment', 'segment.network_id', 'networks.id')
    .where('segment.position', '=', 0)
    .selectAll('networks')
    .select(['network_type', 'physical_network', 'segmentation_id']);
  const all: NetworkQuery = sql(reader).selectFrom(joined.as('network')).selectAll();
  if (viewer === 'operator') return all;
  return all.where((eb) => eb('project_id', '=', viewer.projectId).or('shared', '=', 1));
}

export async function getNetwork(reader: Reader, viewer: Viewer, id: string): Promise<NetworkRow> {
  const row = await visibleNetworks(reader, viewer).where('id', '=', id).executeTakeFirst();
  if (!row) throw notFound(`Network ${id} could not be found.`, 'NetworkNotFound');
  return row;
}

export function listNetworks(reader: Reader, viewer: Viewer, listing: Listing): Promise<Page<NetworkRow>> {
  return fetchListing(visibleNetworks(reader, viewer), listing, (id) => getNetwork(reader, viewer, id));
}

export async function someNetworkIds(reader: Reader, viewer: Viewer, count: number): Promise<string[]> {
  const rows = await visibleNetworks(reader, viewer).limit(count).execute();
  return rows.map((row) => row.id);
}

export async function insertNetwork(tx: Transaction, row: NetworkTables['networks']): Promise<void> {
  await sql(tx).insertInto('networks').values(row).execute();
}

export async function updateNetwork(
  tx: Transaction,
  clock: Clock,
  id: string,
  changes: Partial<NetworkTables['networks']>,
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

export async function hasPorts(reader: Reader, id: string, exceptProjectId?: string): Promise<boolean> {
  let port = sql(reader).selectFrom('ports').select('id').where('network_id', '=', id).limit(1);
  if (exceptProjectId !== undefined) port = port.where('project_id', '!=', exceptProjectId);
  return (await port.executeTakeFirst()) !== undefined;
}
