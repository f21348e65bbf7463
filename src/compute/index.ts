import type { Api, Route } from '../platform/index.ts';
import { computeApi } from './api.ts';
import type { Compute } from './context.ts';
import { flavorRoutes } from './flavors/index.ts';
import { hypervisorRoutes } from './hosts/hypervisor-routes.ts';
import { agentImageRoute } from './hosts/image-route.ts';
import { serviceRoutes } from './hosts/service-routes.ts';
import { zoneRoutes } from './hosts/zone-routes.ts';
import { keyPairRoutes } from './key-pairs/index.ts';
import { buildWorkflow } from './lifecycle/build.ts';
import { deleteWorkflow } from './lifecycle/delete.ts';
import { reconcile } from './lifecycle/observe.ts';
import { powerWorkflow } from './lifecycle/power.ts';
import { clearHost, teardownWorkflow } from './lifecycle/teardown.ts';
import { type ProjectExists, quotaRoutes } from './quotas/index.ts';
import { historyRoutes } from './servers/history-routes.ts';
import { serverRoutes } from './servers/routes.ts';
import { securityGroupRoutes } from './servers/security-group-routes.ts';

export { computeMigrations } from './schema.ts';

export interface ComputeModule {
  readonly api: Api;
  /** Berth's own routes, with their whole paths. */
  readonly routes: readonly Route[];
}

export function createCompute(compute: Compute, projectExists: ProjectExists): ComputeModule {
  const { operations, fleet } = compute;
  operations.register(buildWorkflow(compute));
  operations.register(powerWorkflow(compute));
  operations.register(deleteWorkflow(compute));
  operations.register(teardownWorkflow(compute));
  fleet.agents.reported.register((tx, report) => reconcile(compute, tx, report));
  fleet.hosts.deleting.register((tx, host) => clearHost(compute, tx, host));

  const api = computeApi([
    ...serverRoutes(compute),
    ...historyRoutes(compute),
    ...securityGroupRoutes(compute),
    ...flavorRoutes(compute, projectExists),
    ...keyPairRoutes(compute),
    ...quotaRoutes(compute, projectExists),
    ...serviceRoutes(compute),
    ...hypervisorRoutes(compute),
    ...zoneRoutes(compute),
  ]);
  return { api, routes: [agentImageRoute(compute)] };
}
