import { type Flag, type Reader, runForKeys } from '../../platform/index.ts';
import type { PortColumns } from '../ports/store.ts';

/** `segment_id` is that of its binding. A port that is only held has none. */
export type NodePort = PortColumns & { readonly node_id: string; readonly segment_id: string | null };

/** Its `device_id` is the id of its segment. */
export type Anchor = PortColumns & { readonly host: string | null; readonly address: string | null };

const NODE_PORTS = `select ports.*, segment_id from ports
  left join port_bindings on port_id = ports.id and active = 1`;

const ANCHORS = `select ports.*, host, address from ports
  left join port_bindings as binding on binding.port_id = ports.id
  left join port_addresses as own on own.port_id = ports.id
  where role = 'anchor'`;

export function portsOfNode(reader: Reader, nodeId: string): Promise<NodePort[]> {
  return reader.run(`${NODE_PORTS} where node_id = ?`, [nodeId]);
}

export async function hasNodePorts(reader: Reader, networkId: string): Promise<boolean> {
  const statement = 'select id from ports where node_id is not null and network_id = ? limit 1';
  return (await reader.run(statement, [networkId])).length > 0;
}

export function cabledPortsOn(reader: Reader, networkIds: readonly string[]): Promise<NodePort[]> {
  return runForKeys(reader, `${NODE_PORTS} where node_link = 'cabled' and network_id in`, networkIds);
}

/** The segments of the network that have a cabled port, and whether a machine boots from each. */
export function cabledSegments(reader: Reader, networkId: string): Promise<{ id: string; boots: Flag }[]> {
  const statement = `select segment_id as id, max(case when boot_url is null then 0 else 1 end) as boots
    from ports join port_bindings on port_id = ports.id
    where node_link = 'cabled' and network_id = ? group by segment_id`;
  return reader.run(statement, [networkId]);
}

export function allAnchors(reader: Reader): Promise<Anchor[]> {
  return reader.run(ANCHORS, []);
}

export function anchorsOf(reader: Reader, segmentIds: readonly string[]): Promise<Anchor[]> {
  return runForKeys(reader, `${ANCHORS} and device_id in`, segmentIds);
}

export function cabledNodesOf(reader: Reader, portIds: readonly string[]): Promise<{ node_id: string }[]> {
  return runForKeys(reader, "select node_id from ports where node_link = 'cabled' and id in", portIds);
}

export async function wantsDhcp(reader: Reader, portId: string): Promise<boolean> {
  const statement = `select id from port_addresses join subnets on id = subnet_id
    where port_id = ? and enable_dhcp = 1 limit 1`;
  return (await reader.run(statement, [portId])).length > 0;
}

/** The ports that hold the addresses which are set aside for unknown machines. */
export function sparePorts(reader: Reader): Promise<(PortColumns & { node_id: string; address: string })[]> {
  const statement = `select ports.*, address from ports join port_addresses on port_id = id
    where node_link = 'cabled' and role = 'spare' order by id`;
  return reader.run(statement, []);
}

export async function isBootAddress(reader: Reader, address: string, nodeId?: string): Promise<boolean> {
  const statement = `select node_id, role from ports join port_addresses on port_id = id
    where node_link = 'cabled' and role in ('netboot', 'spare') and address = ?`;
  const [port] = await reader.run<{ node_id: string; role: string }>(statement, [address]);
  if (!port) return false;
  if (nodeId === undefined || port.node_id === nodeId) return true;
  // An unknown machine may have taken any node's spare.
  return port.role === 'spare' && (await sparePorts(reader)).some((spare) => spare.node_id === nodeId);
}

export async function physicalNetworksCalled(reader: Reader, nameOrId: string): Promise<string[]> {
  const statement = `select distinct networks.id from networks
    join network_segments on network_id = networks.id
    where network_type != 'vxlan' and (networks.id = ? or name = ?)`;
  return (await reader.run<{ id: string }>(statement, [nameOrId, nameOrId])).map((row) => row.id);
}
