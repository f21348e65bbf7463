import { Backlog } from '../backlog.ts';
import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';
import { Interfaces } from './interfaces.ts';
import { followGuests, followHosts } from './placement.ts';
import { checkChangedPort } from './port-changes.ts';
import { Routers } from './routers.ts';
import { routerRoutes } from './routes.ts';

export { hostRouters } from './host-routers.ts';

const GATHER_MS = 100;

export function routers(net: NetworkContext): Feature {
  net.hooks.portChanged.register((tx, portId) => checkChangedPort(net, tx, portId));
  net.hooks.hostsChanged.register((tx, names) => followHosts(net, tx, names));
  // A boot cannot lock routers, and need not wait: until a replica comes, the router's own host does its work.
  const rebound = new Backlog(net, {
    purpose: 'place the replicas of routers',
    kinds: ['segments'],
    delayMs: GATHER_MS,
    work: ({ segments }) => followGuests(net, segments),
  });
  net.hooks.rebound.register(async (tx, bindings) => {
    const onRealHosts = bindings.filter(({ host }) => !net.fleet.directory.byName(host)?.simulated);
    tx.afterCommit(() =>
      rebound.add({ segments: onRealHosts.flatMap((binding) => binding.segment_id ?? []) }),
    );
  });
  return {
    stop: () => rebound.stop(),
    routes: routerRoutes(new Routers(net), new Interfaces(net)),
    extensions: [
      ['router', 'Neutron L3 Router', 'Routers join subnets to one another and to external networks.'],
      [
        'dvr',
        'Distributed Virtual Router',
        "Traffic between a router's subnets can be routed on each guest's host.",
      ],
      ['ext-gw-mode', 'Neutron L3 Configurable external gateway mode', 'A gateway can work without SNAT.'],
      ['extraroute', 'Neutron Extra Route', 'A router takes static routes.'],
      ['extraroute-atomic', 'Atomically add/remove extra routes', 'Routes can be changed one by one.'],
    ],
  };
}
