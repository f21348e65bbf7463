import type { HostPort } from '../../../protocol/index.ts';
import { linkName } from '../names.ts';
import { type Direction, type GroupObjects, groupChainName } from './groups.ts';
import { advertisementRules, destinationRules, sourceRules, sourcesOf } from './spoofing.ts';
import { chain, type NftObject } from './tables.ts';

/** A port's chains, and its entries in the maps that lead to them. */
export interface PortRules {
  readonly objects: readonly NftObject[];
  /** In the bridge table, by tap. */
  readonly fromTap: string;
  readonly toTap: string;
  /** In the inet table, by mark. Only with port security. */
  readonly fromMark?: string;
  readonly toMark?: string;
}

/** The upper half of a port's mark. */
const MARK_BASE = 0xbe27_0000;

/** The chains that all ports share. */
export const SHARED_CHAINS: readonly NftObject[] = [
  chain('bridge', 'unaddressed', [
    'ip saddr 0.0.0.0 udp sport 68 udp dport 67 accept',
    'ip6 saddr :: icmpv6 type { nd-router-solicit, nd-neighbor-solicit, mld-listener-report, mld2-listener-report } accept',
  ]),
  chain('inet', 'from_any_port', [
    // Clients take an offer from any source port.
    'meta nfproto ipv4 udp dport 68 drop',
    'meta nfproto ipv6 udp dport 546 drop',
    'icmpv6 type { nd-router-advert, nd-redirect } drop',
    'meta nfproto ipv4 udp sport 68 udp dport 67 accept',
    'meta nfproto ipv6 udp sport 546 udp dport 547 accept',
    'icmpv6 type { nd-router-solicit, nd-neighbor-solicit, mld-listener-report, mld-listener-done, mld2-listener-report } accept',
    'ct state related accept',
  ]),
  chain('inet', 'to_any_port', [
    'meta nfproto ipv4 udp sport 67 udp dport 68 accept',
    'meta nfproto ipv6 udp sport 547 udp dport 546 accept',
    'icmpv6 type { nd-router-advert, nd-neighbor-solicit, nd-neighbor-advert, mld-listener-query } accept',
    'ct state related accept',
  ]),
];

/** `opening` is the direction of the rules that let a packet going this way open a connection. */
function groupRules(groupIds: readonly string[], opening: Direction): string[] {
  const answering = opening === 'egress' ? 'ingress' : 'egress';
  return [
    ...groupIds.map((id) => `ct direction reply jump ${groupChainName(id, answering, 'reply')}`),
    'ct direction reply drop',
    ...groupIds.map((id) => `jump ${groupChainName(id, opening, 'request')}`),
    'drop',
  ];
}

/** Throws if anything that the port's rules would hold is malformed. */
export function portRules(portId: string, port: HostPort, number: number, groups: GroupObjects): PortRules {
  const tap = linkName('tap', portId);
  const { security } = port;
  if (!security) return { objects: [], fromTap: `"${tap}" : accept`, toTap: `"${tap}" : accept` };

  const sources = sourcesOf(port, security);
  for (const id of security.groupIds) groups.require(id);
  const mark = `0x${(MARK_BASE + number).toString(16)}`;
  const [from, to, advertised] = [`from_${tap}`, `to_${tap}`, `advertised_${tap}`];
  const objects = [
    chain('bridge', from, [`meta mark set ${mark}`, ...sourceRules(sources)]),
    chain('bridge', to, [...destinationRules(sources), `meta mark set ${mark} accept`]),
    chain('inet', advertised, advertisementRules(sources)),
    chain('inet', from, [
      `icmpv6 type nd-neighbor-advert goto ${advertised}`,
      'jump from_any_port',
      ...groupRules(security.groupIds, 'egress'),
    ]),
    chain('inet', to, ['jump to_any_port', ...groupRules(security.groupIds, 'ingress')]),
  ];
  return {
    objects,
    fromTap: `"${tap}" : goto ${from}`,
    toTap: `"${tap}" : goto ${to}`,
    fromMark: `${mark} : goto ${from}`,
    toMark: `${mark} : goto ${to}`,
  };
}
