import type { Route } from '../platform/index.ts';
import type { Compute } from './context.ts';
import { extensionRoutes } from './extensions.ts';
import { flavorRoutes } from './flavors/index.ts';
import { hostRoutes } from './hosts/host-routes.ts';
import { hypervisorRoutes } from './hosts/hypervisor-routes.ts';
import { serviceRoutes } from './hosts/service-routes.ts';
import { imageProxyRoutes } from './image-proxy.ts';
import { keyPairRoutes } from './key-pairs/index.ts';
import { type ProjectExists, quotaRoutes } from './quotas/index.ts';
import { diagnosticsRoute } from './servers/diagnostics-route.ts';
import { externalEventRoute } from './servers/external-event-route.ts';
import { historyRoutes } from './servers/history-routes.ts';
import { metadataRoutes } from './servers/metadata-routes.ts';
import { partRoutes } from './servers/part-routes.ts';
import { serverRoutes } from './servers/routes.ts';
import { securityGroupRoutes } from './servers/security-group-routes.ts';
import { tagRoutes } from './servers/tag-routes.ts';
import { usageRoutes } from './usage/routes.ts';

/** The routes that neither place a server nor command its host. */
export function resourceRoutes(compute: Compute, projectExists: ProjectExists): Route[] {
  return [
    ...serverRoutes(compute),
    ...metadataRoutes(compute),
    ...tagRoutes(compute),
    ...partRoutes(compute),
    diagnosticsRoute(compute),
    externalEventRoute(compute),
    ...historyRoutes(compute),
    ...securityGroupRoutes(compute),
    ...flavorRoutes(compute, projectExists, (flavor) => compute.bookings.keepsFlavor(flavor)),
    ...imageProxyRoutes(compute),
    ...keyPairRoutes(compute),
    ...quotaRoutes(compute, projectExists),
    ...usageRoutes(compute),
    ...serviceRoutes(compute),
    ...hypervisorRoutes(compute),
    ...hostRoutes(compute),
    ...extensionRoutes,
  ];
}
