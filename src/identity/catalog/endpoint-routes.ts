import type { Static } from 'typebox/type';
import { type Route, route, Type } from '../../platform/index.ts';
import { policy } from '../policy.ts';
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
  return [
    route({
      method: 'GET',
      path: '/v3/endpoints',
      access: policy.catalog.read,
      query: listQuery({ service_id: queryText, interface: queryText, region_id: queryText }),
      handle: async (request) => {
        const { limit: _limit, marker: _marker, ...filter } = request.query;
        return endpointView.list(request, await endpoints.list(request.caller, filter));
      },
    }),
    route({
      method: 'POST',
      path: '/v3/endpoints',
      access: policy.catalog.write,
      body: Type.Object({ endpoint: endpointSchema }),
      status: 201,
      handle: async (request) => {
        const { endpoint } = request.body;
        const required = { serviceId: endpoint.service_id, interface: endpoint.interface, url: endpoint.url };
        return endpointView.one(
          request,
          await endpoints.create(request.caller, { ...fieldsOf(endpoint), ...required }),
        );
      },
    }),
    route({
      method: 'GET',
      path: '/v3/endpoints/:id',
      access: policy.catalog.read,
      handle: async (request) =>
        endpointView.one(request, await endpoints.show(request.caller, request.params.id)),
    }),
    route({
      method: 'PATCH',
      path: '/v3/endpoints/:id',
      access: policy.catalog.write,
      body: Type.Object({ endpoint: Type.Partial(endpointSchema) }),
      handle: async (request) => {
        const { caller, params, body } = request;
        return endpointView.one(request, await endpoints.update(caller, params.id, fieldsOf(body.endpoint)));
      },
    }),
    route({
      method: 'DELETE',
      path: '/v3/endpoints/:id',
      access: policy.catalog.write,
      handle: ({ caller, params }) => endpoints.delete(caller, params.id),
    }),
  ];
}
