import { policy } from '../../identity/index.ts';
import {
  nextLinks,
  nullable,
  optional,
  parseBoolean,
  Reply,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { resourceLinks } from '../wire.ts';
import { changePower, deleteServer, readConsole } from './actions.ts';
import { createServers } from './create.ts';
import { CREATE_BODY, parseOrder } from './create-body.ts';
import { listServers } from './list.ts';
import { LIST_QUERY, parseServerFilter, parseServerPage } from './list-query.ts';
import { showServer, withDetails } from './lookup.ts';
import { briefView, detailView } from './views.ts';

const ACTION_PATH = '/v2.1/servers/:id/action';
const REBOOT_TYPE = Type.Enum(['HARD', 'Hard', 'hard', 'SOFT', 'Soft', 'soft']);
const LINE_COUNT = Type.Union([Type.Integer({ minimum: -1 }), Type.String({ pattern: '^(-1|[0-9]+)$' })]);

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

function actionRoutes(compute: Compute): Route[] {
  const accepted = { method: 'POST', path: ACTION_PATH, access: policy.server.write, status: 202 } as const;
  return [
    route({
      ...accepted,
      action: 'os-start',
      handle: (request) => changePower(compute, request, request.params.id, 'start'),
    }),
    route({
      ...accepted,
      action: 'os-stop',
      handle: (request) => changePower(compute, request, request.params.id, 'stop'),
    }),
    route({
      ...accepted,
      action: 'reboot',
      body: strict({ reboot: strict({ type: REBOOT_TYPE }) }),
      handle(request) {
        const isHard = request.body.reboot.type.toUpperCase() === 'HARD';
        return changePower(compute, request, request.params.id, isHard ? 'hardReboot' : 'softReboot');
      },
    }),
    route({
      method: 'POST',
      path: ACTION_PATH,
      action: 'os-getConsoleOutput',
      access: policy.server.readConsole,
      body: strict({ 'os-getConsoleOutput': strict({ length: optional(nullable(LINE_COUNT)) }) }),
      async handle({ caller, params, body }) {
        const length = Number(body['os-getConsoleOutput'].length ?? -1);
        return { output: await readConsole(compute, caller, params.id, length < 0 ? undefined : length) };
      },
    }),
  ];
}

export function serverRoutes(compute: Compute): Route[] {
  return [
    route({
      method: 'POST',
      path: '/v2.1/servers',
      access: policy.server.create,
      body: CREATE_BODY,
      status: 202,
      async handle(request) {
        const { server } = request.body;
        const wantsReservation = parseBoolean('return_reservation_id', server.return_reservation_id ?? false);
        const receipt = await createServers(compute, request, parseOrder(server, request.version));
        if (wantsReservation) return { reservation_id: receipt.reservationId };

        const id = receipt.firstServerId;
        const links = resourceLinks(request, 'servers', id);
        const created = {
          id,
          links,
          adminPass: receipt.adminPassword,
          security_groups: server.security_groups ?? [{ name: 'default' }],
          'OS-DCF:diskConfig': 'MANUAL',
        };
        return new Reply({
          headers: { location: `${request.baseUrl}/v2.1/servers/${id}` },
          body: { server: created },
        });
      },
    }),
    listRoute(compute, '/v2.1/servers', false),
    listRoute(compute, '/v2.1/servers/detail', true),
    route({
      method: 'GET',
      path: '/v2.1/servers/:id',
      access: policy.server.read,
      async handle(request) {
        const view = detailView(
          compute,
          await showServer(compute, request.caller, request.params.id),
          request,
        );
        return { server: { ...view, ...(request.version.atLeast('2.71') && { server_groups: [] }) } };
      },
    }),
    route({
      method: 'DELETE',
      path: '/v2.1/servers/:id',
      access: policy.server.write,
      handle: (request) => deleteServer(compute, request, request.params.id),
    }),
    ...actionRoutes(compute),
  ];
}
