import { policy } from '../../identity/index.ts';
import { allows, type Caller, conflict, forbidden, type Transaction } from '../../platform/index.ts';
import { floatingIpsBy } from '../floating-ips/store.ts';
import { contains, parseAddress } from '../ip.ts';
import { getNetwork } from '../networks/store.ts';
import { refuseIfHeld } from '../ports/changes.ts';
import type { PortColumns } from '../ports/store.ts';
import { ownerOf } from '../resource/standard.ts';
import { rangeOf } from '../subnets/layout.ts';
import { layoutOf } from '../subnets/store.ts';
import type { Link } from './links.ts';
import { badRouterRequest } from './topology.ts';

// Which of a user's ports may become a router's interface.

/** On another project's subnet, an address outside the pools could be its gateway's. */
function checkAddresses(caller: Caller, link: Link): void {
  for (const row of link.addresses) {
    const { value } = parseAddress(row.address);
    const isPooled = layoutOf(row).pools.some((pool) => contains(rangeOf(pool), value));
    if (isPooled || allows(caller, policy.router.write, ownerOf(row))) continue;
    const subject = `Port ${link.id} has an address outside the allocation pools of subnet ${row.subnet_id}`;
    throw badRouterRequest(`${subject}, which is not owned by the project making the request.`);
  }
}

/** A router forwards packets from any address, so through it a guest could pass for a neighbour of its port. */
async function checkMayUnsecure(tx: Transaction, caller: Caller, port: PortColumns): Promise<void> {
  if (!port.port_security_enabled) return;
  const network = await getNetwork(tx, 'operator', port.network_id);
  if (allows(caller, policy.port.setSecurity, ownerOf(network))) return;
  const reason = `only the project of network ${network.id} or an admin can turn that off`;
  throw forbidden(`Port ${port.id} cannot join a router while it has port security, and ${reason}.`);
}

export async function checkFree(tx: Transaction, port: PortColumns): Promise<void> {
  if (port.node_id !== null) refuseIfHeld(port, 'join a router');
  if (port.device_id !== '') {
    throw conflict(`Port ${port.id} already has an attached device, ${port.device_id}.`, 'PortInUse');
  }
  if ((await floatingIpsBy(tx, 'port_id', [port.id])).length > 0) {
    throw conflict(`Port ${port.id} has a floating IP, so it cannot join a router.`, 'FipAssociated');
  }
}

export async function checkEntitled(tx: Transaction, caller: Caller, link: Link): Promise<void> {
  checkAddresses(caller, link);
  await checkMayUnsecure(tx, caller, link);
}
