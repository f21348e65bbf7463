import type { Reader, Transaction } from '../../platform/index.ts';
import type { Node } from '../nodes/node.ts';

/** Where a node's NICs lead. */
export type Side = 'provisioning' | 'tenant' | 'nowhere';

/** Joins nodes to networks. Whoever passes a transaction and a node holds that node's lock, but for the test of nodes. */
export interface NodeNetworks {
  /** Throws a 400 with the reason if no node could ever carry one of the server's networks, as with VXLAN. */
  checkServer(tx: Transaction, serverId: string): Promise<void>;
  /** A test of nodes: why one cannot carry all of the server's ports, as it would follow "3 nodes". */
  nodeCheck(tx: Transaction, serverId: string): Promise<(node: Node) => Promise<string | undefined>>;
  /** Makes each of the server's ports a VIF of a node that has passed the test, with the MAC of its NIC. */
  attachServer(tx: Transaction, node: Node, serverId: string, zone: string): Promise<void>;
  /** Takes every VIF off the node. The ports stay, unbound, and no longer have the NICs' MACs. */
  detachAll(tx: Transaction, node: Node): Promise<void>;
  /** Throws a 400 that says why the node cannot boot from the provisioning network. */
  checkProvisioning(reader: Reader, node: Node): Promise<void>;
  /** Stores where the NICs should lead. Addresses, DHCP and switches follow after the commit. */
  connect(tx: Transaction, node: Node, side: Side): Promise<void>;
  /** Resolves once they have. If the signal aborts first, it throws with what is in the way. */
  untilConnected(node: Node, signal: AbortSignal): Promise<void>;
}
