import { isIP, isIPv4 } from 'node:net';
import type { DhcpOption } from './network.ts';

/** What an option holds. `any` is for those that Berth does not know: bytes, a number, addresses or text. */
export type DhcpValueKind = keyof typeof VALUES;

type OptionTable = Readonly<Record<string, readonly [code: number, kind: DhcpValueKind]>>;

/** The names are dnsmasq's, which Neutron's users know, and a few more. */
const NAMED: Readonly<Record<4 | 6, OptionTable>> = {
  4: {
    netmask: [1, 'address'],
    'time-offset': [2, 'int32'],
    router: [3, 'addresses'],
    'dns-server': [6, 'addresses'],
    'log-server': [7, 'addresses'],
    'lpr-server': [9, 'addresses'],
    hostname: [12, 'text'],
    'boot-file-size': [13, 'uint16'],
    'domain-name': [15, 'text'],
    'swap-server': [16, 'address'],
    'root-path': [17, 'text'],
    'extension-path': [18, 'text'],
    'ip-forward-enable': [19, 'flag'],
    'non-local-source-routing': [20, 'flag'],
    'policy-filter': [21, 'addresses'],
    'max-datagram-reassembly': [22, 'uint16'],
    'default-ttl': [23, 'uint8'],
    mtu: [26, 'uint16'],
    'all-subnets-local': [27, 'flag'],
    broadcast: [28, 'address'],
    'router-discovery': [31, 'flag'],
    'router-solicitation': [32, 'address'],
    'static-route': [33, 'addresses'],
    'trailer-encapsulation': [34, 'flag'],
    'arp-timeout': [35, 'uint32'],
    'ethernet-encap': [36, 'flag'],
    'tcp-ttl': [37, 'uint8'],
    'tcp-keepalive': [38, 'uint32'],
    'nis-domain': [40, 'text'],
    'nis-server': [41, 'addresses'],
    'ntp-server': [42, 'addresses'],
    'vendor-encap': [43, 'any'],
    'netbios-ns': [44, 'addresses'],
    'netbios-dd': [45, 'addresses'],
    'netbios-nodetype': [46, 'uint8'],
    'netbios-scope': [47, 'text'],
    'x-windows-fs': [48, 'addresses'],
    'x-windows-dm': [49, 'addresses'],
    T1: [58, 'uint32'],
    T2: [59, 'uint32'],
    'vendor-class': [60, 'any'],
    'nis+-domain': [64, 'text'],
    'nis+-server': [65, 'addresses'],
    'tftp-server': [66, 'text'],
    'bootfile-name': [67, 'text'],
    'mobile-ip-home': [68, 'addresses'],
    'smtp-server': [69, 'addresses'],
    'pop3-server': [70, 'addresses'],
    'nntp-server': [71, 'addresses'],
    'irc-server': [74, 'addresses'],
    'user-class': [77, 'any'],
    'client-arch': [93, 'uint16'],
    'client-interface-id': [94, 'any'],
    'client-machine-id': [97, 'any'],
    'posix-timezone': [100, 'text'],
    'tzdb-timezone': [101, 'text'],
    'ipv6-only': [108, 'uint32'],
    'domain-search': [119, 'domains'],
    'sip-server': [120, 'addresses'],
    'classless-static-route': [121, 'routes'],
    'vendor-id-encap': [125, 'any'],
    'tftp-server-address': [150, 'addresses'],
    'config-file': [209, 'text'],
    'path-prefix': [210, 'text'],
    'ms-classless-static-route': [249, 'routes'],
    wpad: [252, 'text'],
    'server-ip-address': [255, 'nextServer'],
  },
  6: {
    'sip-server-domain': [21, 'domains'],
    'sip-server': [22, 'addresses'],
    'dns-server': [23, 'addresses'],
    'domain-search': [24, 'domains'],
    'nis-server': [27, 'addresses'],
    'nis+-server': [28, 'addresses'],
    'nis-domain': [29, 'domains'],
    'nis+-domain': [30, 'domains'],
    'sntp-server': [31, 'addresses'],
    'information-refresh-time': [32, 'uint32'],
    'posix-timezone': [41, 'text'],
    'tzdb-timezone': [42, 'text'],
    'ntp-server': [56, 'addresses'],
    'bootfile-url': [59, 'text'],
    'bootfile-param': [60, 'texts'],
  },
};

/** The options that carry the exchange itself: its messages, leases, identities and relays. */
const RESERVED = {
  4: [50, 51, 52, 53, 54, 55, 56, 57, 61, 80, 81, 82, 91, 92, 118],
  6: [1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15, 16, 18, 19, 20, 25, 26, 39],
};
const HIGHEST_CODE = { 4: 255, 6: 65535 };
/** What a subnet gives, and a port can do without by an empty value: gateway, DNS servers and routes. */
const WITHHOLDABLE = { 4: [3, 6, 121, 249], 6: [23] };
const MAX_VALUE_LENGTH = 255;
/** Encoding adds two bytes to a list of names. */
const MAX_DOMAINS_LENGTH = MAX_VALUE_LENGTH - 2;
const DOMAIN = /^[a-z0-9][\w-]{0,62}(\.[a-z0-9][\w-]{0,62})*\.?$/i;

/** The items of a value that is a list. An IPv6 address may stand in brackets. */
export function dhcpValueItems(value: string): string[] {
  return value.split(',').map((item) => item.trim().replace(/^\[([0-9a-f.]*:[0-9a-f:.]*)\]$/i, '$1'));
}

function areAddresses(value: string, ipVersion: number): boolean {
  return dhcpValueItems(value).every((item) => isIP(item) === ipVersion && !item.includes('%'));
}

function areRoutes(value: string): boolean {
  const items = dhcpValueItems(value);
  const isCidr = (item: string): boolean => isIPv4(/^(.*)\/([12]?\d|3[0-2])$/.exec(item)?.[1] ?? '');
  return items.length % 2 === 0 && items.every((item, index) => (index % 2 ? isIPv4(item) : isCidr(item)));
}

interface ValueRule {
  readonly expected: string;
  accepts(value: string, ipVersion: 4 | 6): boolean;
}

function integer(least: number, most: number): ValueRule {
  return {
    expected: `a whole number from ${least} to ${most}`,
    accepts: (value) => /^(0|-?[1-9]\d*)$/.test(value) && Number(value) >= least && Number(value) <= most,
  };
}

const VALUES = {
  address: { expected: 'one IPv4 address', accepts: (value) => isIPv4(value) },
  addresses: { expected: 'addresses of its IP version, separated by commas', accepts: areAddresses },
  /** Clients set it on ports of IPv6 networks too, although DHCPv6 has no such field. */
  nextServer: { expected: 'one IP address', accepts: (value) => isIP(value) !== 0 },
  routes: { expected: 'pairs of a CIDR and a next hop, all separated by commas', accepts: areRoutes },
  domains: {
    expected: `domain names separated by commas, in at most ${MAX_DOMAINS_LENGTH} characters`,
    accepts: (value) =>
      value.length <= MAX_DOMAINS_LENGTH && dhcpValueItems(value).every((item) => DOMAIN.test(item)),
  },
  flag: integer(0, 1),
  uint8: integer(0, 2 ** 8 - 1),
  uint16: integer(0, 2 ** 16 - 1),
  uint32: integer(0, 2 ** 32 - 1),
  int32: integer(-(2 ** 31), 2 ** 31 - 1),
  text: { expected: 'text', accepts: () => true },
  texts: { expected: 'texts separated by commas', accepts: (value) => !dhcpValueItems(value).includes('') },
  any: { expected: 'text', accepts: () => true },
} satisfies Record<string, ValueRule>;

function codesOf(table: OptionTable): Record<string, number> {
  return Object.fromEntries(Object.entries(table).map(([name, [code]]) => [name, code]));
}

/** The options that may be given by name, with their numbers. */
export const DHCP_OPTIONS: Readonly<Record<4 | 6, Readonly<Record<string, number>>>> = {
  4: codesOf(NAMED[4]),
  6: codesOf(NAMED[6]),
};

/** The option that a name or a number stands for, if any. */
export function findDhcpOption(
  ipVersion: 4 | 6,
  name: string,
): { code: number; kind: DhcpValueKind } | undefined {
  const named = Object.hasOwn(NAMED[ipVersion], name) ? NAMED[ipVersion][name] : undefined;
  if (named) return { code: named[0], kind: named[1] };
  const code = Number(name);
  if (!/^[1-9]\d*$/.test(name) || code > HIGHEST_CODE[ipVersion]) return undefined;
  const known = Object.values(NAMED[ipVersion]).find(([knownCode]) => knownCode === code);
  return { code, kind: known?.[1] ?? 'any' };
}

/** Why an option cannot be served, or nothing if it can. The API refuses by it, and an agent checks again. */
export function dhcpOptionFault({ ipVersion, name, value }: DhcpOption): string | undefined {
  const option = findDhcpOption(ipVersion, name);
  if (!option) return `'${name}' is not a DHCPv${ipVersion} option.`;
  if (RESERVED[ipVersion].includes(option.code)) {
    return `DHCPv${ipVersion} option ${name} belongs to the protocol itself, and cannot be set.`;
  }
  if (!/^[ -~]*$/.test(value)) return `The value of ${name} must be printable ASCII.`;
  if (value.length > MAX_VALUE_LENGTH) {
    return `The value of ${name} must have at most ${MAX_VALUE_LENGTH} characters.`;
  }
  if (value.trim() === '') {
    return WITHHOLDABLE[ipVersion].includes(option.code) ? undefined : `The value of ${name} is empty.`;
  }
  const rule: ValueRule = VALUES[option.kind];
  return rule.accepts(value, ipVersion) ? undefined : `The value of ${name} must be ${rule.expected}.`;
}
