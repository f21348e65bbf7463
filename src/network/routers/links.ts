import { groupBy, type Reader, type Transaction } from '../../platform/index.ts';
import {
  type AddressRequest,
  assignAddresses,
  preferCurrent,
  releaseAddresses,
  wishesFor,
} from '../addresses/addresses.ts';
import { type AddressRow, addressesWithSubnets } from '../addresses/store.ts';
import type { NetworkContext } from '../context.ts';
import { type Attachment, UNATTACHED } from '../ports/lifecycle.ts';
import { type PortColumns, updatePorts } from '../ports/store.ts';
import { type SubnetRow, subnetsOn } from '../subnets/store.ts';
import { portsOfRouters } from './store.ts';

export const INTERFACE_OWNER = 'network:router_interface';
export const GATEWAY_OWNER = 'network:router_gateway';

export type LinkAddress = AddressRow & SubnetRow;

/** An interface or the gateway of a router. */
export type Link = PortColumns & { readonly addresses: readonly LinkAddress[] };

export function isGateway(port: PortColumns): boolean {
  return port.device_owner === GATEWAY_OWNER;
}

export function isInterface(port: PortColumns): boolean {
  return port.device_owner === INTERFACE_OWNER;
}

export function hasSubnet(link: Link, subnetId: string): boolean {
  return link.addresses.some((row) => row.subnet_id === subnetId);
}

export function attachmentTo(routerId: string, owner: string): Attachment {
  return { ...UNATTACHED, role: 'router', router_id: routerId, device_id: routerId, device_owner: owner };
}

export async function withAddresses(reader: Reader, ports: readonly PortColumns[]): Promise<Link[]> {
  if (ports.length === 0) return [];
  const ids = ports.map((port) => port.id);
  const byPort = groupBy(await addressesWithSubnets(reader, ids), (row) => row.port_id);
  return ports.map((port) => ({ ...port, addresses: byPort.get(port.id) ?? [] }));
}

export async function linksOf(reader: Reader, routerId: string): Promise<Link[]> {
  const ports = await portsOfRouters(reader, [routerId]);
  return withAddresses(
    reader,
    ports.filter((port) => port.role === 'router'),
  );
}

export function requestFor(row: AddressRow): AddressRequest {
  return { subnetId: row.subnet_id, address: row.address };
}

export async function replaceAddresses(
  net: NetworkContext,
  tx: Transaction,
  link: Link,
  requests: readonly AddressRequest[],
): Promise<void> {
  const wishes = preferCurrent(wishesFor(await subnetsOn(tx, [link.network_id]), requests), link.addresses);
  await releaseAddresses(tx, [link.id]);
  await assignAddresses(tx, link, wishes);
  await updatePorts(net, tx, [link.id], {});
}
