import { policy } from '../../identity/index.ts';
import { optional, type Route, route, strict } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { attachVif, detachVif, vifsOf } from '../networking/vifs.ts';
import { lockNode, refuseIfServers, requireNode } from '../nodes/access.ts';
import { defined, readUuid, uuidText } from './wire.ts';

const VIFS = '/v1/nodes/:id/vifs';
const WRITE = { since: '1.28', access: policy.node.use } as const;

const attachBody = strict({
  id: uuidText,
  port_uuid: optional(uuidText, { since: '1.67' }),
  portgroup_uuid: optional(uuidText, { since: '1.67' }),
});

export function vifRoutes(bm: Baremetal): Route[] {
  const { db } = bm;
  return [
    route({
      method: 'GET',
      path: VIFS,
      since: '1.28',
      access: policy.node.read,
      handle: ({ caller, params }) =>
        db.read(async (reader) => {
          const node = await requireNode(reader, caller, policy.node.read, params.id);
          return { vifs: (await vifsOf(reader, node.id)).map((id) => ({ id })) };
        }),
    }),
    route({
      ...WRITE,
      method: 'POST',
      path: VIFS,
      body: attachBody,
      async handle({ body, caller, params }) {
        const carrier = defined({ portId: readUuid(body.port_uuid), groupId: readUuid(body.portgroup_uuid) });
        await db.write(async (tx) => {
          const node = await lockNode(bm, tx, caller, WRITE.access, params.id);
          refuseIfServers(node, 'its VIFs cannot be changed');
          await attachVif(bm, tx, caller, node, { id: readUuid<never>(body.id), ...carrier });
        });
      },
    }),
    route({
      ...WRITE,
      method: 'DELETE',
      path: `${VIFS}/:vif`,
      handle: ({ caller, params }) =>
        db.write(async (tx) => {
          const node = await lockNode(bm, tx, caller, WRITE.access, params.id);
          refuseIfServers(node, 'its VIFs cannot be changed');
          await detachVif(bm, tx, node, readUuid<never>(params.vif));
        }),
    }),
  ];
}
