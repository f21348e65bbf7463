import { startAggregates } from '../aggregates/index.ts';
import type { Compute, RouteSets } from '../context.ts';
import { buildWorkflow } from '../lifecycle/build.ts';
import { serverGroupRoutes } from '../server-groups/routes.ts';
import { createRoute, dryRunRoute } from '../servers/create-route.ts';

export function startScheduling(compute: Compute): RouteSets {
  compute.operations.register(buildWorkflow(compute));
  return {
    nova: [createRoute(compute), ...startAggregates(compute), ...serverGroupRoutes(compute)],
    own: [dryRunRoute(compute)],
  };
}
