import { badRequest, type Caller, conflict, type Reader, type Transaction } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { seesNode } from '../nodes/access.ts';
import type { Node } from '../nodes/node.ts';
import { refuseIfBusy } from '../nodes/nodes.ts';
import { findNode } from '../nodes/store.ts';
import type { Records } from '../records.ts';
import type { Carrier } from './store.ts';

/** Whoever sees a node sees its ports and port groups. */
export async function requireCarrier<Item extends Carrier>(
  reader: Reader,
  caller: Caller,
  records: Records<Item>,
  idOrName: string,
): Promise<Item> {
  const item = await records.require(reader, idOrName);
  const node = await findNode(reader, item.node_id);
  if (!node || !seesNode(caller, node)) throw records.missing(idOrName);
  return item;
}

export async function lockCarrier<Item extends Carrier>(
  bm: Baremetal,
  tx: Transaction,
  records: Records<Item>,
  idOrName: string,
): Promise<{ item: Item; node: Node }> {
  const found = await records.require(tx, idOrName);
  const node = await bm.nodes.lock(tx, found.node_id);
  const item = await records.require(tx, found.id);
  // It may have gone to another node while this waited.
  return node?.id === item.node_id ? { item, node } : lockCarrier(bm, tx, records, item.id);
}

/** For a node that a body names, where a missing one is the request's fault. */
export async function lockNamedNode(bm: Baremetal, tx: Transaction, nodeId: string): Promise<Node> {
  const node = await bm.nodes.lock(tx, nodeId);
  if (!node) throw badRequest(`Node ${nodeId} could not be found.`);
  return node;
}

/** Addresses, bindings and switches were set up from the cabling as it is. */
export function refuseIfInUse(node: Node, carrier: Carrier): void {
  refuseIfBusy(node);
  if (carrier.vif_id === null) return;
  const kind = 'group_id' in carrier ? 'Port' : 'Port group';
  throw conflict(`${kind} ${carrier.id} carries the VIF ${carrier.vif_id}. Detach that first.`);
}
