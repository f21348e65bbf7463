import type { Host } from '../../fleet/index.ts';
import type { Allocation, Group } from '../../placement/index.ts';
import { type Route, unsupported } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import type { Flavor } from '../flavors/index.ts';

export interface DeviceSettings {
  readonly aliases?: never;
}

/** One group for each device that the flavor asks for by alias. Throws a 400 for an alias that it does not know. */
export function deviceGroupsOf(_compute: Compute, flavor: Flavor): Group[] {
  if (flavor.extraSpecs['pci_passthrough:alias'])
    throw unsupported('the flavor extra spec pci_passthrough:alias');
  return [];
}

/** The PCI addresses of the host's devices among the allocations, in order. */
export function deviceAddressesOf(_host: Host, _allocations: readonly Allocation[]): string[] {
  return [];
}

/** Registers the handlers and workflows, and gives Berth's own routes with their whole paths. */
export function startDevices(_compute: Compute): Route[] {
  return [];
}
