import { policy } from '../../identity/index.ts';
import { nullable, optional, type Route, strict } from '../../platform/index.ts';
import { refuseIfHasNodes } from '../chassis/chassis.ts';
import { type Chassis, chassisRecords } from '../chassis/store.ts';
import type { Baremetal } from '../context.ts';
import { recordRoutes } from './record-routes.ts';
import { type Resource, STAMPED_FIELDS, sameColumns } from './resource.ts';
import { defined, linksTo, objectField, readObject, readUuid, shortText, uuidText } from './wire.ts';

const CHASSIS: Resource<Chassis> = {
  collection: 'chassis',
  fields: {
    ...STAMPED_FIELDS,
    description: (chassis) => chassis.description,
    nodes: (chassis, request) => linksTo(request, `chassis/${chassis.id}/nodes`),
  },
  since: {},
  summary: ['uuid', 'description'],
  sortColumns: sameColumns('description'),
};

const settable = { description: optional(nullable(shortText)), extra: optional(objectField) };

export function chassisRoutes(bm: Baremetal): Route[] {
  return recordRoutes(bm, {
    resource: CHASSIS,
    records: chassisRecords,
    span: {},
    rules: policy.chassis,
    newBody: strict({ ...settable, uuid: optional(nullable(uuidText)) }),
    patchedBody: strict(settable),
    draftOf: ({ uuid, description = null, extra }) => ({
      id: readUuid(uuid ?? undefined),
      description,
      extra: extra ?? {},
    }),
    changeOf: ({ description, extra }) => defined({ description, extra: readObject(extra) }),
    checkRemovable: refuseIfHasNodes,
  });
}
