import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';

export function tags(_net: NetworkContext): Feature {
  return { routes: [], extensions: [] };
}
