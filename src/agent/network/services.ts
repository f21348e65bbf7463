import type { NetworkService, ServiceOptions } from './service.ts';

/** The services of a host, in the order in which they are synced. */
export function openServices(_options: ServiceOptions): NetworkService[] {
  return [];
}
