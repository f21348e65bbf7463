import { badRequest, conflict, invalidField } from '../../platform/index.ts';
import {
  ADDRESS_BITS,
  type Address,
  type Block,
  blocksOverlap,
  contains,
  formatAddress,
  formatBlock,
  hostRange,
  type IpVersion,
  isHostOf,
  overlap,
  parseAddress,
  parseBlock,
  type Range,
  without,
} from '../ip.ts';

export interface Pool {
  readonly start: string;
  readonly end: string;
}

export interface HostRoute {
  readonly destination: string;
  readonly nexthop: string;
}

/** How a subnet's addresses are used, and what its guests are told. */
export interface Layout {
  readonly gateway: string | null;
  readonly pools: readonly Pool[];
  readonly dnsServers: readonly string[];
  readonly routes: readonly HostRoute[];
}

export type LayoutRequest = { readonly [Part in keyof Layout]: Layout[Part] | undefined };

const MIN_IPV6_MTU = 1280;
const MIN_HOST_BITS = 2;
const IPV6_LINK_LOCAL = 'fe80::/10';
const SPECIAL_CIDRS = ['0.0.0.0/8', '127.0.0.0/8', '224.0.0.0/4', '::1/128', 'ff00::/8'];

/** No subnet may overlap these. */
export const SPECIAL_BLOCKS: readonly Block[] = SPECIAL_CIDRS.map((cidr) => parseBlock(cidr));

export function checkMtuCarries(mtu: number, version: IpVersion): void {
  if (version === 6 && mtu < MIN_IPV6_MTU) {
    const message = `A network with an IPv6 subnet needs an MTU of at least ${MIN_IPV6_MTU}, not ${mtu}.`;
    throw conflict(message, 'NetworkMTUSubnetConflict');
  }
}

function checkVersion(field: string, text: string, actual: IpVersion, wanted: IpVersion): void {
  if (actual !== wanted) throw invalidField(field, `'${text}' does not match the ip_version '${wanted}'.`);
}

export function addressIn(version: IpVersion, text: string, field: string): Address {
  const address = parseAddress(text, field);
  checkVersion(field, text, address.version, version);
  return address;
}

export function parseSubnetBlock(cidr: string, version: IpVersion): Block {
  const block = parseBlock(cidr);
  checkVersion('cidr', cidr, block.version, version);
  const longest = ADDRESS_BITS[version] - MIN_HOST_BITS;
  if (block.prefixLength === 0 || block.prefixLength > longest) {
    throw invalidField('cidr', `The prefix length must be from 1 to ${longest}.`);
  }
  if (SPECIAL_BLOCKS.some((special) => blocksOverlap(block, special))) {
    throw invalidField('cidr', `'${cidr}' has unspecified, loopback or multicast addresses in it.`);
  }
  return block;
}

export function rangeOf(pool: Pool): Range {
  return { low: parseAddress(pool.start).value, high: parseAddress(pool.end).value };
}

function poolOf(version: IpVersion, { low, high }: Range): Pool {
  return { start: formatAddress({ version, value: low }), end: formatAddress({ version, value: high }) };
}

function readGateway(block: Block, text: string | null | undefined): Address | null {
  if (text === null) return null;
  if (text === undefined) return { version: block.version, value: hostRange(block).low };
  const gateway = addressIn(block.version, text, 'gateway_ip');
  if (!isHostOf(block, gateway) && !isHostOf(parseBlock(IPV6_LINK_LOCAL), gateway)) {
    throw invalidField('gateway_ip', `Gateway ${text} is not valid on subnet ${formatBlock(block)}.`);
  }
  return gateway;
}

function readPools(block: Block, pools: readonly Pool[], gateway: Address | null): Range[] {
  const hosts = hostRange(block);
  const ranges: Range[] = [];
  for (const pool of pools) {
    const low = addressIn(block.version, pool.start, 'allocation_pools').value;
    const high = addressIn(block.version, pool.end, 'allocation_pools').value;
    const range = { low, high };
    const name = `The allocation pool ${pool.start}-${pool.end}`;
    if (low > high) throw badRequest(`${name} ends before it starts.`, 'InvalidAllocationPool');
    if (low < hosts.low || high > hosts.high) {
      const message = `${name} spans beyond the subnet cidr ${formatBlock(block)}.`;
      throw badRequest(message, 'OutOfBoundsAllocationPool');
    }
    if (ranges.some((other) => overlap(other, range))) {
      throw conflict(`${name} overlaps another pool.`, 'OverlappingAllocationPools');
    }
    if (gateway && contains(range, gateway.value)) {
      const message = `${name} conflicts with the gateway ${formatAddress(gateway)}.`;
      throw conflict(message, 'GatewayConflictWithAllocationPools');
    }
    ranges.push(range);
  }
  return ranges;
}

function readRoute(version: IpVersion, route: HostRoute): HostRoute {
  const destination = parseBlock(route.destination, 'host_routes');
  checkVersion('host_routes', route.destination, destination.version, version);
  const nexthop = addressIn(version, route.nexthop, 'host_routes');
  return { destination: formatBlock(destination), nexthop: formatAddress(nexthop) };
}

function checkDistinct(field: string, texts: readonly string[]): void {
  const repeated = texts.find((text, index) => texts.indexOf(text) !== index);
  if (repeated !== undefined) throw invalidField(field, `'${repeated}' is given twice.`);
}

/** Checks a layout, spells its addresses the stored way, and fills in what was left out. */
export function settleLayout(block: Block, request: LayoutRequest): Layout {
  const gateway = readGateway(block, request.gateway);
  const ranges = request.pools
    ? readPools(block, request.pools, gateway)
    : without([hostRange(block)], gateway ? [gateway.value] : []);
  const dnsServers = (request.dnsServers ?? []).map((text) => {
    return formatAddress(parseAddress(text, 'dns_nameservers'));
  });
  const routes = (request.routes ?? []).map((route) => readRoute(block.version, route));
  const routeTexts = routes.map((route) => `${route.destination} via ${route.nexthop}`);
  checkDistinct('dns_nameservers', dnsServers);
  checkDistinct('host_routes', routeTexts);
  return {
    gateway: gateway && formatAddress(gateway),
    pools: ranges.map((range) => poolOf(block.version, range)),
    dnsServers,
    routes,
  };
}
