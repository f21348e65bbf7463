import { parseMac } from '../../network/index.ts';
import { badRequest, conflict, type Transaction } from '../../platform/index.ts';
import { differing } from '../changes.ts';
import type { Baremetal } from '../context.ts';
import { checkName } from '../names.ts';
import type { Node } from '../nodes/node.ts';
import { refuseIfBusy } from '../nodes/nodes.ts';
import type { Fields } from '../records.ts';
import { lockNamedNode, refuseIfInUse } from './carriers.ts';
import { groupRecords, type PortGroup, portRecords } from './store.ts';

export type GroupFields = Partial<Omit<Fields<PortGroup>, 'vif_id'>>;

function parsed<Given extends GroupFields>(fields: Given): Given {
  checkName(fields.name);
  return typeof fields.address === 'string'
    ? { ...fields, address: parseMac(fields.address, 'address') }
    : fields;
}

async function refuseIfHasPorts(tx: Transaction, group: PortGroup, what: string): Promise<void> {
  const members = await portRecords.all(tx, { group_id: group.id });
  if (members.length > 0)
    throw badRequest(`Port group ${group.id} cannot ${what}, because it contains ports.`);
}

/** The caller holds the node's lock, here and below. */
export function createGroup(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  fields: GroupFields & { readonly id?: string },
): Promise<PortGroup> {
  refuseIfBusy(node);
  return groupRecords.insert(tx, bm.clock.now(), {
    name: null,
    address: null,
    mode: 'active-backup',
    properties: {},
    standalone_ports_supported: true,
    extra: {},
    ...parsed(fields),
    node_id: node.id,
    vif_id: null,
  });
}

export async function editGroup(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  group: PortGroup,
  wanted: GroupFields,
): Promise<PortGroup> {
  const change = differing(group, parsed(wanted));
  if (Object.keys(change).some((field) => field !== 'extra' && field !== 'name')) refuseIfInUse(node, group);
  if (change.node_id) {
    refuseIfBusy(await lockNamedNode(bm, tx, change.node_id));
    await refuseIfHasPorts(tx, group, 'go to another node');
  }
  if (change.standalone_ports_supported === false) {
    const members = await portRecords.all(tx, { group_id: group.id });
    const standalone = members.find((port) => port.pxe_enabled || port.vif_id !== null);
    if (standalone) throw conflict(`Port ${standalone.id} has PXE or a VIF, so it needs to stand alone.`);
  }
  return groupRecords.update(tx, bm.clock.now(), group, change);
}

export async function deleteGroup(tx: Transaction, node: Node, group: PortGroup): Promise<void> {
  refuseIfInUse(node, group);
  await refuseIfHasPorts(tx, group, 'be deleted');
  await groupRecords.remove(tx, group.id);
}
