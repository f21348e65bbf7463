import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';
import { checkKeepsAddresses, dissociatePorts } from './association.ts';
import { FloatingIps, removeIdleOn } from './floating-ips.ts';
import { floatingIpRoutes } from './routes.ts';

export { floatingAddressesOf } from './store.ts';

/** Floating IPs are a part of the `router` extension. */
export function floatingIps(net: NetworkContext): Feature {
  net.hooks.portChanged.register(checkKeepsAddresses);
  net.hooks.portsDeleting.register((tx, portIds) => dissociatePorts(net, tx, portIds));
  net.hooks.networkDeleting.register((tx, networkId) => removeIdleOn(net, tx, networkId));
  return { routes: floatingIpRoutes(new FloatingIps(net)), extensions: [] };
}
