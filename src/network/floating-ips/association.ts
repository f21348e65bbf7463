import { policy } from '../../identity/index.ts';
import {
  type ApiError,
  authorize,
  badRequest,
  type Caller,
  conflict,
  notFound,
  type Transaction,
} from '../../platform/index.ts';
import { addressesOf, addressesWithSubnets } from '../addresses/store.ts';
import { unbindPorts } from '../bindings/bindings.ts';
import type { NetworkContext } from '../context.ts';
import { getPort, updatePorts } from '../ports/store.ts';
import { ownerOf, viewerOf } from '../resource/standard.ts';
import type { LinkAddress } from '../routers/links.ts';
import { placeRouter } from '../routers/placement.ts';
import * as store from './store.ts';

/** Where a floating IP is to lead. The address may be left out if the port has one IPv4 address. */
export interface TargetRequest {
  readonly portId: string;
  readonly address: string | undefined;
}

export interface Target {
  readonly fixed: LinkAddress;
  readonly routerId: string;
}

type Association = Pick<
  store.FloatingIpColumns,
  'port_id' | 'fixed_network_id' | 'fixed_subnet_id' | 'fixed_ip_address'
>;

export function associationWith(target: Target | null): Association {
  return {
    port_id: target?.fixed.port_id ?? null,
    fixed_network_id: target?.fixed.network_id ?? null,
    fixed_subnet_id: target?.fixed.subnet_id ?? null,
    fixed_ip_address: target?.fixed.address ?? null,
  };
}

export function badFloatingIpRequest(reason: string): ApiError {
  return badRequest(`Bad floatingip request: ${reason}`, 'BadRequest');
}

function chooseAddress(addresses: readonly LinkAddress[], { portId, address }: TargetRequest): LinkAddress {
  const [chosen, another] = addresses.filter((row) => {
    return row.ip_version === 4 && (address === undefined || row.address === address);
  });
  if (another) {
    throw badFloatingIpRequest(
      `Port ${portId} has multiple fixed IPv4 addresses, so fixed_ip_address is needed.`,
    );
  }
  if (chosen) return chosen;
  const lacking = address === undefined ? 'fixed IPv4 addresses' : `fixed IPv4 address ${address}`;
  throw badFloatingIpRequest(`Port ${portId} has no ${lacking}.`);
}

/** Of several routers, the subnet's gateway is preferred, as the guest's answers go there. */
export async function findTarget(
  tx: Transaction,
  caller: Caller,
  externalNetworkId: string,
  request: TargetRequest,
): Promise<Target> {
  const port = await getPort(tx, viewerOf(caller, policy.port.read), request.portId);
  authorize(caller, policy.port.write, ownerOf(port));
  if (port.role !== 'guest') {
    throw badFloatingIpRequest(
      `Port ${port.id} has device owner ${port.device_owner}, so it takes no floating IP.`,
    );
  }
  const fixed = chooseAddress(await addressesWithSubnets(tx, [port.id]), request);
  const routers = await store.routersBetween(tx, fixed, externalNetworkId);
  const router = routers.find(({ address }) => address === fixed.gateway_ip) ?? routers[0];
  if (router) return { fixed, routerId: router.routerId };
  const reason = `External network ${externalNetworkId} is not reachable from subnet ${fixed.subnet_id}.`;
  const message = `${reason} Therefore, cannot associate Port ${port.id} with a Floating IP.`;
  throw notFound(message, 'ExternalGatewayForFloatingIPNotFound');
}

/** A fixed address has at most one floating IP on each external network. */
export async function checkVacant(
  tx: Transaction,
  { id, floating_network_id: networkId }: Pick<store.FloatingIpColumns, 'id' | 'floating_network_id'>,
  { fixed }: Target,
): Promise<void> {
  const isTaken = (await store.floatingIpsBy(tx, 'port_id', [fixed.port_id])).some((other) => {
    return (
      other.id !== id && other.floating_network_id === networkId && other.fixed_ip_address === fixed.address
    );
  });
  if (!isTaken) return;
  const subject = `Fixed IP ${fixed.address} of port ${fixed.port_id}`;
  const message = `${subject} already has a floating IP on external network ${networkId}.`;
  throw conflict(message, 'FloatingIPPortAlreadyAssociated');
}

/** Takes the floating IP's port from its router, if it has one. */
export async function withdraw(
  net: NetworkContext,
  tx: Transaction,
  row: store.FloatingIpRow,
): Promise<void> {
  if (row.router_id === null) return;
  await unbindPorts(net, tx, [row.floating_port_id]);
  await updatePorts(net, tx, [row.floating_port_id], { router_id: null });
  net.announce(tx, { routers: [row.router_id] });
}

/** Gives the floating IP's port to a locked router. It is DOWN until the router's host has wired it. */
export async function handOver(
  net: NetworkContext,
  tx: Transaction,
  floatingPortId: string,
  routerId: string,
): Promise<void> {
  await updatePorts(net, tx, [floatingPortId], { router_id: routerId });
  await placeRouter(net, tx, routerId);
}

/**
 * Takes no lock, as a build that fails deletes its ports last. The lock of a port's network is enough: the router
 * is on that network, so whoever else writes the floating IP holds it too, and the gateway keeps the external
 * segment on the host.
 */
export async function dissociatePorts(
  net: NetworkContext,
  tx: Transaction,
  portIds: readonly string[],
): Promise<void> {
  for (const row of await store.floatingIpsBy(tx, 'port_id', portIds)) {
    await withdraw(net, tx, row);
    await store.updateFloatingIp(tx, net.clock, row.id, associationWith(null));
  }
}

export async function checkKeepsAddresses(tx: Transaction, portId: string): Promise<void> {
  for (const { id, fixed_ip_address: address } of await store.floatingIpsBy(tx, 'port_id', [portId])) {
    if ((await addressesOf(tx, [portId])).some((row) => row.address === address)) continue;
    const message = `Bad port request: Port ${portId} must keep ${address}, as floating IP ${id} leads to it.`;
    throw badRequest(message, 'BadRequest');
  }
}
