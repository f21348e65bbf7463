import { policy } from '../../identity/index.ts';
import { nullable, optional, type Route, route, strict, Type } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { lockCarrier, lockNamedNode, requireCarrier } from '../ports/carriers.ts';
import { createGroup, deleteGroup, editGroup, type GroupFields } from '../ports/groups.ts';
import { groupRecords, type PortGroup } from '../ports/store.ts';
import { CARRIER_FIELDS, carrierListFields, listCarriers } from './carrier-lists.ts';
import { inBothForms } from './listing.ts';
import { PATCH, patched } from './patch.ts';
import {
  created,
  plainFields,
  type Resource,
  STAMPED_FIELDS,
  sameColumns,
  show,
  showQuery,
} from './resource.ts';
import { requireVersion } from './versions.ts';
import {
  defined,
  linksTo,
  objectField,
  readFlag,
  readObject,
  readUuid,
  shortText,
  uuidText,
  yesOrNo,
} from './wire.ts';

const GROUP: Resource<PortGroup> = {
  collection: 'portgroups',
  fields: {
    ...STAMPED_FIELDS,
    ...CARRIER_FIELDS,
    ...plainFields<PortGroup>('name', 'address', 'mode', 'properties', 'standalone_ports_supported'),
    ports: (group, request) => linksTo(request, `portgroups/${group.id}/ports`),
  },
  // `mode` and `properties` came with 1.26, but Ironic long showed and patched them before it, and clients rely on that.
  since: {},
  summary: ['uuid', 'name', 'address'],
  sortColumns: {
    ...sameColumns('name', 'address', 'mode', 'standalone_ports_supported'),
    node_uuid: 'node_id',
  },
  withheld: { address: null },
};

const settable = {
  name: optional(nullable(shortText)),
  address: optional(nullable(shortText)),
  // The client sends the number of a bonding mode as a number.
  mode: optional(Type.Union([Type.String({ minLength: 1, maxLength: 255 }), Type.Integer({ minimum: 0 })])),
  properties: optional(objectField),
  standalone_ports_supported: optional(nullable(yesOrNo)),
  extra: optional(objectField),
};

const newGroupBody = strict({ ...settable, uuid: optional(nullable(uuidText)), node_uuid: uuidText });
const patchedGroup = strict({ ...settable, node_uuid: optional(uuidText) });

function fieldsOf(body: Type.Static<typeof patchedGroup>): GroupFields {
  return defined({
    name: body.name,
    address: body.address,
    node_id: readUuid(body.node_uuid),
    mode: body.mode?.toString(),
    properties: readObject(body.properties),
    standalone_ports_supported: readFlag('standalone_ports_supported', body.standalone_ports_supported, true),
    extra: readObject(body.extra),
  });
}

const READ = { method: 'GET', since: '1.23', access: policy.node.read } as const;
const WRITE = { since: '1.23', access: policy.node.administer } as const;

function groupListRoutes({ db }: Baremetal): Route[] {
  const query = strict(carrierListFields);
  return inBothForms((suffix, inDetail) => [
    route({
      ...READ,
      path: `/v1/portgroups${suffix}`,
      query,
      handle: (request) =>
        db.read((reader) =>
          listCarriers(reader, GROUP, groupRecords, request, { inDetail, node: request.query.node }),
        ),
    }),
    route({
      ...READ,
      path: `/v1/nodes/:id/portgroups${suffix}`,
      since: '1.24',
      query,
      handle: (request) =>
        db.read((reader) =>
          listCarriers(reader, GROUP, groupRecords, request, { inDetail, node: request.params.id }),
        ),
    }),
  ]);
}

export function groupRoutes(bm: Baremetal): Route[] {
  const { db } = bm;
  return [
    ...groupListRoutes(bm),
    route({
      ...WRITE,
      method: 'POST',
      path: '/v1/portgroups',
      body: newGroupBody,
      async handle(request) {
        const { body } = request;
        if (body.mode || body.properties) requireVersion(request.version, '1.26', 'A mode, or properties,');
        const fields = { ...fieldsOf(body), ...defined({ id: readUuid(body.uuid ?? undefined) }) };
        const group = await db.write(async (tx) => {
          return createGroup(bm, tx, await lockNamedNode(bm, tx, readUuid<never>(body.node_uuid)), fields);
        });
        return created(GROUP, request, group);
      },
    }),
    route({
      ...READ,
      path: '/v1/portgroups/:id',
      query: showQuery,
      async handle(request) {
        const { caller, params, query } = request;
        const group = await db.read((reader) => requireCarrier(reader, caller, groupRecords, params.id));
        return show(GROUP, request, group, query.fields);
      },
    }),
    route({
      ...WRITE,
      ...PATCH,
      path: '/v1/portgroups/:id',
      async handle(request) {
        const group = await db.write(async (tx) => {
          const { item, node } = await lockCarrier(bm, tx, groupRecords, request.params.id);
          return editGroup(bm, tx, node, item, fieldsOf(patched(GROUP, patchedGroup, request, item)));
        });
        return show(GROUP, request, group);
      },
    }),
    route({
      ...WRITE,
      method: 'DELETE',
      path: '/v1/portgroups/:id',
      handle: ({ params }) =>
        db.write(async (tx) => {
          const { item, node } = await lockCarrier(bm, tx, groupRecords, params.id);
          await deleteGroup(tx, node, item);
        }),
    }),
  ];
}
