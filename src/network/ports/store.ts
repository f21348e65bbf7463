import { sql as rawSql, type SelectQueryBuilder } from 'kysely';
import {
  assignmentsOf,
  insertRow,
  notFound,
  type Page,
  type Reader,
  runForKeys,
  type Transaction,
} from '../../platform/index.ts';
import { addressContains } from '../addresses/store.ts';
import type { BindingRow } from '../bindings/store.ts';
import type { NetworkContext } from '../context.ts';
import { notePorts } from '../quotas/port-counts.ts';
import type { Viewer } from '../resource/standard.ts';
import { fetchListing, type Listing } from '../resource/store.ts';
import { type NetworkTables, sql, type VnicType } from '../schema.ts';

export type PortColumns = NetworkTables['ports'];

/** A port with its active binding, whose columns are null while it has none. */
export type PortRow = PortColumns & {
  [Column in 'host' | 'vif_type' | 'vif_details' | 'profile' | 'failure']: BindingRow[Column] | null;
} & { shown_vnic_type: VnicType };

/** A port passes if one of its addresses meets every list that is not empty. */
export interface AddressFilter {
  readonly addresses: readonly string[];
  readonly substrings: readonly string[];
  readonly subnetIds: readonly string[];
}

type PortQuery = SelectQueryBuilder<{ port: PortRow }, 'port', PortRow>;

const SHOWN_VNIC_TYPE = rawSql<VnicType>`case when node_id is null or host is null then vnic_type else 'baremetal' end`;

function visiblePorts(reader: Reader, viewer: Viewer): PortQuery {
  const joined = sql(reader)
    .selectFrom('ports')
    .leftJoin('port_bindings', (join) => join.onRef('port_id', '=', 'ports.id').on('active', '=', 1))
    .selectAll('ports')
    .select(['host', 'vif_type', 'vif_details', 'profile', 'failure'])
    .select(SHOWN_VNIC_TYPE.as('shown_vnic_type'));
  const all: PortQuery = sql(reader).selectFrom(joined.as('port')).selectAll();
  return viewer === 'operator' ? all : all.where('project_id', '=', viewer.projectId);
}

export async function getPort(reader: Reader, viewer: Viewer, id: string): Promise<PortRow> {
  const row = await visiblePorts(reader, viewer).where('id', '=', id).executeTakeFirst();
  if (!row) throw notFound(`Port ${id} could not be found.`, 'PortNotFound');
  return row;
}

export function listPorts(
  reader: Reader,
  viewer: Viewer,
  listing: Listing,
  { addresses, substrings, subnetIds }: AddressFilter,
): Promise<Page<PortRow>> {
  const unfiltered = sql(reader).selectFrom('port_addresses').select('port_id');
  let matches = unfiltered;
  if (addresses.length > 0) matches = matches.where('address', 'in', addresses);
  if (substrings.length > 0) matches = matches.where((eb) => eb.or(substrings.map(addressContains)));
  if (subnetIds.length > 0) matches = matches.where('subnet_id', 'in', subnetIds);

  const visible = visiblePorts(reader, viewer);
  const query = matches === unfiltered ? visible : visible.where('id', 'in', matches);
  return fetchListing(query, listing, (id) => getPort(reader, viewer, id));
}

/** Returns false if the network has a port with that MAC address. */
export async function insertPort(tx: Transaction, row: PortColumns): Promise<boolean> {
  const ending = 'on conflict (network_id, mac_address) do nothing returning id';
  if ((await insertRow(tx, 'ports', row, ending)).length === 0) return false;
  await notePorts(tx, [row], 1);
  return true;
}

/** The port with the id `ownId` does not count. */
export async function isMacFree(
  reader: Reader,
  networkId: string,
  mac: string,
  ownId?: string,
): Promise<boolean> {
  const row = await sql(reader)
    .selectFrom('ports')
    .select('id')
    .where('network_id', '=', networkId)
    .where('mac_address', '=', mac)
    .executeTakeFirst();
  return row === undefined || row.id === ownId;
}

export async function holdsPorts(reader: Reader, serverId: string): Promise<boolean> {
  const port = sql(reader).selectFrom('ports').select('id').where('server_id', '=', serverId).limit(1);
  return (await port.executeTakeFirst()) !== undefined;
}

/** Part of making the port, so no new revision. */
export async function completePort(
  tx: Transaction,
  id: string,
  columns: Partial<PortColumns>,
): Promise<void> {
  await sql(tx).updateTable('ports').set(columns).where('id', '=', id).execute();
}

/** Gives the ports a new revision. Columns that are undefined stay as they are. */
export async function revisePorts(
  { clock }: NetworkContext,
  tx: Transaction,
  ids: readonly string[],
  changes: Partial<PortColumns>,
): Promise<void> {
  const { assignments, values } = assignmentsOf({ ...changes, updated_at: clock.now() });
  const statement = `update ports set ${assignments}, revision_number = revision_number + 1 where id in`;
  await runForKeys(tx, statement, ids, values);
}

/** The same, for a change that agents must hear of. */
export async function updatePorts(
  net: NetworkContext,
  tx: Transaction,
  ids: readonly string[],
  changes: Partial<PortColumns>,
): Promise<void> {
  await revisePorts(net, tx, ids, changes);
  net.announce(tx, { ports: ids });
}

export async function deletePorts(tx: Transaction, ids: readonly string[]): Promise<void> {
  const deletion = sql(tx).deleteFrom('ports').where('id', 'in', ids);
  await notePorts(tx, await deletion.returning(['project_id', 'network_id']).execute(), -1);
}
