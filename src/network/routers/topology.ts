import { type ApiError, badRequest, conflict, type Reader } from '../../platform/index.ts';
import { floatingIpsBy } from '../floating-ips/store.ts';
import { blocksOverlap, isHostOf, parseAddress, parseBlock } from '../ip.ts';
import { type SubnetRow, subnetsOn } from '../subnets/store.ts';
import { isGateway, isInterface, type Link, type LinkAddress } from './links.ts';
import { type RouterRow, routesOf } from './store.ts';

// Which subnets one router may join, and which it may not leave.

export function badRouterRequest(reason: string): ApiError {
  return badRequest(`Bad router request: ${reason}`, 'BadRequest');
}

export function covers({ cidr }: SubnetRow, address: string): boolean {
  return isHostOf(parseBlock(cidr), parseAddress(address));
}

export function checkApart(joined: readonly SubnetRow[], joining: readonly SubnetRow[]): void {
  for (const subnet of joining) {
    const block = parseBlock(subnet.cidr);
    const other = joined.find(({ cidr }) => blocksOverlap(block, parseBlock(cidr)));
    if (other) {
      const subject = `Cidr ${subnet.cidr} of subnet ${subnet.id}`;
      throw badRouterRequest(`${subject} overlaps with cidr ${other.cidr} of subnet ${other.id}.`);
    }
  }
}

/** A gateway stands for every subnet of its network, as floating IPs can come from any of them. */
export async function checkJoinable(
  reader: Reader,
  links: readonly Link[],
  joining: readonly SubnetRow[],
): Promise<void> {
  const joined = links.flatMap((link) => link.addresses);
  const repeated = joining.find((subnet) => joined.some((row) => row.subnet_id === subnet.id));
  if (repeated) throw badRouterRequest(`Router already has a port on subnet ${repeated.id}.`);
  const externalIds = links.filter(isGateway).map((link) => link.network_id);
  checkApart([...joined, ...(await subnetsOn(reader, externalIds))], joining);
}

export function checkAdvertisable(subnet: SubnetRow): void {
  if (subnet.ipv6_address_mode !== null && subnet.ipv6_ra_mode === null) {
    throw badRouterRequest(
      `IPv6 subnet ${subnet.id} takes its advertisements from a router outside the cloud.`,
    );
  }
}

export function hasIpv6(link: Link): boolean {
  return link.addresses.some((row) => row.ip_version === 6);
}

/** Every guest of the subnet would take the router for its way out. */
function checkMayAdvertise(router: RouterRow, row: LinkAddress): void {
  if (row.ipv6_ra_mode === null || row.project_id === router.project_id) return;
  if (row.address === row.gateway_ip) return;
  const subject = `IPv6 subnet ${row.subnet_id} belongs to another project`;
  throw badRouterRequest(`${subject}, so only the router with its gateway address may advertise there.`);
}

/** For an interface whose addresses a user chose. `others` are the router's other links. */
export function checkInterface(router: RouterRow, link: Link, others: readonly Link[]): void {
  if (link.addresses.length === 0) throw badRouterRequest('Router port must have at least one fixed IP.');
  if (link.addresses.filter((row) => row.ip_version === 4).length > 1) {
    throw badRouterRequest('Cannot have multiple IPv4 subnets or addresses on a router port.');
  }
  for (const row of link.addresses) {
    checkAdvertisable(row);
    checkMayAdvertise(router, row);
  }
  const rival = others.find((other) => other.network_id === link.network_id && hasIpv6(other));
  if (rival && hasIpv6(link)) {
    const rule = 'A router has one IPv6 port on a network.';
    throw badRouterRequest(`Router already has IPv6 port ${rival.id} on network ${link.network_id}. ${rule}`);
  }
}

/** Refuses unless the addresses that the router's interfaces keep still serve its floating IPs and routes. */
export async function checkStillServed(
  reader: Reader,
  router: RouterRow,
  links: readonly Link[],
  leaving: readonly LinkAddress[] = [],
): Promise<void> {
  const kept = (some: readonly Link[]): LinkAddress[] => {
    return some.flatMap((link) => link.addresses).filter((row) => !leaving.includes(row));
  };
  const subject = `Router ${router.id} cannot leave the subnet of`;
  const inner = kept(links.filter(isInterface));
  const floatingIps = await floatingIpsBy(reader, 'router_id', [router.id]);
  for (const { id, fixed_ip_address: address, fixed_subnet_id: subnetId } of floatingIps) {
    if (inner.some((row) => row.subnet_id === subnetId)) continue;
    const message = `${subject} ${address}, as it is required by floating IP ${id}.`;
    throw conflict(message, 'RouterInterfaceInUseByFloatingIP');
  }
  const all = kept(links);
  for (const { destination, nextHop } of routesOf(router)) {
    if (all.some((subnet) => covers(subnet, nextHop))) continue;
    const message = `${subject} ${nextHop}, as it is required by the route to ${destination}.`;
    throw conflict(message, 'RouterInterfaceInUseByRoute');
  }
}
