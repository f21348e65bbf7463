import { policy } from '../../identity/index.ts';
import {
  flag,
  nextLinks,
  nullable,
  optional,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { checkAccessIps, DISK_CONFIG, HOSTNAME, NAME, printableText, shortIpv6 } from '../wire.ts';
import { editServer, type ServerEdit } from './edits.ts';
import { listServers } from './list.ts';
import { LIST_QUERY, parseServerFilter } from './list-query.ts';
import { parseServerPage } from './list-sort.ts';
import { showServer, withDetails } from './lookup.ts';
import { briefView, changedView, detailView, fullView } from './views.ts';

const EDIT = strict({
  name: optional(NAME),
  description: optional(nullable(printableText(255)), { since: '2.19' }),
  hostname: optional(HOSTNAME, { since: '2.90' }),
  accessIPv4: optional(Type.String()),
  accessIPv6: optional(Type.String()),
  'OS-DCF:diskConfig': optional(DISK_CONFIG),
});

function parseEdit(wire: Type.Static<typeof EDIT>): ServerEdit {
  checkAccessIps(wire);
  const { accessIPv4, accessIPv6, 'OS-DCF:diskConfig': diskConfig, ...sameNames } = wire;
  return {
    ...sameNames,
    ...(accessIPv4 && { access_ip_v4: accessIPv4 }),
    ...(accessIPv6 && { access_ip_v6: shortIpv6(accessIPv6) }),
    ...(diskConfig && { auto_disk_config: flag(diskConfig === 'AUTO') }),
  };
}

function listRoute(compute: Compute, path: string, detailed: boolean): Route {
  return route({
    method: 'GET',
    path,
    access: policy.server.read,
    query: LIST_QUERY,
    async handle(request) {
      const { caller, query, version } = request;
      const filter = parseServerFilter(compute, caller, query, version);
      const pageRequest = parseServerPage(caller, query, version);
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
    route({
      method: 'PUT',
      path: '/v2.1/servers/:id',
      access: policy.server.write,
      body: strict({ server: EDIT }),
      async handle(request) {
        const details = await editServer(
          compute,
          request.caller,
          request.params.id,
          parseEdit(request.body.server),
        );
        return { server: changedView(compute, details, request) };
      },
    }),
  ];
}
