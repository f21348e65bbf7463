import { deviceAddressOf, type Host } from '../../fleet/index.ts';
import type { Allocation } from '../../placement/index.ts';
import type { Route } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { startCleaning } from './cleaning.ts';
import { deviceRoutes } from './routes.ts';

export { type DeviceSettings, deviceGroupsOf } from './aliases.ts';

/** The PCI addresses of the host's devices among the allocations, in order. */
export function deviceAddressesOf(host: Host, allocations: readonly Allocation[]): string[] {
  return allocations.flatMap(({ providerId }) => deviceAddressOf(host, providerId) ?? []).sort();
}

/** Registers the handlers and workflows, and gives Berth's own routes with their whole paths. */
export function startDevices(compute: Compute): Route[] {
  startCleaning(compute);
  return deviceRoutes(compute);
}
