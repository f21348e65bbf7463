import { badRequest, conflict, type Transaction } from '../../platform/index.ts';
import { allocationRecords } from '../allocations/store.ts';
import { differing } from '../changes.ts';
import type { Baremetal } from '../context.ts';
import { vifsOf } from '../networking/vifs.ts';
import type { ProvisionState } from '../provision/states.ts';
import { refuseIfServers } from './access.ts';
import { checkFields, type NodeFields } from './fields.ts';
import { chooseInterfaces, requireDriver } from './interfaces.ts';
import { labelOf, type Node, type NodeChange } from './node.ts';
import { refuseIfBusy } from './nodes.ts';

/** Nothing runs on the node, and nothing is left over from a failure. */
const IDLE_STATES: readonly ProvisionState[] = ['enroll', 'manageable', 'available'];

const SERVERS_FIELDS = [
  'protected',
  'instance_uuid',
  'instance_info',
  'resource_class',
  'driver',
  'interfaces',
] as const;

/** An operator needs these most when work on the node is stuck. */
const EVEN_WHEN_BUSY = ['maintenance', 'maintenance_reason'];

function refuseUnlessIdle(node: Node, what: string, orInMaintenance: boolean): void {
  if (IDLE_STATES.includes(node.provision_state) || (orInMaintenance && node.maintenance)) return;
  const where = `${orInMaintenance ? 'in maintenance, or ' : ''}in one of the states ${IDLE_STATES.join(', ')}`;
  throw conflict(`Node ${labelOf(node)} is ${node.provision_state}. Its ${what} can change only ${where}.`);
}

function makeUp(node: Node, { driver: name = node.driver, interfaces }: NodeFields): NodeChange {
  if (name !== node.driver && node.driver === 'simulated') {
    throw badRequest(`Node ${labelOf(node)} is simulated, and cannot be given another driver.`);
  }
  const driver = name === node.driver ? node.driver : requireDriver(name);
  return { driver, interfaces: chooseInterfaces(driver, { ...node.interfaces, ...interfaces }) };
}

async function checkMakeUp(tx: Transaction, node: Node, change: NodeChange): Promise<void> {
  if (change.driver === undefined && change.interfaces === undefined) return;
  refuseUnlessIdle(node, 'driver and interfaces', true);
  const { driver, interfaces = node.interfaces } = change;
  if (driver && node.driver === 'fake-hardware' && node.provision_state === 'available') {
    throw conflict(
      `Node ${labelOf(node)} is fake-hardware, so no machine was ever cleaned for it. ` +
        'Make it manageable first, or delete it.',
    );
  }
  if (node.console_enabled && (driver || interfaces.console !== node.interfaces.console)) {
    throw conflict(`Disable the console of node ${labelOf(node)} before changing what drives it.`);
  }
  if ((driver || interfaces.network !== node.interfaces.network) && (await vifsOf(tx, node.id)).length > 0) {
    throw conflict(
      `Detach the VIFs of node ${labelOf(node)} before changing its driver or network interface.`,
    );
  }
}

function checkMarks(node: Node, change: NodeChange): void {
  const state = node.provision_state;
  if (change.protected && state !== 'active' && state !== 'rescue') {
    throw conflict(`Node ${labelOf(node)} is ${state}, and can be protected only when active or in rescue.`);
  }
  if (change.retired && state === 'available') {
    throw conflict(
      `Node ${labelOf(node)} cannot be retired while it is available. Make it manageable first.`,
    );
  }
}

async function checkTenancy(bm: Baremetal, tx: Transaction, node: Node, change: NodeChange): Promise<void> {
  const label = labelOf(node);
  if (change.instance_uuid && node.instance_uuid) {
    throw conflict(`Node ${label} is associated with instance ${node.instance_uuid}.`);
  }
  if (change.resource_class !== undefined && node.resource_class !== null) {
    refuseUnlessIdle(node, 'resource class', false);
  }
  if ((change.lessee !== undefined || change.owner) && bm.placement.holds.isReservable(node.id)) {
    throw conflict(`Node ${label} is reservable, so it has no owner, and its lessee follows its leases.`);
  }
  if (change.lessee) refuseIfServers(node, 'it cannot be given a lessee');
  if (node.allocation_id === null) return;
  if (change.instance_uuid === null) refuseUnlessIdle(node, 'allocation', true);
  if (change.owner === undefined && !change.lessee) return;
  const holder = (await allocationRecords.find(tx, node.allocation_id))?.owner;
  if (!holder) return;
  if (change.owner !== undefined) {
    throw conflict(`The owner of node ${label} cannot change while it has an allocation with an owner.`);
  }
  if (change.lessee !== holder) {
    throw conflict(`Node ${label} cannot be leased while it has an allocation of another project.`);
  }
}

/** What goes along with a mark or an instance that is taken away. */
function consequencesOf(change: NodeChange): NodeChange {
  return {
    ...(change.maintenance === false && { maintenance_reason: null, fault: null }),
    ...(change.protected === false && { protected_reason: null }),
    ...(change.retired === false && { retired_reason: null }),
    ...(change.instance_uuid === null && { allocation_id: null }),
  };
}

/** The caller holds the node's lock. Fields that are already so count for nothing. */
export async function editNode(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  wanted: NodeFields,
): Promise<Node> {
  const { driver: _driver, interfaces: _interfaces, ...plain } = wanted;
  const change: NodeChange = differing(node, { ...plain, ...makeUp(node, wanted) });
  const fields = Object.keys(change);
  if (fields.length === 0) return node;

  const taken = SERVERS_FIELDS.find((field) => field in change);
  if (taken) refuseIfServers(node, `its ${taken} cannot be changed`);
  if (!fields.every((field) => EVEN_WHEN_BUSY.includes(field))) refuseIfBusy(node);
  await checkMakeUp(tx, node, change);
  checkMarks(node, change);
  await checkTenancy(bm, tx, node, change);
  await checkFields(tx, change, node);
  if (change.instance_uuid === null && node.allocation_id)
    await allocationRecords.remove(tx, node.allocation_id);
  return bm.nodes.save(tx, node, { ...change, ...consequencesOf(change) });
}

/** Whoever sets maintenance takes it over from Berth, which then no longer ends it. */
export function setMaintenance(
  bm: Baremetal,
  tx: Transaction,
  node: Node,
  maintenance: boolean,
  reason: string | null,
): Promise<Node> {
  return bm.nodes.save(tx, node, { maintenance, maintenance_reason: reason, fault: null });
}
