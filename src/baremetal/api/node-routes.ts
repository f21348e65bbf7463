import { policy } from '../../identity/index.ts';
import { authorize, badRequest, optional, type Route, route, strict, Type } from '../../platform/index.ts';
import { allocationRecords } from '../allocations/store.ts';
import type { Baremetal } from '../context.ts';
import { authorizeOnNode, lockNode, requireNode } from '../nodes/access.ts';
import { editNode } from '../nodes/edit.ts';
import { createNode, deleteNode } from '../nodes/enrol.ts';
import type { NodeFields } from '../nodes/fields.ts';
import { defaultInterfaces } from '../nodes/hardware-types.ts';
import { requireDriver } from '../nodes/interfaces.ts';
import { newNodeBody, nodeFieldsOf, patchedNode, ruleToPatch } from './node-body.ts';
import { NODE } from './node-view.ts';
import { fieldsTouched, PATCH, patched } from './patch.ts';
import { checkBodyVersion, created, show, showQuery } from './resource.ts';
import { requireVersion } from './versions.ts';
import { defined, readFlag, readUuid } from './wire.ts';

function withInterfacesReset(fields: NodeFields): NodeFields {
  if (fields.driver === undefined) {
    throw badRequest("The reset_interfaces parameter can only be used when changing the node's driver.");
  }
  return {
    ...fields,
    interfaces: { ...defaultInterfaces(requireDriver(fields.driver)), ...fields.interfaces },
  };
}

export function nodeRoutes(bm: Baremetal): Route[] {
  const { db } = bm;
  return [
    route({
      method: 'POST',
      path: '/v1/nodes',
      access: policy.node.administer,
      body: newNodeBody,
      async handle(request) {
        const { body, version } = request;
        checkBodyVersion(NODE, request, body);
        const fields = {
          ...nodeFieldsOf(body),
          ...defined({ id: readUuid(body.uuid ?? undefined) }),
          driver: body.driver,
          provision_state: version.atLeast('1.11') ? 'enroll' : 'available',
        } as const;
        return created(NODE, request, await db.write((tx) => createNode(bm, tx, fields)));
      },
    }),
    route({
      method: 'GET',
      path: '/v1/nodes/:id',
      access: policy.node.read,
      query: showQuery,
      async handle(request) {
        const { caller, params, query } = request;
        const node = await db.read((reader) => requireNode(reader, caller, policy.node.read, params.id));
        return show(NODE, request, node, query.fields);
      },
    }),
    route({
      ...PATCH,
      path: '/v1/nodes/:id',
      access: policy.node.use,
      query: strict({ reset_interfaces: optional(Type.String()) }),
      async handle(request) {
        const { body, caller, params, query, version } = request;
        const resets = readFlag('reset_interfaces', query.reset_interfaces);
        if (resets !== undefined) requireVersion(version, '1.45', "'reset_interfaces'");
        const edited = await db.write(async (tx) => {
          const node = await lockNode(bm, tx, caller, policy.node.use, params.id);
          const isReservable = bm.placement.holds.isReservable(node.id);
          for (const field of fieldsTouched(body))
            authorizeOnNode(caller, ruleToPatch(field, isReservable), node);
          const fields = nodeFieldsOf(patched(NODE, patchedNode, request, node));
          if (node.chassis_id && fields.chassis_id === null) {
            requireVersion(version, '1.25', 'Taking a node out of its chassis');
          }
          if (node.allocation_id && fields.instance_uuid === null) {
            const { owner } = await allocationRecords.require(tx, node.allocation_id);
            authorize(caller, policy.nodeAllocation.write, { projectId: owner });
          }
          return editNode(bm, tx, node, resets ? withInterfacesReset(fields) : fields);
        });
        return show(NODE, request, edited);
      },
    }),
    route({
      method: 'DELETE',
      path: '/v1/nodes/:id',
      access: policy.node.administer,
      handle: ({ caller, params }) =>
        db.write(async (tx) => {
          await deleteNode(bm, tx, await lockNode(bm, tx, caller, policy.node.administer, params.id));
        }),
    }),
  ];
}
