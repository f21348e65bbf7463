import { type Caller, conflict, type Reader, type Transaction } from '../../platform/index.ts';
import type { Segment } from '../../protocol/index.ts';
import { followMac } from '../addresses/automatic.ts';
import { binderFor, swapBindings, unbindPorts } from '../bindings/bindings.ts';
import { decideBinding, type PortToBind } from '../bindings/decide.ts';
import { type BindingRow, bindingsOf, type SegmentUse, segmentUses } from '../bindings/store.ts';
import type { NetworkContext } from '../context.ts';
import type { BindingNic, Fit, NodeLink, NodeNic, OfferedPort } from '../node-ports.ts';
import { refuseIfHeld } from '../ports/changes.ts';
import { SERVER_OWNER_PREFIX } from '../ports/lifecycle.ts';
import { chooseMac } from '../ports/mac-address.ts';
import { lockForWrite } from '../ports/ports.ts';
import { getPort, isMacFree, updatePorts } from '../ports/store.ts';
import { segmentOf, segmentsById } from '../segments/store.ts';
import { idsOf, lockHeldPorts } from '../servers/placing.ts';
import { gatewayObstacle, settleAnchors } from './anchors.ts';
import { type NodePort, portsOfNode, wantsDhcp } from './store.ts';

// How a tenant's port becomes a VIF of a bare-metal node, and stops being one.

export function fitOf(port: PortToBind, uses: readonly SegmentUse[], nic: BindingNic): Fit {
  const { segment_id: segmentId, failure } = decideBinding(port, uses, nic);
  const use = uses.find(({ id }) => id === segmentId);
  return use ? { segment: segmentOf(use), segmentId: use.id } : { obstacle: String(failure) };
}

function offer(port: PortToBind, uses: readonly SegmentUse[]): OfferedPort {
  return { id: port.id, networkId: port.network_id, fit: (nic) => fitOf(port, uses, nic) };
}

export async function portsOfServer(tx: Transaction, serverId: string): Promise<OfferedPort[]> {
  const ports = await lockHeldPorts(tx, serverId);
  const uses = ports.length > 0 ? await segmentUses(tx, ports) : [];
  return ports.map((port) => offer(port, uses));
}

export async function freePort(tx: Transaction, caller: Caller, portId: string): Promise<OfferedPort> {
  const port = await lockForWrite(tx, caller, portId);
  refuseIfHeld(port, 'be attached to a node');
  if (port.host !== null && port.failure === null) {
    throw conflict(`Port ${port.id} is bound to a host, so it cannot be attached to a node.`, 'PortBound');
  }
  return offer(port, await segmentUses(tx, [port]));
}

export function canTakeMac(reader: Reader, port: OfferedPort, mac: string): Promise<boolean> {
  return isMacFree(reader, port.networkId, mac, port.id);
}

export async function canServe(
  net: NetworkContext,
  reader: Reader,
  port: OfferedPort,
  nic: BindingNic,
): Promise<boolean> {
  const fit = port.fit(nic);
  if (fit.obstacle !== undefined) return false;
  if (!(await wantsDhcp(reader, port.id))) return true;
  const duty = { networkId: port.networkId, segmentId: fit.segmentId, boots: false };
  return (await gatewayObstacle(net, reader, duty)) === undefined;
}

/** Returns the MAC to store. The port's automatic IPv6 addresses change with it. */
async function takeMac(
  tx: Transaction,
  portId: string,
  networkId: string,
  wanted: string | null,
): Promise<string> {
  const mac = await chooseMac(networkId, wanted, (tried) => isMacFree(tx, networkId, tried, portId));
  await followMac(tx, portId, mac);
  return mac;
}

/** Any other binding of the port goes, as a node's port cannot move. */
export async function bindToNic(
  net: NetworkContext,
  tx: Transaction,
  port: PortToBind,
  nic: BindingNic,
): Promise<void> {
  const [binding] = (await binderFor(tx, [port]))(nic) as [BindingRow];
  if (binding.failure !== null) throw conflict(`Node ${nic.nodeId} ${binding.failure}.`);
  await swapBindings(net, tx, await bindingsOf(tx, [port.id]), [binding]);
}

export async function plug(
  net: NetworkContext,
  tx: Transaction,
  { id, networkId }: OfferedPort,
  nic: NodeNic,
  zone: string | undefined,
): Promise<void> {
  await bindToNic(net, tx, await getPort(tx, 'operator', id), nic);
  await updatePorts(net, tx, [id], {
    mac_address: await takeMac(tx, id, networkId, nic.macAddress),
    node_id: nic.nodeId,
    device_owner: zone === undefined ? undefined : SERVER_OWNER_PREFIX + zone,
  });
}

export async function lockNetworksOf(tx: Transaction, ports: readonly NodePort[]): Promise<string[]> {
  const networkIds = [...new Set(ports.map((port) => port.network_id))];
  await tx.lock('network', networkIds);
  return networkIds;
}

export async function vifsOfNode(reader: Reader, nodeId: string): Promise<NodePort[]> {
  return (await portsOfNode(reader, nodeId)).filter((port) => port.role === 'guest');
}

export async function unplug(
  net: NetworkContext,
  tx: Transaction,
  ports: readonly NodePort[],
): Promise<void> {
  if (ports.length === 0) return;
  const networkIds = await lockNetworksOf(tx, ports);
  await unbindPorts(net, tx, idsOf(ports));
  for (const { id, network_id: networkId, segment_id: segmentId } of ports) {
    const mac = segmentId === null ? undefined : await takeMac(tx, id, networkId, null);
    await updatePorts(net, tx, [id], { node_id: null, node_link: 'off', mac_address: mac });
  }
  if (ports.some((port) => port.node_link === 'cabled')) await settleAnchors(net, tx, networkIds);
}

export async function unplugOne(
  net: NetworkContext,
  tx: Transaction,
  nodeId: string,
  portId: string,
): Promise<void> {
  const port = (await vifsOfNode(tx, nodeId)).find(({ id }) => id === portId);
  if (!port) return;
  if (port.server_id !== null) refuseIfHeld(port, 'be detached from its node');
  await unplug(net, tx, [port]);
}

export async function segmentsOf(reader: Reader, nodeId: string): Promise<Map<string, Segment>> {
  const segments = new Map<string, Segment>();
  for (const { id, segment_id: segmentId } of await vifsOfNode(reader, nodeId)) {
    const [row] = segmentId === null ? [] : await segmentsById(reader, [segmentId]);
    if (row) segments.set(id, segmentOf(row));
  }
  return segments;
}

/** Returns whether that changed any port. */
export async function setLink(
  net: NetworkContext,
  tx: Transaction,
  nodeId: string,
  link: NodeLink,
): Promise<boolean> {
  const bound = (await vifsOfNode(tx, nodeId)).filter((port) => port.segment_id !== null);
  const ports = bound.filter((port) => port.node_link !== link);
  if (ports.length === 0) return false;
  const networkIds = await lockNetworksOf(tx, ports);
  const status = link === 'assumed' ? 'ACTIVE' : 'DOWN';
  await updatePorts(net, tx, idsOf(ports), { node_link: link, status, wiring_fault: null });
  const concernsDhcp = link === 'cabled' || ports.some((port) => port.node_link === 'cabled');
  if (concernsDhcp) await settleAnchors(net, tx, networkIds);
  return true;
}
