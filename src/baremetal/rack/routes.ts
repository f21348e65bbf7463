import { policy } from '../../identity/index.ts';
import { ApiError, Reply, type Route, renderPlainError, route } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { importRack } from './import.ts';
import { IMPORT_REQUEST, NODE_IMPORTS_PATH } from './wire.ts';

export function rackRoutes(bm: Baremetal): Route[] {
  return [
    route({
      method: 'POST',
      path: NODE_IMPORTS_PATH,
      access: policy.node.administer,
      body: IMPORT_REQUEST,
      async handle(request) {
        const { nodes, dry_run: dryRun = false, inspect = false, reservable = false } = request.body;
        const { outcomes, problems } = await importRack(bm, nodes, { dryRun, inspect, reservable });
        if (problems.length === 0) return { nodes: outcomes };
        const refusal = new ApiError(422, 'Nothing was imported, as some nodes have problems.');
        return new Reply({
          status: refusal.status,
          body: { ...renderPlainError(refusal, request), problems },
        });
      },
    }),
  ];
}
