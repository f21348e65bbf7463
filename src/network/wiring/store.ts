import { type Flag, groupBy, type Reader, runForKeys } from '../../platform/index.ts';
import type { AddressRow } from '../addresses/store.ts';
import type { PortColumns } from '../ports/store.ts';
import type { NetworkTables } from '../schema.ts';
import type { SegmentRow } from '../segments/store.ts';

export interface PortFacts extends PortColumns {
  readonly network_up: Flag;
  readonly addresses: readonly AddressRow[];
  readonly groupIds: readonly string[];
}

export type SegmentFacts = SegmentRow & { readonly mtu: number };

async function idsOf(reader: Reader, statement: string, keys: readonly string[]): Promise<string[]> {
  return (await runForKeys<{ id: string }>(reader, statement, keys)).map((row) => row.id);
}

export async function portFacts(reader: Reader, portIds: readonly string[]): Promise<PortFacts[]> {
  const rows = await runForKeys<PortColumns & { network_up: Flag }>(
    reader,
    `select ports.*, networks.admin_state_up as network_up
     from ports join networks on networks.id = network_id where ports.id in`,
    portIds,
  );
  const ids = rows.map((row) => row.id);
  const addressRows = await runForKeys<AddressRow>(
    reader,
    'select * from port_addresses where port_id in',
    ids,
  );
  const groupRows = await runForKeys<NetworkTables['port_groups']>(
    reader,
    'select port_id, group_id from port_groups where port_id in',
    ids,
  );
  const addresses = groupBy(addressRows, (row) => row.port_id);
  const groups = groupBy(groupRows, (row) => row.port_id);
  return rows.map((row) => ({
    ...row,
    addresses: addresses.get(row.id)?.sort((a, b) => a.position - b.position) ?? [],
    groupIds: (groups.get(row.id) ?? []).map((membership) => membership.group_id).sort(),
  }));
}

export function segmentFacts(reader: Reader, segmentIds: readonly string[]): Promise<SegmentFacts[]> {
  const statement = `select segment.*, mtu from network_segments as segment
    join networks on networks.id = network_id where segment.id in`;
  return runForKeys(reader, statement, segmentIds);
}

export function portIdsBoundTo(reader: Reader, hosts: readonly string[]): Promise<string[]> {
  return idsOf(reader, 'select port_id as id from port_bindings where host in', hosts);
}

export function portIdsInGroups(reader: Reader, groupIds: readonly string[]): Promise<string[]> {
  return idsOf(reader, 'select port_id as id from port_groups where group_id in', groupIds);
}

export function freePortIdsOn(reader: Reader, networkIds: readonly string[]): Promise<string[]> {
  const statement = "select id from ports where role = 'guest' and server_id is null and network_id in";
  return idsOf(reader, statement, networkIds);
}

export async function physicalNetworkIds(reader: Reader): Promise<string[]> {
  const statement = "select distinct network_id as id from network_segments where network_type != 'vxlan'";
  return (await reader.run<{ id: string }>(statement, [])).map((row) => row.id);
}
