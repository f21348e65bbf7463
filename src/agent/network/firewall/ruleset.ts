import type { HostSegment } from '../../../protocol/index.ts';
import { checkedAddress, checkedNumber, versionOf } from '../checked.ts';
import { checkedVni, VXLAN_PORT } from '../fabric/segment-links.ts';
import { peersOf } from '../fabric/tunnels.ts';
import type { Faults } from '../faults.ts';
import { OWN_GROUP } from '../links.ts';
import { linkName, PREFIX } from '../names.ts';
import type { Numbers } from '../numbering.ts';
import type { Desired } from '../saved-state.ts';
import { GroupObjects } from './groups.ts';
import { type PortRules, portRules, SHARED_CHAINS } from './ports.ts';
import { chain, FAMILIES, type Family, lineIfAny, type NftObject, type Ruleset, SENTINEL } from './tables.ts';

interface SegmentRules {
  /** An entry in the map from bridges to conntrack zones. */
  readonly zone: string;
  /** For a tunnel: its id, and the rules for packets that bear it. */
  readonly tunnel?: { readonly vni: number; readonly rules: readonly string[] };
}

const numberOf = ({ byId }: Numbers, id: string): number => checkedNumber('number', byId[id] ?? 0, 1, 0xffff);

function hook(family: Family, name: string, place: string, rules: readonly string[]): NftObject {
  return chain(family, name, [`type filter hook ${place}; policy accept;`, ...rules]);
}

function segmentRules(
  id: string,
  wanted: HostSegment,
  zones: Numbers,
  local: string | undefined,
): SegmentRules {
  const zone = `"${linkName('bridge', id)}" : ${numberOf(zones, id)}`;
  if (wanted.segment.type !== 'vxlan' || !local) return { zone };
  const ip = versionOf(local) === 4 ? 'ip' : 'ip6';
  const fromPeers = lineIfAny(
    peersOf(wanted, local),
    (list) => `${ip} saddr ${list} ${ip} daddr ${local} accept`,
  );
  return { zone, tunnel: { vni: checkedVni(wanted.segment.id), rules: [...fromPeers, 'drop'] } };
}

/** The bridge table knows a frame's ports, and passes that on as a mark. A tap that it does not list carries nothing. */
function bridgeHooks(ports: readonly PortRules[]): NftObject[] {
  const byTap = (field: string, entries: string[]): string[] => [
    'meta mark set 0',
    ...lineIfAny(entries, (map) => `${field} vmap ${map}`),
    `${field} "${PREFIX.tap}*" drop`,
  ];
  return [
    hook('bridge', 'entering', 'prerouting priority -300', [
      `iifgroup != ${OWN_GROUP} accept`,
      // A tag would take a frame past the inet table, or onto another VLAN.
      'ether type { 0x8100, 0x88a8 } drop',
      ...byTap(
        'iifname',
        ports.map((port) => port.fromTap),
      ),
    ]),
    hook('bridge', 'leaving', 'forward priority -300', [
      `oifgroup != ${OWN_GROUP} accept`,
      ...byTap(
        'oifname',
        ports.map((port) => port.toTap),
      ),
    ]),
  ];
}

/** br_netfilter shows bridged packets to the inet table, with the bridge as their interface. */
function inetHooks(ports: readonly PortRules[], segments: readonly SegmentRules[]): NftObject[] {
  const byMark = (entries: string[]): string[] => [
    `iifgroup != ${OWN_GROUP} accept`,
    ...lineIfAny(entries, (map) => `meta mark vmap ${map}`),
    'meta mark != 0 drop',
  ];
  const zones = segments.map(({ zone }) => zone);
  const tunnels = new Map(segments.flatMap(({ tunnel }) => (tunnel ? [[tunnel.vni, tunnel.rules]] : [])));
  const byVni = [...tunnels.keys()].map((vni) => `${vni} : goto tunnel_${vni}`);
  return [
    // Before fragments are joined, at -400, so that those of two segments are never mixed.
    hook('inet', 'zones', 'prerouting priority -450', [
      `iifgroup != ${OWN_GROUP} accept`,
      // What did not come by a bridge is on its way into the host, as from a tap or a leg whose bridge has gone.
      `iifname != "${PREFIX.bridge}*" drop`,
      ...lineIfAny(zones, (map) => `ct zone set iifname map ${map}`),
    ]),
    // Straight after connection tracking, and so before any rule of the host's that may change the mark.
    hook(
      'inet',
      'entering',
      'prerouting priority -199',
      byMark(ports.flatMap((port) => port.fromMark ?? [])),
    ),
    hook('inet', 'leaving', 'forward priority -300', byMark(ports.flatMap((port) => port.toMark ?? []))),
    ...[...tunnels].map(([vni, rules]) => chain('inet', `tunnel_${vni}`, rules)),
    hook(
      'inet',
      'tunnels',
      'input priority -10',
      lineIfAny(byVni, (map) => `udp dport ${VXLAN_PORT} @th,96,24 vmap ${map}`),
    ),
  ];
}

/** A segment or a port that cannot be rendered is noted and left out, so it carries nothing. */
export function renderRuleset(
  { state, zones, marks }: Desired,
  tunnelAddress: string | undefined,
  faults: { readonly segments: Faults; readonly ports: Faults },
): Ruleset {
  const local = tunnelAddress === undefined ? undefined : checkedAddress(tunnelAddress);
  const segments = [...state.segments].flatMap(([id, segment]) => {
    return faults.segments.attempt(id, () => segmentRules(id, segment, zones, local)) ?? [];
  });
  const groups = new GroupObjects(state);
  const ports = [...state.ports].flatMap(([id, port]) => {
    if (port.role !== 'guest' || !port.enabled) return [];
    return faults.ports.attempt(id, () => portRules(id, port, numberOf(marks, id), groups)) ?? [];
  });
  return [
    ...FAMILIES.map((family) => chain(family, SENTINEL, [])),
    ...SHARED_CHAINS,
    ...groups.objects,
    ...ports.flatMap((port) => port.objects),
    ...bridgeHooks(ports),
    ...inetHooks(ports, segments),
  ];
}
