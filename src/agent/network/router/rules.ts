import type { Selection } from '../spaces/plan.ts';
import type { Gateway } from './layout.ts';

const DHCPV6_SERVER_PORT = 547;

function chain(type: 'filter' | 'nat', hook: string, priority: string, rules: readonly string[]): string[] {
  const head = `type ${type} hook ${hook} priority ${priority}; policy accept;`;
  return [`chain ${hook} {`, ...[head, ...rules].map((line) => `  ${line}`), '}'];
}

function table(family: string, lines: readonly string[]): string {
  return [`table ${family} berth {`, ...lines.map((line) => `  ${line}`), '}'].join('\n');
}

function addressMap(name: string, pairs: readonly (readonly [string, string])[]): string {
  const elements = [...new Map(pairs)].map(([from, to]) => `${from} : ${to}`);
  const contents = elements.length > 0 ? ` elements = { ${elements.join(', ')} };` : '';
  return `map ${name} { type ipv4_addr : ipv4_addr;${contents} }`;
}

export function routerRules(gateway: Gateway | undefined): string {
  // The dnsmasq that advertises routes would also answer DHCPv6, which is for each guest's own host to do.
  const ipv6 = table('ip6', chain('filter', 'input', 'filter', [`udp dport ${DHCPV6_SERVER_PORT} drop`]));
  return gateway ? `${ipv6}\n${table('ip', [...translation(gateway), ...filtering(gateway)])}` : ipv6;
}

function translation({ name, snat, sharedAddress, floatingIps }: Gateway): string[] {
  const pairs = floatingIps.map(({ address, fixedAddress }) => [address, fixedAddress] as const);
  const reversed = pairs.map(([address, fixedAddress]) => [fixedAddress, address] as const);
  // A guest that calls a floating IP must seem to be outside, or the answer would bypass the router.
  const hairpin = `iifname != "${name}" ct status dnat`;
  // With no address to hide behind, a packet would leave with one that a tenant chose.
  const hide = sharedAddress ? `snat to ${sharedAddress}` : 'drop';
  return [
    addressMap('fixed', pairs),
    addressMap('floating', reversed),
    ...chain('nat', 'prerouting', 'dstnat', ['dnat to ip daddr map @fixed']),
    ...chain('nat', 'postrouting', 'srcnat', [
      `oifname "${name}" snat to ip saddr map @floating`,
      `${hairpin} snat to ip saddr map @floating`,
      ...(sharedAddress ? [`${hairpin} snat to ${sharedAddress}`] : []),
      ...(snat ? [`oifname "${name}" ${hide}`] : []),
    ]),
  ];
}

function filtering({ name, snat, addresses }: Gateway): string[] {
  const linkLocal = `oifname "${name}" ip daddr 169.254.0.0/16 drop`;
  if (!snat) return chain('filter', 'forward', 'filter', [linkLocal]);
  const own = addresses.filter(({ subnet }) => subnet.ipVersion === 4).map(({ address }) => address);
  return [
    ...chain('filter', 'input', 'filter', [
      ...own.map((address) => `ip daddr ${address} accept`),
      `iifname "${name}" drop`,
    ]),
    ...chain('filter', 'forward', 'filter', [
      linkLocal,
      'ct state established,related accept',
      'ct status dnat accept',
      `iifname "${name}" drop`,
      // Such a packet is not translated, and would leave with a tenant's address.
      `oifname "${name}" ct state invalid drop`,
    ]),
  ];
}

/** The connections that each part of the rules lets in or translates. */
export function routerConnections(gateway: Gateway | undefined): Selection[] {
  if (!gateway) return [];
  const { snat, sharedAddress, floatingIps } = gateway;
  return [
    snat && sharedAddress ? ['--src-nat', '--reply-dst', sharedAddress] : ['--family', 'ipv4'],
    ...floatingIps.flatMap(({ address, fixedAddress }) => [
      ['--orig-dst', address, '--reply-src', fixedAddress],
      ['--orig-src', fixedAddress, '--reply-dst', address],
    ]),
  ];
}
