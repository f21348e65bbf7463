import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';

export function subnetPools(_net: NetworkContext): Feature {
  return { routes: [], extensions: [] };
}
