import type { Compute, RouteSets } from '../context.ts';
import { actionRoutes } from '../servers/action-routes.ts';
import { deleteWorkflow } from './delete.ts';
import { reconcile } from './observe.ts';
import { powerWorkflow } from './power.ts';
import { clearHost, teardownWorkflow } from './teardown.ts';

export function startLifecycle(compute: Compute): RouteSets {
  const { operations, fleet } = compute;
  operations.register(powerWorkflow(compute));
  operations.register(deleteWorkflow(compute));
  operations.register(teardownWorkflow(compute));
  fleet.agents.reported.register((tx, report) => reconcile(compute, tx, report));
  fleet.hosts.deleting.register((tx, host) => clearHost(compute, tx, host));
  return { nova: actionRoutes(compute), own: [] };
}
