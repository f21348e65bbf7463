import {
  ApiError,
  badRequest,
  type Caller,
  conflict,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import type { Node } from '../nodes/node.ts';
import { refuseIfBusy } from '../nodes/standing.ts';
import type { VifRequest } from './node-networks.ts';
import { vifIdsOf } from './store.ts';

// The caller holds the node's lock, and has checked the user's right to the node.

export function vifsOf(reader: Reader, nodeId: string): Promise<string[]> {
  return vifIdsOf(reader, nodeId);
}

/** The user must also be one who may change the network's port. */
export async function attachVif(
  bm: Baremetal,
  tx: Transaction,
  caller: Caller,
  node: Node,
  request: VifRequest,
): Promise<void> {
  if (request.portId !== undefined && request.groupId !== undefined) {
    throw badRequest('A VIF takes either port_uuid or portgroup_uuid, and not both.');
  }
  refuseIfBusy(node);
  if ((await vifIdsOf(tx, node.id)).includes(request.id)) {
    throw conflict(`Unable to attach VIF because VIF ${request.id} is already attached to node ${node.id}.`);
  }
  await bm.networks.attach(tx, caller, node, request).catch((error: unknown) => {
    // A 404 would say that the node is missing.
    const isMissing = error instanceof ApiError && error.code === 'PortNotFound';
    throw isMissing ? badRequest(`Unable to attach VIF ${request.id}: no network has such a port.`) : error;
  });
}

export async function detachVif(bm: Baremetal, tx: Transaction, node: Node, vifId: string): Promise<void> {
  refuseIfBusy(node);
  if (!(await vifIdsOf(tx, node.id)).includes(vifId)) {
    throw badRequest(`Unable to detach VIF ${vifId} from node ${node.id} because it is not attached to it.`);
  }
  await bm.networks.detach(tx, node, vifId);
}
