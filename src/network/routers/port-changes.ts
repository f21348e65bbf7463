import type { Transaction } from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import { getPort } from '../ports/store.ts';
import { checkRoutes } from './extra-routes.ts';
import { isInterface, linksOf } from './links.ts';
import { getRouter, routesOf } from './store.ts';
import { checkApart, checkInterface, checkStillServed } from './topology.ts';

/** The ports API can change the addresses of a router's port. The router's rules hold there too. */
export async function checkChangedPort(net: NetworkContext, tx: Transaction, portId: string): Promise<void> {
  const { role, router_id: routerId } = await getPort(tx, 'operator', portId);
  if (role !== 'router' || routerId === null) return;

  // The lock of the port's network keeps out all but changes to the router's ports on other networks.
  await tx.lock('network', routerId);
  const router = await getRouter(tx, 'operator', routerId);
  const links = await linksOf(tx, routerId);
  const others = links.filter((link) => link.id !== portId);
  const joined = others.flatMap((link) => link.addresses);
  for (const link of links.filter(({ id }) => id === portId)) {
    if (isInterface(link)) checkInterface(router, link, others);
    checkApart(joined, link.addresses);
  }
  await checkStillServed(tx, router, links);
  checkRoutes(routesOf(router), links);
  net.announce(tx, { routers: [routerId] });
}
