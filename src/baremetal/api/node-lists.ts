import { policy } from '../../identity/index.ts';
import { optional, type Route, route, strict, Type } from '../../platform/index.ts';
import { chassisRecords } from '../chassis/store.ts';
import type { Baremetal } from '../context.ts';
import { confinementOf } from '../nodes/access.ts';
import { type NodeFilter, searchNodes } from '../nodes/search.ts';
import { PROVISION_STATES } from '../provision/states.ts';
import { CONDUCTOR } from './conductor.ts';
import { inBothForms, list, listFields } from './listing.ts';
import { NODE } from './node-view.ts';
import type { Request } from './resource.ts';
import { refuseAhead, type Since } from './versions.ts';
import { readFlag, readUuid, uuidText } from './wire.ts';

const text = optional(Type.String());

const listQuery = strict({
  ...listFields,
  chassis_uuid: optional(uuidText),
  instance_uuid: optional(uuidText),
  associated: text,
  maintenance: text,
  retired: text,
  provision_state: optional(Type.Enum([...PROVISION_STATES])),
  driver: text,
  resource_class: text,
  fault: optional(Type.Enum(['power failure', 'clean failure', 'rescue abort failure'])),
  conductor_group: text,
  conductor: text,
  owner: text,
  lessee: text,
  project: text,
  description_contains: text,
});

type Query = Type.Static<typeof listQuery>;

const FILTERS_SINCE: Since = {
  ...NODE.since,
  provision_state: '1.9',
  driver: '1.16',
  description_contains: '1.51',
  project: '1.65',
};

function filterOf(query: Query): NodeFilter {
  const { provision_state, driver, resource_class, fault, owner, lessee, project } = query;
  return {
    provision_state,
    driver,
    resource_class,
    fault,
    owner,
    lessee,
    project,
    chassis_id: readUuid(query.chassis_uuid),
    instance_uuid: readUuid(query.instance_uuid),
    conductor_group: query.conductor_group?.toLowerCase(),
    associated: readFlag('associated', query.associated),
    maintenance: readFlag('maintenance', query.maintenance),
    retired: readFlag('retired', query.retired),
    descriptionContains: query.description_contains,
  };
}

export function nodeListRoutes({ db }: Baremetal): Route[] {
  function listNodes(
    request: Request & { query: Query },
    inDetail: boolean,
    chassis?: string,
  ): Promise<object> {
    const { caller, query, version } = request;
    refuseAhead(version, FILTERS_SINCE, Object.keys(query));
    return db.read(async (reader) => {
      const filter = filterOf(chassis ? { ...query, chassis_uuid: chassis } : query);
      if (chassis) await chassisRecords.require(reader, chassis);
      const isOurs = (query.conductor ?? CONDUCTOR) === CONDUCTOR;
      return list(
        NODE,
        request,
        async (page) =>
          isOurs ? searchNodes(reader, confinementOf(caller), filter, page) : { items: [], hasMore: false },
        inDetail,
      );
    });
  }

  return inBothForms((suffix, inDetail) => [
    route({
      method: 'GET',
      path: `/v1/nodes${suffix}`,
      access: policy.node.read,
      query: listQuery,
      handle: (request) => listNodes(request, inDetail),
    }),
    route({
      method: 'GET',
      path: `/v1/chassis/:id/nodes${suffix}`,
      access: policy.chassis.read,
      query: listQuery,
      handle: (request) => listNodes(request, inDetail, request.params.id),
    }),
  ]);
}
