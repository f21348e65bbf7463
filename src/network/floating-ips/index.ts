import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';

export { floatingAddressesOf } from './store.ts';

export function floatingIps(_net: NetworkContext): Feature {
  return { routes: [], extensions: [] };
}
