import { badRequest } from '../../platform/index.ts';

const NUMBERS = new Map(
  Object.entries({
    ah: 51,
    dccp: 33,
    egp: 8,
    esp: 50,
    gre: 47,
    hopopt: 0,
    icmp: 1,
    icmpv6: 58,
    igmp: 2,
    ip: 0,
    ipip: 4,
    'ipv6-encap': 41,
    'ipv6-frag': 44,
    'ipv6-icmp': 58,
    'ipv6-nonxt': 59,
    'ipv6-opts': 60,
    'ipv6-route': 43,
    ospf: 89,
    pgm: 113,
    rsvp: 46,
    sctp: 132,
    tcp: 6,
    udp: 17,
    udplite: 136,
    vrrp: 112,
  }),
);

export const PROTOCOLS_WITH_PORTS = ['dccp', 'sctp', 'tcp', 'udp', 'udplite'];
const ICMP = ['icmp', 'ipv6-icmp'];
const IPV6_ONLY = ['ipv6-encap', 'ipv6-frag', 'ipv6-icmp', 'ipv6-nonxt', 'ipv6-opts', 'ipv6-route'];

/** What users write in IPv6 rules when they mean ICMPv6. */
const ICMPV6_SPELLINGS = new Map([
  ['icmp', 'ipv6-icmp'],
  ['icmpv6', 'ipv6-icmp'],
  ['1', '58'],
]);

/** Returns the spelling to store. */
export function parseProtocol(given: string | number | null, ethertype: 'IPv4' | 'IPv6'): string | null {
  const text = String(given ?? 'any').toLowerCase();
  if (text === 'any') return null;
  const isNumber = /^\d{1,3}$/.test(text) && Number(text) <= 255;
  if (!isNumber && !NUMBERS.has(text)) {
    const choices = `Use a number from 0 to 255, or one of: any, ${[...NUMBERS.keys()].join(', ')}.`;
    const message = `Security group rule protocol ${given} not supported. ${choices}`;
    throw badRequest(message, 'SecurityGroupRuleInvalidProtocol');
  }
  const protocol = isNumber ? String(Number(text)) : text;
  if (ethertype === 'IPv6') return ICMPV6_SPELLINGS.get(protocol) ?? protocol;
  if (isOneOf(IPV6_ONLY, protocol)) {
    const message = `Invalid ethertype ${ethertype} for protocol ${protocol}.`;
    throw badRequest(message, 'SecurityGroupEthertypeConflictWithProtocol');
  }
  return protocol;
}

/** Null stands for every protocol, as `ip` and `0` do in Neutron. Only `hopopt` means the protocol numbered 0. */
export function protocolNumber(protocol: string | null): number | null {
  if (protocol === null || protocol === 'ip' || protocol === '0') return null;
  return NUMBERS.get(protocol) ?? Number(protocol);
}

function isOneOf(names: readonly string[], protocol: string | null): boolean {
  return names.some((name) => NUMBERS.get(name) === protocolNumber(protocol));
}

export function hasPorts(protocol: string | null): boolean {
  return isOneOf(PROTOCOLS_WITH_PORTS, protocol);
}

export function isIcmp(protocol: string | null): boolean {
  return isOneOf(ICMP, protocol);
}
