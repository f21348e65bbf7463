import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';
import { Interfaces } from './interfaces.ts';
import { followHosts } from './placement.ts';
import { checkChangedPort } from './port-changes.ts';
import { Routers } from './routers.ts';
import { routerRoutes } from './routes.ts';

export { hostRouters } from './host-routers.ts';

export function routers(net: NetworkContext): Feature {
  net.hooks.portChanged.register((tx, portId) => checkChangedPort(net, tx, portId));
  net.hooks.hostsChanged.register((tx, names) => followHosts(net, tx, names));
  return {
    routes: routerRoutes(new Routers(net), new Interfaces(net)),
    extensions: [
      ['router', 'Neutron L3 Router', 'Routers join subnets to one another and to external networks.'],
      ['ext-gw-mode', 'Neutron L3 Configurable external gateway mode', 'A gateway can work without SNAT.'],
      ['extraroute', 'Neutron Extra Route', 'A router takes static routes.'],
      ['extraroute-atomic', 'Atomically add/remove extra routes', 'Routes can be changed one by one.'],
    ],
  };
}
