import { policy } from '../../identity/index.ts';
import {
  badRequest,
  canonicalUuid,
  optional,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { lockCarrier, lockNamedNode, requireCarrier } from '../ports/carriers.ts';
import { createPort, deletePort, editPort } from '../ports/ports.ts';
import { groupRecords, portRecords } from '../ports/store.ts';
import { carrierListFields, listCarriers } from './carrier-lists.ts';
import { inBothForms } from './listing.ts';
import { PATCH, patched } from './patch.ts';
import { newPortBody, PORT, patchedPort, portFieldsOf } from './port-view.ts';
import { checkBodyVersion, created, type Request, show, showQuery } from './resource.ts';
import { requireVersion } from './versions.ts';
import { defined, readUuid, uuidText } from './wire.ts';

const listQuery = strict({
  ...carrierListFields,
  node_uuid: optional(uuidText),
  portgroup: optional(Type.String()),
});

type Query = Type.Static<typeof listQuery>;

function portIdIn({ id }: { id: string }): string {
  if (!canonicalUuid(id)) throw badRequest(`A port is named by its UUID, which '${id}' is not.`);
  return id;
}

function portListRoutes({ db }: Baremetal): Route[] {
  function listPorts(
    request: Request & { query: Query },
    inDetail: boolean,
    fromPath: Query = {},
  ): Promise<object> {
    const { node, node_uuid: nodeId, portgroup } = { ...request.query, ...fromPath };
    if (portgroup !== undefined) requireVersion(request.version, '1.24', "'portgroup'");
    return db.read(async (reader) => {
      const group =
        portgroup === undefined
          ? undefined
          : await requireCarrier(reader, request.caller, groupRecords, portgroup);
      const search = { inDetail, node: nodeId ?? node, matches: { group_id: group?.id } };
      return listCarriers(reader, PORT, portRecords, request, search);
    });
  }

  const shape = { method: 'GET', access: policy.node.read, query: listQuery } as const;
  return inBothForms((suffix, inDetail) => [
    route({ ...shape, path: `/v1/ports${suffix}`, handle: (request) => listPorts(request, inDetail) }),
    route({
      ...shape,
      path: `/v1/nodes/:id/ports${suffix}`,
      handle: (request) => listPorts(request, inDetail, { node_uuid: request.params.id }),
    }),
    route({
      ...shape,
      path: `/v1/portgroups/:id/ports${suffix}`,
      since: '1.24',
      handle: (request) => listPorts(request, inDetail, { portgroup: request.params.id }),
    }),
  ]);
}

export function portRoutes(bm: Baremetal): Route[] {
  const { db } = bm;
  return [
    ...portListRoutes(bm),
    route({
      method: 'POST',
      path: '/v1/ports',
      access: policy.node.administer,
      body: newPortBody,
      async handle(request) {
        const { body } = request;
        checkBodyVersion(PORT, request, body);
        const id = readUuid(body.uuid ?? undefined);
        const fields = { ...portFieldsOf(request, body), ...defined({ id }), address: body.address };
        const port = await db.write(async (tx) => {
          return createPort(bm, tx, await lockNamedNode(bm, tx, readUuid<never>(body.node_uuid)), fields);
        });
        return created(PORT, request, port);
      },
    }),
    route({
      method: 'GET',
      path: '/v1/ports/:id',
      access: policy.node.read,
      query: showQuery,
      async handle(request) {
        const { caller, params, query } = request;
        const port = await db.read((reader) => requireCarrier(reader, caller, portRecords, portIdIn(params)));
        return show(PORT, request, port, query.fields);
      },
    }),
    route({
      ...PATCH,
      path: '/v1/ports/:id',
      access: policy.node.administer,
      async handle(request) {
        const port = await db.write(async (tx) => {
          const { item, node } = await lockCarrier(bm, tx, portRecords, portIdIn(request.params));
          return editPort(
            bm,
            tx,
            node,
            item,
            portFieldsOf(request, patched(PORT, patchedPort, request, item)),
          );
        });
        return show(PORT, request, port);
      },
    }),
    route({
      method: 'DELETE',
      path: '/v1/ports/:id',
      access: policy.node.administer,
      handle: ({ params }) =>
        db.write(async (tx) => {
          const { item, node } = await lockCarrier(bm, tx, portRecords, portIdIn(params));
          await deletePort(tx, node, item);
        }),
    }),
  ];
}
