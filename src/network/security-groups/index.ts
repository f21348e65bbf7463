import type { Reader } from '../../platform/index.ts';
import type { HostGroup } from '../../protocol/index.ts';
import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';

export function securityGroups(_net: NetworkContext): Feature {
  return { routes: [], extensions: [] };
}

/** As agents receive them, by id. Groups that are gone are left out. */
export async function hostGroups(_reader: Reader, _ids: readonly string[]): Promise<Map<string, HostGroup>> {
  return new Map();
}
