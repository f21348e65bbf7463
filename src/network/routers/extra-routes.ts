import { badRequest, invalidField } from '../../platform/index.ts';
import type { Route } from '../../protocol/index.ts';
import { formatAddress, formatBlock, parseAddress, parseBlock } from '../ip.ts';
import type { HostRoute } from '../subnets/layout.ts';
import type { Link } from './links.ts';
import { covers } from './topology.ts';

const MAX_ROUTES = 30;

/** Gives a router's new routes from those that it has. */
export type RouteEdit = (current: readonly Route[]) => readonly Route[];

function textOf({ destination, nextHop }: Route): string {
  return `${destination} via ${nextHop}`;
}

export function parseRoutes(routes: readonly HostRoute[]): Route[] {
  const seen = new Set<string>();
  return routes.map(({ destination, nexthop }) => {
    const block = parseBlock(destination, 'routes');
    const address = parseAddress(nexthop, 'routes');
    const route = { destination: formatBlock(block), nextHop: formatAddress(address) };
    const text = textOf(route);
    if (block.version !== address.version) throw invalidField('routes', `'${text}' mixes IP versions.`);
    if (seen.has(text)) throw invalidField('routes', `'${text}' is given twice.`);
    seen.add(text);
    return route;
  });
}

export function removing(unwanted: readonly Route[]): RouteEdit {
  const texts = new Set(unwanted.map(textOf));
  return (current) => current.filter((route) => !texts.has(textOf(route)));
}

export function adding(wanted: readonly Route[]): RouteEdit {
  return (current) => [...current, ...removing(current)(wanted)];
}

export function checkRoutes(routes: readonly Route[], links: readonly Link[]): void {
  if (routes.length > MAX_ROUTES) {
    throw badRequest(`The number of routes exceeds the maximum ${MAX_ROUTES}.`, 'RoutesExhausted');
  }
  const addresses = links.flatMap((link) => link.addresses);
  for (const route of routes) {
    const subject = `Invalid route ${textOf(route)}: the nexthop`;
    if (!addresses.some((subnet) => covers(subnet, route.nextHop))) {
      throw badRequest(`${subject} is not connected with the router.`, 'InvalidRoutes');
    }
    if (addresses.some((row) => row.address === route.nextHop)) {
      throw badRequest(`${subject} is used by the router.`, 'InvalidRoutes');
    }
  }
}
