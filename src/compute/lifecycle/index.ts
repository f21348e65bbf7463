import type { Compute, RouteSets } from '../context.ts';
import { migrationRoutes } from '../moves/record-routes.ts';
import { moveRoutes, resizeToHostRoute } from '../moves/routes.ts';
import { awaitHostWorkflow } from '../moves/undo.ts';
import { moveWorkflows } from '../moves/workflows.ts';
import { actionRoutes } from '../servers/action-routes.ts';
import { diskRoutes } from '../servers/disk-routes.ts';
import { interfaceRoutes } from '../servers/interface-routes.ts';
import { deleteWorkflow } from './delete.ts';
import { interfaceWorkflow, restoreInterfacesWorkflow } from './interfaces.ts';
import { reconcile } from './observe.ts';
import { powerWorkflow } from './power.ts';
import { rebuildWorkflow } from './rebuild.ts';
import { offloadWorkflow, shelveWorkflow } from './shelve.ts';
import { snapshotWorkflow } from './snapshot.ts';
import { clearHost, listStaleGuests, teardownWorkflow } from './teardown.ts';
import { unshelveInPlaceWorkflow, unshelveWorkflow } from './unshelve.ts';

/** All that happens to a server once it is built. */
export function startLifecycle(compute: Compute): RouteSets {
  const { operations, fleet } = compute;
  operations.register(powerWorkflow(compute));
  operations.register(rebuildWorkflow(compute));
  operations.register(snapshotWorkflow(compute));
  operations.register(shelveWorkflow(compute));
  operations.register(offloadWorkflow(compute));
  operations.register(unshelveWorkflow(compute));
  operations.register(unshelveInPlaceWorkflow(compute));
  operations.register(interfaceWorkflow(compute));
  operations.register(restoreInterfacesWorkflow(compute));
  operations.register(deleteWorkflow(compute));
  operations.register(teardownWorkflow(compute));
  operations.register(awaitHostWorkflow(compute));
  for (const workflow of moveWorkflows(compute)) operations.register(workflow);

  fleet.agents.reported.register((tx, report) => reconcile(compute, tx, report));
  fleet.agents.greeting.register((tx, greeting) => listStaleGuests(compute, tx, greeting));
  fleet.hosts.deleting.register((tx, host) => clearHost(compute, tx, host));
  return {
    nova: [
      ...actionRoutes(compute),
      ...diskRoutes(compute),
      ...interfaceRoutes(compute),
      ...moveRoutes(compute),
      ...migrationRoutes(compute),
    ],
    own: [resizeToHostRoute(compute)],
  };
}
