import { parseMac } from '../../network/index.ts';
import { badRequest, conflict, invalidField, type Transaction } from '../../platform/index.ts';
import { differing } from '../changes.ts';
import type { Baremetal } from '../context.ts';
import type { Node } from '../nodes/node.ts';
import { refuseIfBusy } from '../nodes/nodes.ts';
import type { Fields } from '../records.ts';
import { lockNamedNode, refuseIfInUse } from './carriers.ts';
import { groupRecords, type Port, portRecords } from './store.ts';
import { parseSwitchPort } from './switch-port.ts';

const LONGEST_PHYSICAL_NETWORK = 64;

export type PortFields = Partial<Omit<Fields<Port>, 'vif_id'>>;

export interface NewPort extends Omit<PortFields, 'node_id'> {
  readonly id?: string;
  readonly address: string;
}

function parsed<Given extends PortFields>(fields: Given): Given {
  const { address, local_link_connection: link, physical_network: physical } = fields;
  if (physical === '' || (physical?.length ?? 0) > LONGEST_PHYSICAL_NETWORK) {
    throw invalidField('physical_network', `It must have 1 to ${LONGEST_PHYSICAL_NETWORK} characters.`);
  }
  return {
    ...fields,
    ...(address !== undefined && { address: parseMac(address, 'address') }),
    ...(link && { local_link_connection: parseSwitchPort(link) }),
  };
}

async function checkMembership(
  tx: Transaction,
  node: Node,
  port: Fields<Port>,
  portId?: string,
): Promise<void> {
  if (port.group_id === null) return;
  const group = await groupRecords.find(tx, port.group_id);
  if (!group) throw badRequest(groupRecords.missing(port.group_id).message);
  if (group.node_id !== node.id) throw badRequest(`Port group ${group.id} belongs to another node.`);
  refuseIfInUse(node, group);
  if (port.pxe_enabled && !group.standalone_ports_supported) {
    throw conflict(`Port group ${group.id} supports no standalone ports, so none of its ports can have PXE.`);
  }
  const members = await portRecords.all(tx, { group_id: group.id });
  const other = members.find(({ id }) => id !== portId);
  if (other && other.physical_network !== port.physical_network) {
    throw conflict(
      `The ports of group ${group.id} must share one physical network, which is ${other.physical_network ?? 'none'}.`,
    );
  }
}

async function refuseIfPortInUse(tx: Transaction, node: Node, port: Port): Promise<void> {
  refuseIfInUse(node, port);
  if (port.group_id !== null) refuseIfInUse(node, await groupRecords.require(tx, port.group_id));
}

/** The caller holds the node's lock, here and below. */
export async function createPort(bm: Baremetal, tx: Transaction, node: Node, fields: NewPort): Promise<Port> {
  refuseIfBusy(node);
  const draft = {
    group_id: null,
    pxe_enabled: true,
    physical_network: null,
    local_link_connection: {},
    extra: {},
    ...parsed(fields),
    node_id: node.id,
    vif_id: null,
  };
  await checkMembership(tx, node, draft);
  return portRecords.insert(tx, bm.clock.now(), draft);
}

export async function editPort(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  port: Port,
  wanted: PortFields,
): Promise<Port> {
  const change = differing(port, parsed(wanted));
  if (Object.keys(change).some((field) => field !== 'extra')) {
    await refuseIfPortInUse(tx, node, port);
    const destination = change.node_id ? await lockNamedNode(bm, tx, change.node_id) : node;
    refuseIfBusy(destination);
    await checkMembership(tx, destination, { ...port, ...change }, port.id);
  }
  return portRecords.update(tx, bm.clock.now(), port, change);
}

export async function deletePort(tx: Transaction, node: Node, port: Port): Promise<void> {
  await refuseIfPortInUse(tx, node, port);
  await portRecords.remove(tx, port.id);
}
