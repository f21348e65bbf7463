import type { RequestContext } from '../../platform/index.ts';
import { resourceLinks } from '../wire.ts';
import type { Flavor } from './flavor.ts';

export function flavorSummary(request: RequestContext, flavor: Flavor): object {
  return {
    id: flavor.id,
    name: flavor.name,
    ...(request.version.atLeast('2.55') && { description: flavor.description }),
    links: resourceLinks(request, 'flavors', flavor.id),
  };
}

export function flavorDetail(request: RequestContext, flavor: Flavor): object {
  return {
    ...flavorSummary(request, flavor),
    vcpus: flavor.vcpus,
    ram: flavor.memoryMb,
    disk: flavor.rootDiskGb,
    swap: flavor.swapMb === 0 && !request.version.atLeast('2.75') ? '' : flavor.swapMb,
    rxtx_factor: flavor.rxtxFactor,
    'OS-FLV-EXT-DATA:ephemeral': flavor.ephemeralDiskGb,
    'OS-FLV-DISABLED:disabled': false,
    'os-flavor-access:is_public': flavor.isPublic,
    ...(request.version.atLeast('2.61') && { extra_specs: flavor.extraSpecs }),
  };
}
