import { type Api, type Route, remember, type SocketRoute } from '../platform/index.ts';
import { Zones } from './aggregates/zones.ts';
import { computeApi } from './api.ts';
import { BookingHooks } from './bookings/hooks.ts';
import { openConsoles } from './consoles/index.ts';
import type { Compute } from './context.ts';
import { startDevices } from './devices/index.ts';
import { agentImageRoute } from './hosts/image-route.ts';
import { startLifecycle } from './lifecycle/index.ts';
import { startMetal } from './metal/index.ts';
import type { ProjectExists } from './quotas/index.ts';
import { resourceRoutes } from './resource-routes.ts';
import { startScheduling } from './scheduling/index.ts';

export * from './bookings/index.ts';
export type { Compute, ComputeSettings } from './context.ts';
export { type Flavor, findUsableFlavor } from './flavors/index.ts';
export { OLD_COMPUTE_RECORDS } from './old-records.ts';
export { computeMigrations } from './schema.ts';
export { countServers } from './servers/census.ts';
export { checkUserData, USER_DATA } from './servers/user-data.ts';

export interface ComputeModule {
  readonly context: Compute;
  readonly api: Api;
  /** Berth's own routes, with their whole paths. */
  readonly routes: readonly Route[];
  readonly sockets: readonly SocketRoute[];
}

export async function createCompute(
  parts: Omit<Compute, 'zones' | 'bookings'>,
  projectExists: ProjectExists,
): Promise<ComputeModule> {
  const zones = new Zones();
  await remember(parts, 'zones', (reader) => zones.load(reader));
  const compute = { ...parts, zones, bookings: new BookingHooks() };
  const lifecycle = startLifecycle(compute);
  const scheduling = startScheduling(compute);
  startMetal(compute);
  const consoles = openConsoles(compute);
  return {
    context: compute,
    api: computeApi([
      ...resourceRoutes(compute, projectExists),
      ...lifecycle.nova,
      ...scheduling.nova,
      ...consoles.routes,
    ]),
    routes: [agentImageRoute(compute), ...lifecycle.own, ...scheduling.own, ...startDevices(compute)],
    sockets: consoles.sockets,
  };
}
