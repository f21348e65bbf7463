import { policy } from '../../identity/index.ts';
import {
  allows,
  negotiate,
  parseBoolean,
  Reply,
  type Route,
  route,
  Type,
  validate,
} from '../../platform/index.ts';
import { MICROVERSIONS } from '../api.ts';
import type { Compute } from '../context.ts';
import { resourceLinks } from '../wire.ts';
import { createServers } from './create.ts';
import { CREATE_BODY, type CreateBody, parseOrder } from './create-body.ts';
import { dryRun } from './dry-run.ts';

export function createRoute(compute: Compute): Route {
  return route({
    method: 'POST',
    path: '/v2.1/servers',
    access: policy.server.create,
    body: CREATE_BODY,
    status: 202,
    async handle(request) {
      const { server } = request.body;
      const wantsReservation = parseBoolean('return_reservation_id', server.return_reservation_id ?? false);
      const receipt = await createServers(compute, request, parseOrder(request.body, request.version));
      if (wantsReservation) return { reservation_id: receipt.reservationId };

      const id = receipt.firstServerId;
      const links = resourceLinks(request, 'servers', id);
      const created = {
        id,
        links,
        adminPass: receipt.adminPassword,
        security_groups: server.security_groups ?? [{ name: 'default' }],
        'OS-DCF:diskConfig': server['OS-DCF:diskConfig'] ?? 'MANUAL',
      };
      return new Reply({
        headers: { location: `${request.baseUrl}/v2.1/servers/${id}` },
        body: { server: created },
      });
    },
  });
}

export function dryRunRoute(compute: Compute): Route {
  return route({
    method: 'POST',
    path: '/berth/v1/servers/dry-run',
    logged: false,
    access: policy.server.create,
    // Berth's own API has no microversions, so the body is checked below, in the one that Nova's header names.
    body: Type.Unsafe<CreateBody>({ type: 'object' }),
    async handle({ caller, headers, body }) {
      // With no header, the newest version's fields are allowed and only the oldest's are required.
      validate(
        CREATE_BODY,
        negotiate({ ...MICROVERSIONS, assumed: MICROVERSIONS.max }, headers),
        body,
        'body',
      );
      const order = parseOrder(body, negotiate(MICROVERSIONS, headers));
      const { places, refusal } = await dryRun(compute, caller, order);

      const answer = { fits: !refusal, message: refusal?.message ?? 'fits', count: places.length };
      if (!allows(caller, policy.server.readHost)) return answer;
      return { ...answer, hosts: places, details: refusal?.details };
    },
  });
}
