import type { SelectQueryBuilder } from 'kysely';
import { type Clock, notFound, type Page, type Reader, type Transaction } from '../../platform/index.ts';
import type { IpVersion } from '../ip.ts';
import type { Viewer } from '../resource/standard.ts';
import { fetchListing, type Listing, nextRevision } from '../resource/store.ts';
import { type NetworkTables, sql } from '../schema.ts';

export type SubnetPoolRow = NetworkTables['subnetpools'];

export interface Allocation {
  readonly cidr: string;
  readonly project_id: string;
}

type PoolQuery = SelectQueryBuilder<NetworkTables, 'subnetpools', SubnetPoolRow>;

export function prefixesOf(pool: Pick<SubnetPoolRow, 'prefixes'>): string[] {
  return JSON.parse(pool.prefixes);
}

function visiblePools(reader: Reader, viewer: Viewer): PoolQuery {
  const all = sql(reader).selectFrom('subnetpools').selectAll();
  if (viewer === 'operator') return all;
  return all.where((eb) => eb('project_id', '=', viewer.projectId).or('shared', '=', 1));
}

export async function getSubnetPool(reader: Reader, viewer: Viewer, id: string): Promise<SubnetPoolRow> {
  const row = await visiblePools(reader, viewer).where('id', '=', id).executeTakeFirst();
  if (!row) throw notFound(`Subnet pool ${id} could not be found.`, 'SubnetPoolNotFound');
  return row;
}

export function findDefaultPool(
  reader: Reader,
  viewer: Viewer,
  version: IpVersion,
): Promise<SubnetPoolRow | undefined> {
  const defaults = visiblePools(reader, viewer).where('is_default', '=', 1);
  return defaults.where('ip_version', '=', version).executeTakeFirst();
}

export function listSubnetPools(
  reader: Reader,
  viewer: Viewer,
  listing: Listing,
): Promise<Page<SubnetPoolRow>> {
  return fetchListing(visiblePools(reader, viewer), listing, (id) => getSubnetPool(reader, viewer, id));
}

/** The pool's subnets are its only record of what it has given out. */
export function allocationsOf(reader: Reader, poolId: string): Promise<Allocation[]> {
  const subnets = sql(reader).selectFrom('subnets').select(['cidr', 'project_id']);
  return subnets.where('subnetpool_id', '=', poolId).execute();
}

export async function insertSubnetPool(tx: Transaction, row: SubnetPoolRow): Promise<void> {
  await sql(tx).insertInto('subnetpools').values(row).execute();
}

export async function updateSubnetPool(
  tx: Transaction,
  clock: Clock,
  id: string,
  changes: Partial<SubnetPoolRow>,
): Promise<void> {
  await sql(tx)
    .updateTable('subnetpools')
    .set({ ...changes, ...nextRevision(clock) })
    .where('id', '=', id)
    .execute();
}

export async function deleteSubnetPool(tx: Transaction, id: string): Promise<void> {
  await sql(tx).deleteFrom('subnetpools').where('id', '=', id).execute();
}
