import { groupBy, type Reader } from '../../platform/index.ts';
import { addressContains } from '../addresses/store.ts';
import type { PortToBind } from '../bindings/decide.ts';
import { floatingAddressesOf } from '../floating-ips/store.ts';
import type { IpVersion } from '../ip.ts';
import type { PortColumns } from '../ports/store.ts';
import { sql } from '../schema.ts';
import { groupNamesOfPorts } from '../security-groups/members.ts';
import type { SegmentColumns } from '../segments/store.ts';
import type { ServerPort } from '../server-ports.ts';

export type HeldPort = PortToBind & Pick<PortColumns, 'made_for_server' | 'nic_index'>;
type BoundPort = Pick<PortColumns, 'id' | 'network_id' | 'mac_address'> & SegmentColumns & { mtu: number };

export function heldPorts(reader: Reader, serverId: string): Promise<HeldPort[]> {
  const statement = `select id, network_id, made_for_server, nic_index, admin_state_up, port_security_enabled, vnic_type
    from ports where server_id = ? order by nic_index`;
  return reader.run(statement, [serverId]);
}

export function boundPorts(reader: Reader, serverId: string): Promise<BoundPort[]> {
  const statement = `select ports.id, ports.network_id, mac_address, mtu, network_type, physical_network, segmentation_id
    from ports join networks on networks.id = ports.network_id
    join port_bindings on port_id = ports.id join network_segments as segment on segment.id = segment_id
    where server_id = ? and active = 1 order by nic_index`;
  return reader.run(statement, [serverId]);
}

export async function portsOf(
  reader: Reader,
  serverIds: readonly string[],
): Promise<Map<string, ServerPort[]>> {
  const byServer = new Map<string, ServerPort[]>();
  if (serverIds.length === 0) return byServer;
  // A port loses its automatic addresses with their subnet, and may be left with none.
  const rows = await sql(reader)
    .selectFrom('ports')
    .innerJoin('networks', 'networks.id', 'ports.network_id')
    .leftJoin('port_addresses', 'port_id', 'ports.id')
    .select(['ports.id', 'server_id', 'network_id', 'networks.name', 'mac_address', 'status'])
    .select(['subnet_id', 'address'])
    .where('server_id', 'in', serverIds)
    .$narrowType<{ server_id: string }>()
    .orderBy('nic_index')
    .orderBy('position')
    .execute();

  const byPort = groupBy(rows, (row) => row.id);
  const floatingIps = await floatingAddressesOf(reader, [...byPort.keys()]);
  const groupNames = await groupNamesOfPorts(reader, [...byPort.keys()]);
  for (const addresses of byPort.values()) {
    const [row] = addresses;
    const port: ServerPort = {
      id: row.id,
      networkId: row.network_id,
      networkName: row.name,
      macAddress: row.mac_address,
      status: row.status,
      fixedIps: addresses.flatMap(({ subnet_id: subnetId, address }) => {
        if (subnetId === null || address === null) return [];
        return [{ subnetId, address, ipVersion: address.includes(':') ? 6 : 4 }];
      }),
      floatingIps: floatingIps.get(row.id) ?? [],
      groupNames: groupNames.get(row.id) ?? [],
    };
    byServer.set(row.server_id, [...(byServer.get(row.server_id) ?? []), port]);
  }
  return byServer;
}

export async function serversByAddress(
  reader: Reader,
  text: string,
  ipVersion: IpVersion,
): Promise<string[]> {
  const rows = await sql(reader)
    .selectFrom('port_addresses')
    .innerJoin('ports', 'ports.id', 'port_id')
    .innerJoin('subnets', 'subnets.id', 'subnet_id')
    .select('server_id')
    .distinct()
    .where('server_id', 'is not', null)
    .$narrowType<{ server_id: string }>()
    .where('ip_version', '=', ipVersion)
    .where(addressContains(text))
    .execute();
  return rows.map((row) => row.server_id);
}
