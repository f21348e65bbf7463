import { sql as rawSql, type SelectQueryBuilder } from 'kysely';
import {
  batchesOf,
  type Clock,
  groupBy,
  notFound,
  type Page,
  type Reader,
  runForKeys,
  type Transaction,
} from '../../platform/index.ts';
import { addressesOf } from '../addresses/store.ts';
import type { Viewer } from '../resource/standard.ts';
import { fetchListing, type Listing, nextRevision } from '../resource/store.ts';
import { GATEWAY_OWNER, INTERFACE_OWNER } from '../routers/links.ts';
import { type NetworkTables, sql } from '../schema.ts';

export type FloatingIpColumns = NetworkTables['floatingips'];

/** With what the port that holds its address says of it. */
export type FloatingIpRow = FloatingIpColumns & { router_id: string | null; status: string };

type FloatingIpQuery = SelectQueryBuilder<{ floatingip: FloatingIpRow }, 'floatingip', FloatingIpRow>;

function visibleFloatingIps(reader: Reader, viewer: Viewer): FloatingIpQuery {
  const status = rawSql<string>`case when ports.router_id is null then 'DOWN' else ports.status end`;
  const joined = sql(reader)
    .selectFrom('floatingips')
    .innerJoin('ports', 'ports.id', 'floating_port_id')
    .selectAll('floatingips')
    .select(['ports.router_id', status.as('status')]);
  const all: FloatingIpQuery = sql(reader).selectFrom(joined.as('floatingip')).selectAll();
  return viewer === 'operator' ? all : all.where('project_id', '=', viewer.projectId);
}

export async function getFloatingIp(reader: Reader, viewer: Viewer, id: string): Promise<FloatingIpRow> {
  const row = await visibleFloatingIps(reader, viewer).where('id', '=', id).executeTakeFirst();
  if (!row) throw notFound(`Floating IP ${id} could not be found.`, 'FloatingIPNotFound');
  return row;
}

export function listFloatingIps(
  reader: Reader,
  viewer: Viewer,
  listing: Listing,
): Promise<Page<FloatingIpRow>> {
  return fetchListing(visibleFloatingIps(reader, viewer), listing, (id) => getFloatingIp(reader, viewer, id));
}

export async function floatingIpsBy(
  reader: Reader,
  column: 'port_id' | 'router_id' | 'floating_network_id',
  ids: readonly string[],
): Promise<FloatingIpRow[]> {
  const all = visibleFloatingIps(reader, 'operator').orderBy('id');
  const rows: FloatingIpRow[] = [];
  for (const batch of batchesOf(ids)) rows.push(...(await all.where(column, 'in', batch).execute()));
  return rows;
}

/** The routers that join the subnet to the external network, oldest first, with their addresses in the subnet. */
export async function routersBetween(
  reader: Reader,
  subnet: { readonly id: string; readonly network_id: string },
  externalNetworkId: string,
): Promise<{ routerId: string; address: string }[]> {
  // The addresses are not joined, or SQLite would walk all those of the subnet.
  const interfaces = await sql(reader)
    .selectFrom('ports as inside')
    .innerJoin('ports as outside', 'outside.router_id', 'inside.router_id')
    .select(['inside.id', 'inside.device_id as routerId'])
    .where('inside.network_id', '=', subnet.network_id)
    .where('inside.router_id', 'is not', null)
    .where('inside.device_owner', '=', INTERFACE_OWNER)
    .where('outside.network_id', '=', externalNetworkId)
    .where('outside.device_owner', '=', GATEWAY_OWNER)
    .orderBy('inside.created_at')
    .orderBy('inside.id')
    .execute();
  const portIds = interfaces.map((port) => port.id);
  const addresses = (await addressesOf(reader, portIds)).filter((row) => row.subnet_id === subnet.id);
  return interfaces.flatMap(({ id, routerId }) => {
    return addresses.filter((row) => row.port_id === id).map(({ address }) => ({ routerId, address }));
  });
}

/** By port id, oldest first. Ports that have none are left out. */
export async function floatingAddressesOf(
  reader: Reader,
  portIds: readonly string[],
): Promise<Map<string, string[]>> {
  const rows = await runForKeys<{ port_id: string; floating_ip_address: string; created_at: number }>(
    reader,
    'select port_id, floating_ip_address, created_at from floatingips where port_id in',
    portIds,
  );
  rows.sort((a, b) => a.created_at - b.created_at);
  const byPort = groupBy(rows, (row) => row.port_id);
  return new Map([...byPort].map(([id, own]) => [id, own.map((row) => row.floating_ip_address)]));
}

export async function insertFloatingIp(tx: Transaction, row: FloatingIpColumns): Promise<void> {
  await sql(tx).insertInto('floatingips').values(row).execute();
}

/** Columns that are undefined stay as they are. */
export async function updateFloatingIp(
  tx: Transaction,
  clock: Clock,
  id: string,
  changes: Partial<FloatingIpColumns>,
): Promise<void> {
  await sql(tx)
    .updateTable('floatingips')
    .set({ ...changes, ...nextRevision(clock) })
    .where('id', '=', id)
    .execute();
}

export async function deleteFloatingIp(tx: Transaction, id: string): Promise<void> {
  await sql(tx).deleteFrom('floatingips').where('id', '=', id).execute();
}
