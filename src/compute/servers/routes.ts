import { policy } from '../../identity/index.ts';
import { nextLinks, type Route, route } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { listServers } from './list.ts';
import { LIST_QUERY, parseServerFilter, parseServerPage } from './list-query.ts';
import { showServer, withDetails } from './lookup.ts';
import { briefView, detailView, fullView } from './views.ts';

function listRoute(compute: Compute, path: string, detailed: boolean): Route {
  return route({
    method: 'GET',
    path,
    access: policy.server.read,
    query: LIST_QUERY,
    async handle(request) {
      const { caller, query, version } = request;
      const filter = parseServerFilter(compute, caller, query, version);
      const pageRequest = parseServerPage(query);
      const { page, details } = await compute.db.read(async (reader) => {
        const found = await listServers(compute, reader, caller, filter, pageRequest);
        return {
          page: found,
          details: detailed ? await withDetails(compute, reader, found.items) : undefined,
        };
      });
      const servers = details
        ? details.map((each) => detailView(compute, each, request))
        : page.items.map((server) => briefView(server, request));
      return { servers, ...nextLinks('servers', request, page, (server) => server.id) };
    },
  });
}

export function serverRoutes(compute: Compute): Route[] {
  return [
    listRoute(compute, '/v2.1/servers', false),
    listRoute(compute, '/v2.1/servers/detail', true),
    route({
      method: 'GET',
      path: '/v2.1/servers/:id',
      access: policy.server.read,
      async handle(request) {
        const details = await showServer(compute, request.caller, request.params.id);
        return { server: fullView(compute, details, request) };
      },
    }),
  ];
}
