import { conflict, type Transaction } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import type { ProvisionState } from '../provision/states.ts';
import { refuseIfProtected } from '../provision/verbs.ts';
import { refuseIfServers } from './access.ts';
import { checkFields, type NodeFields } from './fields.ts';
import { chooseInterfaces, requireDriver } from './interfaces.ts';
import { labelOf, type Node } from './node.ts';
import { refuseIfBusy } from './nodes.ts';

const REMOVABLE_STATES: readonly ProvisionState[] = ['enroll', 'manageable', 'available', 'adopt failed'];

export interface NewNode extends NodeFields {
  readonly id?: string;
  readonly driver: string;
  /** The default is `enroll`. */
  readonly provision_state?: 'enroll' | 'available';
}

/** The caller authorises, here and in the other use cases that take a node and a transaction. */
export async function createNode(bm: Baremetal, tx: Transaction, fields: NewNode): Promise<Node> {
  const driver = requireDriver(fields.driver);
  const interfaces = chooseInterfaces(driver, fields.interfaces);
  await checkFields(tx, fields);
  return bm.nodes.insert(tx, { ...fields, driver, interfaces });
}

export async function deleteNode(bm: Baremetal, tx: Transaction, node: Node): Promise<void> {
  const label = labelOf(node);
  refuseIfServers(node, 'it cannot be deleted');
  refuseIfBusy(node);
  refuseIfProtected(node);
  if (!node.maintenance && node.instance_uuid !== null) {
    throw conflict(`Node ${label} is associated with instance ${node.instance_uuid}.`);
  }
  if (!node.maintenance && !REMOVABLE_STATES.includes(node.provision_state)) {
    throw conflict(
      `Node ${label} is ${node.provision_state}. It can be deleted only in maintenance, ` +
        `or in one of the states ${REMOVABLE_STATES.join(', ')}.`,
    );
  }
  await bm.nodes.remove(tx, node);
}
