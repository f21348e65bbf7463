import type { Static } from 'typebox/type';
import { nullable, optional, type Route, route, Type } from '../../platform/index.ts';
import { policy } from '../policy.ts';
import { descriptionField, enabledField, listQuery, nameText, queryText } from '../wire.ts';
import type { ServiceFields, Services } from './services.ts';
import { serviceView } from './views.ts';

const serviceSchema = Type.Object({
  type: nameText(255),
  name: optional(nullable(Type.String({ maxLength: 255 }))),
  enabled: enabledField,
  description: descriptionField,
});

function fieldsOf({
  type,
  name,
  enabled,
  ...attributes
}: Partial<Static<typeof serviceSchema>>): ServiceFields {
  return { type, name: name === null ? '' : name, enabled, attributes };
}

export function serviceRoutes(services: Services): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v3/services',
      access: policy.catalog.read,
      query: listQuery({ type: queryText, name: queryText }),
      handle: async (request) => {
        const { type, name } = request.query;
        return serviceView.list(request, await services.list(request.caller, { type, name }));
      },
    }),
    route({
      method: 'POST',
      path: '/v3/services',
      access: policy.catalog.write,
      body: Type.Object({ service: serviceSchema }),
      status: 201,
      handle: async (request) => {
        const { service } = request.body;
        return serviceView.one(
          request,
          await services.create(request.caller, service.type, fieldsOf(service)),
        );
      },
    }),
    route({
      method: 'GET',
      path: '/v3/services/:id',
      access: policy.catalog.read,
      handle: async (request) =>
        serviceView.one(request, await services.show(request.caller, request.params.id)),
    }),
    route({
      method: 'PATCH',
      path: '/v3/services/:id',
      access: policy.catalog.write,
      body: Type.Object({ service: Type.Partial(serviceSchema) }),
      handle: async (request) => {
        const { caller, params, body } = request;
        return serviceView.one(request, await services.update(caller, params.id, fieldsOf(body.service)));
      },
    }),
    route({
      method: 'DELETE',
      path: '/v3/services/:id',
      access: policy.catalog.write,
      handle: ({ caller, params }) => services.delete(caller, params.id),
    }),
  ];
}
