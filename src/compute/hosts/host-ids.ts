import type { Host } from '../../fleet/index.ts';
import { badRequest, isUuid, type Microversion } from '../../platform/index.ts';

/** Services and hypervisors are known by a number before 2.53, and by a UUID from then on. */
export function serviceId(host: Host, version: Microversion): string | number {
  return version.atLeast('2.53') ? host.id : host.number;
}

export function hypervisorId(
  host: Pick<Host, 'providerId' | 'number'>,
  version: Microversion,
): string | number {
  return version.atLeast('2.53') ? host.providerId : host.number;
}

export function findById<Item>(
  hosts: readonly Item[],
  id: string,
  version: Microversion,
  idOf: (host: Item, version: Microversion) => string | number,
): Item | undefined {
  if (version.atLeast('2.53') && !isUuid(id)) throw badRequest(`Invalid uuid ${id}`);
  return hosts.find((host) => String(idOf(host, version)) === id);
}
