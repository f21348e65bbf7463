import type { Reader } from '../../platform/index.ts';
import type { HostRouter } from '../../protocol/index.ts';
import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';

export function routers(_net: NetworkContext): Feature {
  return { routes: [], extensions: [] };
}

/** As agents receive them, by id. Routers that are gone are left out. */
export async function hostRouters(
  _reader: Reader,
  _ids: readonly string[],
): Promise<Map<string, HostRouter>> {
  return new Map();
}
