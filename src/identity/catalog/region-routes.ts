import type { Static } from 'typebox/type';
import { optional, type Route, route, Type, unsupportedField, validate } from '../../platform/index.ts';
import { checkUnchanged } from '../changes.ts';
import { policy } from '../policy.ts';
import { resourceRoutes } from '../resource-routes.ts';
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

function fieldsOf({ id: _id, parent_region_id, ...attributes }: Static<typeof regionSchema>): RegionFields {
  return { parentId: parent_region_id, attributes };
}

export function regionRoutes(regions: Regions): Route[] {
  return [
    ...resourceRoutes({
      view: regionView,
      schema: regionSchema,
      listQuery: listQuery({ parent_region_id: queryText }),
      access: { list: policy.region.read, show: policy.region.read, write: policy.region.write },
      list: (caller, query) => regions.list(caller, query.parent_region_id),
      show: (caller, id) => regions.show(caller, id),
      create: (caller, region) => regions.create(caller, region.id, fieldsOf(region)),
      update: (caller, id, region) => {
        checkUnchanged('id', region.id, id);
        return regions.update(caller, id, fieldsOf(region));
      },
      delete: (caller, id) => regions.delete(caller, id),
    }),
    route({
      method: 'PUT',
      path: '/v3/regions/:id',
      access: policy.region.write,
      body: Type.Object({ region: regionSchema }),
      status: 201,
      handle: async (request) => {
        const { caller, params, body } = request;
        validate(regionId, request.version, params.id, 'id');
        checkUnchanged('id', body.region.id, params.id);
        return regionView.one(request, await regions.create(caller, params.id, fieldsOf(body.region)));
      },
    }),
  ];
}
