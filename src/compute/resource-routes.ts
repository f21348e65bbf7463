import type { Route } from '../platform/index.ts';
import type { Compute } from './context.ts';
import { flavorRoutes } from './flavors/index.ts';
import { hypervisorRoutes } from './hosts/hypervisor-routes.ts';
import { serviceRoutes } from './hosts/service-routes.ts';
import { keyPairRoutes } from './key-pairs/index.ts';
import { type ProjectExists, quotaRoutes } from './quotas/index.ts';
import { historyRoutes } from './servers/history-routes.ts';
import { serverRoutes } from './servers/routes.ts';
import { securityGroupRoutes } from './servers/security-group-routes.ts';

/** The routes that neither place a server nor command its host. */
export function resourceRoutes(compute: Compute, projectExists: ProjectExists): Route[] {
  return [
    ...serverRoutes(compute),
    ...historyRoutes(compute),
    ...securityGroupRoutes(compute),
    ...flavorRoutes(compute, projectExists),
    ...keyPairRoutes(compute),
    ...quotaRoutes(compute, projectExists),
    ...serviceRoutes(compute),
    ...hypervisorRoutes(compute),
  ];
}
