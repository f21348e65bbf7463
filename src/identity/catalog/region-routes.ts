import type { Static } from 'typebox/type';
import { optional, type Route, route, Type, unsupportedField, validate } from '../../platform/index.ts';
import { checkUnchanged } from '../changes.ts';
import { policy } from '../policy.ts';
import { descriptionField, idField, listQuery, nameText, queryText } from '../wire.ts';
import type { RegionFields, Regions } from './regions.ts';
import { regionView } from './views.ts';

const regionId = nameText(255);
const regionSchema = Type.Object({
  id: optional(regionId),
  parent_region_id: idField,
  description: descriptionField,
  enabled: unsupportedField('disabling a region', [true]),
});
const regionBody = Type.Object({ region: regionSchema });

function fieldsOf({ id: _id, parent_region_id, ...attributes }: Static<typeof regionSchema>): RegionFields {
  return { parentId: parent_region_id, attributes };
}

export function regionRoutes(regions: Regions): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v3/regions',
      access: policy.region.read,
      query: listQuery({ parent_region_id: queryText }),
      handle: async (request) =>
        regionView.list(request, await regions.list(request.caller, request.query.parent_region_id)),
    }),
    route({
      method: 'POST',
      path: '/v3/regions',
      access: policy.region.write,
      body: regionBody,
      status: 201,
      handle: async (request) => {
        const { region } = request.body;
        return regionView.one(request, await regions.create(request.caller, region.id, fieldsOf(region)));
      },
    }),
    route({
      method: 'PUT',
      path: '/v3/regions/:id',
      access: policy.region.write,
      body: regionBody,
      status: 201,
      handle: async (request) => {
        const { caller, params, body } = request;
        validate(regionId, request.version, params.id, 'id');
        checkUnchanged('id', body.region.id, params.id);
        return regionView.one(request, await regions.create(caller, params.id, fieldsOf(body.region)));
      },
    }),
    route({
      method: 'GET',
      path: '/v3/regions/:id',
      access: policy.region.read,
      handle: async (request) =>
        regionView.one(request, await regions.show(request.caller, request.params.id)),
    }),
    route({
      method: 'PATCH',
      path: '/v3/regions/:id',
      access: policy.region.write,
      body: regionBody,
      handle: async (request) => {
        const { caller, params, body } = request;
        checkUnchanged('id', body.region.id, params.id);
        return regionView.one(request, await regions.update(caller, params.id, fieldsOf(body.region)));
      },
    }),
    route({
      method: 'DELETE',
      path: '/v3/regions/:id',
      access: policy.region.write,
      handle: ({ caller, params }) => regions.delete(caller, params.id),
    }),
  ];
}
