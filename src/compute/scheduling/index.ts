import type { Compute, RouteSets } from '../context.ts';
import { zoneRoutes } from '../hosts/zone-routes.ts';
import { buildWorkflow } from '../lifecycle/build.ts';
import { createRoute } from '../servers/create-route.ts';

export function startScheduling(compute: Compute): RouteSets {
  compute.operations.register(buildWorkflow(compute));
  return { nova: [createRoute(compute), ...zoneRoutes(compute)], own: [] };
}
