import type { SelectQueryBuilder } from 'kysely';
import {
  type Clock,
  marksFor,
  notFound,
  type Page,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import { usableNetworks } from '../networks/store.ts';
import type { Viewer } from '../resource/standard.ts';
import { fetchListing, type Listing, nextRevision } from '../resource/store.ts';
import { type NetworkTables, sql } from '../schema.ts';
import type { Layout } from './layout.ts';

export type SubnetRow = NetworkTables['subnets'];
type LayoutColumns = Pick<SubnetRow, 'gateway_ip' | 'allocation_pools' | 'dns_nameservers' | 'host_routes'>;

export function layoutOf(row: LayoutColumns): Layout {
  return {
    gateway: row.gateway_ip,
    pools: JSON.parse(row.allocation_pools),
    dnsServers: JSON.parse(row.dns_nameservers),
    routes: JSON.parse(row.host_routes),
  };
}

export function layoutColumns(layout: Layout): LayoutColumns {
  return {
    gateway_ip: layout.gateway,
    allocation_pools: JSON.stringify(layout.pools),
    dns_nameservers: JSON.stringify(layout.dnsServers),
    host_routes: JSON.stringify(layout.routes),
  };
}

type SubnetQuery = SelectQueryBuilder<{ subnet: SubnetRow }, 'subnet', SubnetRow>;

/** A project sees the subnets of the networks that it can use. `shared` is there to filter and sort by. */
function visibleSubnets(reader: Reader, viewer: Viewer): SubnetQuery {
  const joined = sql(reader)
    .selectFrom('subnets')
    .innerJoin(usableNetworks(reader, viewer).as('visible'), 'visible.id', 'subnets.network_id')
    .selectAll('subnets')
    .select('visible.shared');
  return sql(reader).selectFrom(joined.as('subnet')).selectAll();
}

export async function getSubnet(reader: Reader, viewer: Viewer, id: string): Promise<SubnetRow> {
  const row = await visibleSubnets(reader, viewer).where('id', '=', id).executeTakeFirst();
  if (!row) throw notFound(`Subnet ${id} could not be found.`, 'SubnetNotFound');
  return row;
}

export function listSubnets(reader: Reader, viewer: Viewer, listing: Listing): Promise<Page<SubnetRow>> {
  return fetchListing(visibleSubnets(reader, viewer), listing, (id) => getSubnet(reader, viewer, id));
}

/** Oldest first, which is the order in which they give out addresses. */
export async function subnetsOn(reader: Reader, networkIds: readonly string[]): Promise<SubnetRow[]> {
  if (networkIds.length === 0) return [];
  const statement = `select * from subnets where network_id in ${marksFor(networkIds.length)} order by created_at, id`;
  return reader.run(statement, networkIds);
}

export async function insertSubnet(tx: Transaction, row: SubnetRow): Promise<void> {
  await sql(tx).insertInto('subnets').values(row).execute();
}

export async function updateSubnet(
  tx: Transaction,
  clock: Clock,
  id: string,
  changes: Partial<SubnetRow>,
): Promise<void> {
  await sql(tx)
    .updateTable('subnets')
    .set({ ...changes, ...nextRevision(clock) })
    .where('id', '=', id)
    .execute();
}

export async function deleteSubnet(tx: Transaction, id: string): Promise<void> {
  await sql(tx).deleteFrom('subnets').where('id', '=', id).execute();
}
