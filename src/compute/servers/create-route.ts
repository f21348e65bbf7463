import { policy } from '../../identity/index.ts';
import { parseBoolean, Reply, type Route, route } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { resourceLinks } from '../wire.ts';
import { createServers } from './create.ts';
import { CREATE_BODY, parseOrder } from './create-body.ts';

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
  });
}
