import type { HostPort, HostRouter, NetworkState } from '../../../protocol/index.ts';
import { type Block, checkedBlock, checkedMac, checkedMtu, isWithin } from '../checked.ts';
import { outermost } from '../firewall/spoofing.ts';
import { lineIfAny, listOf } from '../firewall/tables.ts';
import { shortId } from '../links.ts';
import { linkName } from '../names.ts';
import { LEG_PREFIX } from '../service.ts';
import type { Leg, SpacePlan } from '../spaces/plan.ts';
import { addressesOf, type PortAddress } from '../spaces/ports.ts';

const SETTINGS = [
  'net.ipv4.ip_forward=1',
  'net.ipv6.conf.all.forwarding=1',
  'net.ipv4.conf.all.send_redirects=0',
  'net.ipv4.conf.default.send_redirects=0',
];

const ON_LINK_METRIC = 300;

/** An interface of a router's replica that can carry traffic now. */
export interface ReplicaInterface {
  readonly port: HostPort;
  readonly leg: Leg;
  readonly addresses: readonly PortAddress[];
}

export function isReplica(router: HostRouter, state: NetworkState): boolean {
  return router.interfacePortIds.some((id) => state.ports.get(id)?.replicaMacAddress !== undefined);
}

export function replicaInterfaces(
  router: HostRouter,
  state: NetworkState,
  bridges: ReadonlyMap<string, string>,
): ReplicaInterface[] {
  return router.interfacePortIds.toSorted().flatMap((portId) => {
    const port = state.ports.get(portId);
    if (!port?.replicaMacAddress || !port.enabled || port.obstacle !== null) return [];
    const [segment, bridge] = [state.segments.get(port.segmentId), bridges.get(port.segmentId)];
    if (!segment || !bridge) return [];
    const leg: Leg = {
      name: `${LEG_PREFIX.replica}${shortId(portId)}`,
      bridge,
      mtu: checkedMtu(segment.mtu),
      macAddress: checkedMac(port.replicaMacAddress),
      // Answers come through the other host's replica, so this one may never send on the leg.
      pinned: true,
      // With none it asks by ARP from 0.0.0.0, and guests keep the router's MAC for their gateway.
      addresses: [],
      announced: [],
    };
    return [{ port, leg, addresses: addressesOf(port, segment) }];
  });
}

export function replicaPlan(interfaces: readonly ReplicaInterface[]): SpacePlan {
  const routes = interfaces.flatMap(({ leg, addresses }) => {
    return addresses.map(({ subnet }) => ({
      destination: checkedBlock(subnet.cidr).text,
      metric: ON_LINK_METRIC,
      hops: [{ leg: leg.name }],
    }));
  });
  const legs = interfaces.map(({ leg }) => leg);
  return { legs, routes, settings: SETTINGS, rules: '', connections: [], displaced: [], dnsmasq: null };
}

/** Matches the packets that a replica can deliver. The router's own addresses and extra routes are left to it. */
function destinationMatches({ routes }: HostRouter, interfaces: readonly ReplicaInterface[]): string[] {
  const addresses = interfaces.flatMap((each) => each.addresses);
  const subnets = addresses.map(({ subnet }) => checkedBlock(subnet.cidr));
  const exceptions = [...addresses.map(({ address }) => address), ...routes.map((route) => route.destination)]
    .map(checkedBlock)
    .filter((block) => subnets.some((subnet) => isWithin(block, subnet)));
  return ([4, 6] as const).flatMap((version) => {
    const field = version === 4 ? 'ip daddr' : 'ip6 daddr';
    const textsOf = (blocks: readonly Block[]): string[] =>
      outermost(blocks, version).map(({ text }) => text);
    return lineIfAny(
      textsOf(subnets),
      (list) => `${field} ${list} ${field} != ${listOf(textsOf(exceptions))}`,
    );
  });
}

/** Rules that hand the replica what this host's guests send to the router for its other subnets. */
export function diversions(
  router: HostRouter,
  interfaces: readonly ReplicaInterface[],
  state: NetworkState,
): string[] {
  const matches = destinationMatches(router, interfaces);
  return interfaces.flatMap(({ port, leg }) => {
    // Taps are named, since a port of another network may have the router's MAC.
    const guests = [...state.ports].filter(
      ([, each]) => each.role === 'guest' && each.segmentId === port.segmentId,
    );
    const taps = guests.map(([id]) => `"${linkName('tap', id)}"`).sort();
    const toRouter = `ether daddr ${checkedMac(port.macAddress)}`;
    return matches.flatMap((match) => {
      return lineIfAny(
        taps,
        (list) => `${toRouter} iifname ${list} ${match} ether daddr set ${leg.macAddress}`,
      );
    });
  });
}
