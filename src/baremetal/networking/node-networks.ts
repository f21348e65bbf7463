import type { NodePorts } from '../../network/index.ts';
import type { Caller, Reader, Transaction } from '../../platform/index.ts';
import type { Node } from '../nodes/node.ts';
import type { NodeChanged } from '../nodes/nodes.ts';
import { OCCUPIED_STATES } from '../provision/states.ts';
import { Attachments } from './attachments.ts';
import { Connection, type ConnectionParts } from './connection.ts';

/** Where a node's NICs lead. */
export type Side = 'provisioning' | 'tenant' | 'nowhere';

export interface VifRequest {
  /** The id of a network's port. */
  readonly id: string;
  /** The NIC, or else the port group, that is to carry it. With neither, Berth chooses. */
  readonly portId?: string | undefined;
  readonly groupId?: string | undefined;
}

/** Joins nodes to networks. Whoever passes a transaction and a node holds that node's lock, but for the test of nodes. */
export interface NodeNetworks extends Pick<NodePorts, 'findBootNetwork' | 'bootObstacle' | 'bootGateways'> {
  /** Throws a 400 with the reason if no node could ever carry one of the server's networks, as with VXLAN. */
  checkServer(tx: Transaction, serverId: string): Promise<void>;
  /** A test of nodes: why one cannot carry all of the server's ports, as it would follow "3 nodes". */
  nodeCheck(tx: Transaction, serverId: string): Promise<(node: Node) => Promise<string | undefined>>;
  /** Makes each of the server's ports a VIF of a node that has passed the test, with the MAC of its NIC. */
  attachServer(tx: Transaction, node: Node, serverId: string, zone: string): Promise<void>;
  attach(tx: Transaction, caller: Caller, node: Node, request: VifRequest): Promise<void>;
  detach(tx: Transaction, node: Node, vifId: string): Promise<void>;
  /** Takes every VIF off the node. The ports stay, unbound, and no longer have the NICs' MACs. */
  detachAll(tx: Transaction, node: Node): Promise<void>;
  /** Throws a 400 that says why the node cannot boot from the provisioning network. Only an inspection needs no known NIC. */
  checkProvisioning(reader: Reader, node: Node, job?: 'deploy' | 'clean' | 'inspect'): Promise<void>;
  /** Stores where the NICs should lead. Addresses, DHCP and switches follow after the commit. */
  connect(tx: Transaction, node: Node, side: Side): Promise<void>;
  /** Resolves once they have. If the signal aborts first, it throws with what is in the way. */
  untilConnected(node: Node, signal: AbortSignal): Promise<void>;
  readonly isBootAddress: NodePorts['isBootAddress'];
}

/** The next holder must not inherit the last one's networks. A deployed node keeps them until its teardown. */
function hasLostHolder({ before, after }: NodeChanged): boolean {
  if (after.server_id !== null || OCCUPIED_STATES.has(after.provision_state)) return false;
  return (['owner', 'lessee'] as const).some((role) => before[role] !== null && before[role] !== after[role]);
}

export function createNodeNetworks(parts: ConnectionParts, ports: NodePorts): NodeNetworks {
  const connection = new Connection(parts, ports);
  const attachments = new Attachments(parts.clock, ports, connection);
  parts.nodes.removing.register(async (tx, node) => {
    await attachments.detachAll(tx, node);
    await connection.connect(tx, node, 'nowhere');
  });
  parts.nodes.changed.register(async (tx, change) => {
    if (hasLostHolder(change)) await attachments.detachAll(tx, change.after);
  });
  return {
    checkServer: (tx, serverId) => attachments.checkServer(tx, serverId),
    nodeCheck: (tx, serverId) => attachments.nodeCheck(tx, serverId),
    attachServer: (tx, node, serverId, zone) => attachments.attachServer(tx, node, serverId, zone),
    attach: (tx, caller, node, request) => attachments.attach(tx, caller, node, request),
    detach: (tx, node, vifId) => attachments.detach(tx, node, vifId),
    detachAll: (tx, node) => attachments.detachAll(tx, node),
    checkProvisioning: (reader, node, job) => connection.checkProvisioning(reader, node, job),
    connect: (tx, node, side) => connection.connect(tx, node, side),
    untilConnected: (node, signal) => connection.untilConnected(node, signal),
    isBootAddress: ports.isBootAddress,
    findBootNetwork: ports.findBootNetwork,
    bootObstacle: ports.bootObstacle,
    bootGateways: ports.bootGateways,
  };
}
