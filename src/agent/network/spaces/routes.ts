import { checkedBlock } from '../checked.ts';
import { runIpBatch } from './legs.ts';
import type { SpaceRoute } from './plan.ts';
import type { Space } from './space.ts';

export const EVERYWHERE = { 4: '0.0.0.0/0', 6: '::/0' } as const;

/** Replaces each route in place, so that traffic on one that stays is not disturbed. */
export async function syncRoutes(space: Space, routes: readonly SpaceRoute[]): Promise<void> {
  const wanted = new Set(routes.map(keyOf));
  const present = await Promise.all([listRoutes(space, 4), listRoutes(space, 6)]);
  const unwanted = present.flat().filter((key) => !wanted.has(key));
  const replacements = routes.map((route) => {
    const hops = route.hops.map(({ leg, via }) => (via ? `nexthop via ${via} dev ${leg}` : `dev ${leg}`));
    return `route replace ${keyOf(route)} proto static ${hops.join(' ')}`;
  });
  await runIpBatch(space, [...replacements, ...unwanted.map((key) => `route delete ${key}`)]);
}

function keyOf({ destination, metric }: Omit<SpaceRoute, 'hops'>): string {
  return `${destination} metric ${metric}`;
}

async function listRoutes(space: Space, ipVersion: 4 | 6): Promise<string[]> {
  const listing = await space.run('ip', [`-${ipVersion}`, '-json', 'route', 'show', 'proto', 'static']);
  const routes: { dst: string; metric?: number }[] = JSON.parse(listing);
  return routes.map(({ dst, metric = 0 }) => {
    const destination = dst === 'default' ? EVERYWHERE[ipVersion] : checkedBlock(dst).text;
    return keyOf({ destination, metric });
  });
}
