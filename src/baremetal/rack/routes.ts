import { policy } from '../../identity/index.ts';
import {
  ApiError,
  optional,
  Reply,
  type Route,
  renderPlainError,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { checkNode, checkSite } from '../doctor/checks.ts';
import { requireNode } from '../nodes/access.ts';
import { importRack } from './import.ts';
import { IMPORT_REQUEST, NODE_IMPORTS_PATH, RACK_CHECKS_PATH } from './wire.ts';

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
    route({
      method: 'GET',
      path: RACK_CHECKS_PATH,
      access: policy.node.administer,
      query: strict({ node: optional(Type.String()) }),
      async handle({ caller, query: { node: name } }) {
        if (name === undefined) return { checks: await checkSite(bm) };
        const node = await bm.db.read((reader) => requireNode(reader, caller, policy.node.administer, name));
        return { checks: await checkNode(bm, node) };
      },
    }),
  ];
}
