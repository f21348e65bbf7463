import type { Route } from '../../../protocol/index.ts';
import { checkedAddress, checkedBlock, isWithin } from '../checked.ts';
import type { SpaceRoute } from '../spaces/plan.ts';
import { EVERYWHERE } from '../spaces/routes.ts';
import type { Gateway, Layout, RouterInterface } from './layout.ts';

/** All are above the 256 of the kernel's routes to an interface's own subnets, which so always win. */
const METRIC = { onLink: 300, extra: 400, default: 500 };

export function routerRoutes({ inside, gateway }: Layout, extra: readonly Route[]): SpaceRoute[] {
  if (!gateway) return extraRoutes(inside, extra);
  return [...onLinkRoutes(gateway), ...defaultRoutes(gateway), ...extraRoutes([...inside, gateway], extra)];
}

/** A floating IP may come from a subnet of the external network in which the gateway has no address. */
function onLinkRoutes({ name, segment, addresses }: Gateway): SpaceRoute[] {
  return segment.subnets
    .filter((subnet) => subnet.ipVersion === 4 && !addresses.some((own) => own.subnet === subnet))
    .map(({ cidr }) => ({
      destination: checkedBlock(cidr).text,
      metric: METRIC.onLink,
      hops: [{ leg: name }],
    }));
}

function defaultRoutes({ name, addresses }: Gateway): SpaceRoute[] {
  return ([4, 6] as const).flatMap((ipVersion) => {
    const via = addresses
      .flatMap(({ subnet }) => (subnet.ipVersion === ipVersion && subnet.gateway ? [subnet.gateway] : []))
      .map(checkedAddress)
      .find((candidate) => !addresses.some(({ address }) => address === candidate));
    return via
      ? [{ destination: EVERYWHERE[ipVersion], metric: METRIC.default, hops: [{ leg: name, via }] }]
      : [];
  });
}

/** A route waits while the interface towards its next hop is not wired. */
function extraRoutes(interfaces: readonly RouterInterface[], routes: readonly Route[]): SpaceRoute[] {
  const hops = new Map<string, SpaceRoute['hops']>();
  for (const route of routes) {
    const [destination, via] = [checkedBlock(route.destination).text, checkedAddress(route.nextHop)];
    const leg = interfaces.find((candidate) => isNeighbour(via, candidate))?.name;
    if (leg) hops.set(destination, [...(hops.get(destination) ?? []), { leg, via }]);
  }
  return [...hops].map(([destination, ofRoute]) => ({ destination, metric: METRIC.extra, hops: ofRoute }));
}

function isNeighbour(address: string, { addresses }: RouterInterface): boolean {
  if (addresses.some((own) => own.address === address)) return false;
  return addresses.some(({ subnet }) => isWithin(checkedBlock(address), checkedBlock(subnet.cidr)));
}
