import type { Static } from 'typebox/type';
import { type Route, Type } from '../../platform/index.ts';
import { policy } from '../policy.ts';
import { resourceRoutes } from '../resource-routes.ts';
import { enabledField, idField, listQuery, queryText } from '../wire.ts';
import type { EndpointFields, Endpoints } from './endpoints.ts';
import { INTERFACES } from './store.ts';
import { endpointView } from './views.ts';

const endpointSchema = Type.Object({
  service_id: Type.String({ maxLength: 64 }),
  interface: Type.Enum(INTERFACES),
  url: Type.String({ maxLength: 1024, pattern: '^[a-zA-Z0-9+.-]+:\\S+$', description: 'a URL' }),
  region_id: idField,
  region: idField,
  enabled: enabledField,
});

/** `region` is the older name of `region_id`, and creates a region that is missing. */
function fieldsOf(endpoint: Partial<Static<typeof endpointSchema>>): EndpointFields {
  const { service_id, interface: name, url, region_id, region, enabled, ...attributes } = endpoint;
  const regionId = region_id || region === undefined ? region_id : region;
  return {
    serviceId: service_id,
    interface: name,
    url,
    regionId,
    createsRegion: !region_id,
    enabled,
    attributes,
  };
}

export function endpointRoutes(endpoints: Endpoints): Route[] {
  return resourceRoutes({
    view: endpointView,
    schema: endpointSchema,
    listQuery: listQuery({ service_id: queryText, interface: queryText, region_id: queryText }),
    access: { list: policy.catalog.read, show: policy.catalog.read, write: policy.catalog.write },
    list: (caller, { limit: _limit, marker: _marker, ...filter }) => endpoints.list(caller, filter),
    show: (caller, id) => endpoints.show(caller, id),
    create: (caller, endpoint) => {
      const required = { serviceId: endpoint.service_id, interface: endpoint.interface, url: endpoint.url };
      return endpoints.create(caller, { ...fieldsOf(endpoint), ...required });
    },
    update: (caller, id, endpoint) => endpoints.update(caller, id, fieldsOf(endpoint)),
    delete: (caller, id) => endpoints.delete(caller, id),
  });
}
