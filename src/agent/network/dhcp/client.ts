import { isIPv4 } from 'node:net';
import ipaddr from 'ipaddr.js';
import {
  dhcpOptionFault,
  findDhcpOption,
  type HostPort,
  type HostSegment,
  type HostSubnet,
} from '../../../protocol/index.ts';
import { checkedAddress, checkedBlock, checkedMac, checkedMtu } from '../checked.ts';
import { addressesOf, type PortAddress } from '../spaces/ports.ts';
import { EVERYWHERE } from '../spaces/routes.ts';
import { findBootFiles } from './boot-files.ts';
import { bootLines, UNKNOWN } from './netboot.ts';
import { addressList, dnsmasqValue, dnsServerList, MAX_ADDRESSES } from './values.ts';

const LEASE_TIME = '12h';
const CODE = { router: 3, dns: 6, mtu: 26, routes: 121, microsoftRoutes: 249, dns6: 23 };
const ON_LINK = '0.0.0.0';
/** dnsmasq would read the rest of a longer line as a line of its own. */
const MAX_LINE_LENGTH = 1000;
const MAX_OPTION_BYTES = 255;

/** What dnsmasq is told of one port. */
export interface Client {
  /** Null for an address that any unknown PXE client may have. */
  readonly macAddress: string | null;
  readonly boots: boolean;
  /** An address in each subnet that the port is served in, with the subnet's `dhcp-range`. */
  readonly ranges: readonly { readonly address: string; readonly line: string }[];
  readonly lines: readonly string[];
}

/** Values by option number, in dnsmasq's spelling. An empty one is not sent. */
type Options = Map<number, string>;

/** Gives nothing for a port that DHCP has nothing to say to. Throws if something in it cannot be served. */
export function clientOf(
  port: HostPort,
  segment: HostSegment,
  serverAddress: string,
  ipxeDir: string,
): Client | undefined {
  const addresses = addressesOf(port, segment).filter(({ subnet }) => subnet.dhcp);
  // DHCPv4 gives an interface one address.
  const ipv4 = addresses.find(({ subnet }) => subnet.ipVersion === 4);
  const ipv6 = addresses.filter(
    ({ subnet }) => isStateful(subnet) || subnet.addressMode === 'dhcpv6-stateless',
  );
  const served = [...(ipv4 ? [ipv4] : []), ...ipv6];
  if (served.length === 0) return undefined;

  const macAddress = checkedMac(port.macAddress);
  const { netboot } = port;
  const spare = netboot?.isSpare ? ipv4 : undefined;
  const tag = spare ? UNKNOWN : macAddress.replaceAll(':', '');
  const leased = served.filter(({ subnet }) => subnet.ipVersion === 4 || isStateful(subnet));
  const offered = leased.slice(0, MAX_ADDRESSES).map(({ address }) => addressList([address]));
  const linesOf = (options: Options, prefix: string): string[] =>
    [...options].flatMap(([code, value]) =>
      value ? [`dhcp-option=tag:${tag},${prefix}${code},${value}`] : [],
    );
  const lines = [
    spare ? spareRangeOf(spare) : `dhcp-host=${[macAddress, `set:${tag}`, ...offered].join(',')}`,
    ...(netboot ? bootLines(tag, netboot, findBootFiles(ipxeDir)) : []),
    ...(ipv4 ? linesOf(ipv4Options(port, ipv4.subnet, segment.mtu, serverAddress), '') : []),
    ...(ipv6.length > 0 ? linesOf(ipv6Options(port, ipv6), 'option6:') : []),
  ];
  if (lines.some((line) => line.length > MAX_LINE_LENGTH)) {
    throw new Error('The port has a longer option than dnsmasq takes.');
  }
  return {
    macAddress: spare ? null : macAddress,
    boots: netboot !== undefined,
    ranges: served.map(rangeOf),
    lines,
  };
}

/** As in Neutron, a subnet that names no mode at all is served like an IPv4 one. */
function isStateful({ ipVersion, addressMode, advertisementMode }: HostSubnet): boolean {
  return ipVersion === 6 && (addressMode === 'dhcpv6-stateful' || (!addressMode && !advertisementMode));
}

function rangeOf({ address, subnet }: PortAddress): Client['ranges'][number] {
  const cidr = checkedBlock(subnet.cidr);
  // dnsmasq takes no IPv6 range wider than a /64, so it gets the one around the address.
  const isWide = subnet.ipVersion === 6 && cidr.length < 64;
  const base = isWide ? checkedBlock(`${address}/64`).address : cidr.address;
  const size =
    subnet.ipVersion === 4 ? ipaddr.IPv4.subnetMaskFromPrefixLength(cidr.length) : Math.max(cidr.length, 64);
  return { address: base, line: `dhcp-range=${base},static,${size},${LEASE_TIME}` };
}

function spareRangeOf({ address, subnet }: PortAddress): string {
  const mask = ipaddr.IPv4.subnetMaskFromPrefixLength(checkedBlock(subnet.cidr).length);
  return `dhcp-range=tag:${UNKNOWN},${address},${address},${mask},${LEASE_TIME}`;
}

function ownOptions(port: HostPort, ipVersion: 4 | 6): Options {
  const options: Options = new Map();
  for (const option of port.dhcpOptions) {
    if (option.ipVersion !== ipVersion) continue;
    const fault = dhcpOptionFault(option);
    const known = findDhcpOption(ipVersion, option.name);
    if (fault || !known) throw new Error(fault);
    // The field for the next server holds only IPv4.
    if (known.kind === 'nextServer' && !isIPv4(option.value)) continue;
    const isWithheld = option.value.trim() === '';
    options.set(known.code, isWithheld ? '' : dnsmasqValue(known.kind, option.value, ipVersion));
  }
  return options;
}

function ipv4Options(port: HostPort, subnet: HostSubnet, mtu: number, serverAddress: string): Options {
  const own = ownOptions(port, 4);
  const routers = own.get(CODE.router) ?? addressList(subnet.gateway ? [subnet.gateway] : []);
  const routes = own.get(CODE.routes) ?? classlessRoutes(subnet, routers.split(',')[0], serverAddress);
  return new Map([
    [CODE.router, routers],
    [CODE.dns, dnsServerList([subnet])],
    [CODE.mtu, `${checkedMtu(mtu)}s`],
    [CODE.routes, routes],
    [CODE.microsoftRoutes, routes],
    ...own,
  ]);
}

/** The route to the server lets a client renew. One that takes these routes ignores the router option. */
function classlessRoutes(subnet: HostSubnet, gateway: string | undefined, serverAddress: string): string {
  const routes = [{ destination: `${serverAddress}/32`, nextHop: ON_LINK }, ...subnet.routes];
  if (gateway && !routes.some(({ destination }) => destination === EVERYWHERE[4])) {
    routes.push({ destination: EVERYWHERE[4], nextHop: gateway });
  }
  const checked = routes.map((route) => ({ ...checkedBlock(route.destination), via: route.nextHop }));
  const bytes = checked.reduce((sum, { length }) => sum + 5 + Math.ceil(length / 8), 0);
  if (bytes > MAX_OPTION_BYTES) throw new Error('The subnet has more routes than DHCP can carry.');
  return checked.map(({ address, length, via }) => `${address}/${length},${checkedAddress(via)}`).join(',');
}

function ipv6Options(port: HostPort, addresses: readonly PortAddress[]): Options {
  const dnsServers = dnsServerList(addresses.map(({ subnet }) => subnet));
  return new Map([[CODE.dns6, dnsServers], ...ownOptions(port, 6)]);
}
