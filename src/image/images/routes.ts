import { policy } from '../../identity/index.ts';
import {
  type ApiError,
  notFound,
  optional,
  Reply,
  type Route,
  route,
  Type,
  UNVERSIONED,
  validate,
} from '../../platform/index.ts';
import type { Catalog } from './catalog.ts';
import { assignment, imageId, shortText } from './fields.ts';
import { filterOf, listQuery, pageOf } from './list-query.ts';
import { changesOf, PATCH_TYPES, patchBody } from './patch.ts';
import { imagePath, imageView, pageView } from './view.ts';

/** `/v2/images/` is an image with an empty id, as from an unset shell variable, and not the collection. */
function noImageNamed(): ApiError {
  return notFound('The path names no image.');
}

export function imageRoutes(catalog: Catalog): Route[] {
  return [
    route({
      method: 'POST',
      path: '/v2/images',
      access: policy.image.write,
      // `assignment` checks the other fields, as it does for a patch.
      body: Type.Object({ id: optional(imageId) }),
      handle: async ({ caller, body: { id, ...fields }, baseUrl }) => {
        const changes = Object.entries(fields).map(([name, value]) => assignment(name, value, 'set'));
        const image = await catalog.create(caller, changes, id);
        const headers = { location: baseUrl + imagePath(image) };
        return new Reply({ status: 201, headers, body: imageView(image) });
      },
    }),
    route({
      method: 'GET',
      path: '/v2/images',
      access: policy.image.read,
      query: listQuery,
      handle: async (request) => {
        const { caller, query, url } = request;
        if (url.endsWith('/images/') && !url.includes('?')) throw noImageNamed();
        return pageView(request, await catalog.list(caller, filterOf(query), pageOf(query)));
      },
    }),
    route({
      method: 'DELETE',
      path: '/v2/images',
      access: policy.image.write,
      handle: () => Promise.reject(noImageNamed()),
    }),
    route({
      method: 'GET',
      path: '/v2/images/:id',
      access: policy.image.read,
      handle: async ({ caller, params }) => imageView(await catalog.show(caller, params.id)),
    }),
    route({
      method: 'PATCH',
      path: '/v2/images/:id',
      access: policy.image.write,
      body: patchBody,
      bodyTypes: PATCH_TYPES,
      handle: async ({ caller, params, headers, body }) => {
        const changes = changesOf(body, headers['content-type'] ?? '');
        return imageView(await catalog.update(caller, params.id, changes));
      },
    }),
    route({
      method: 'DELETE',
      path: '/v2/images/:id',
      access: policy.image.write,
      handle: ({ caller, params }) => catalog.delete(caller, params.id),
    }),
    route({
      method: 'POST',
      path: '/v2/images/:id/actions/deactivate',
      access: policy.image.deactivate,
      handle: ({ caller, params }) => catalog.setStatus(caller, params.id, 'deactivated'),
    }),
    route({
      method: 'POST',
      path: '/v2/images/:id/actions/reactivate',
      access: policy.image.deactivate,
      handle: ({ caller, params }) => catalog.setStatus(caller, params.id, 'active'),
    }),
    route({
      method: 'PUT',
      path: '/v2/images/:id/tags/:tag',
      access: policy.image.write,
      handle: ({ caller, params }) => {
        validate(shortText, UNVERSIONED, params.tag, 'tag');
        return catalog.addTag(caller, params.id, params.tag);
      },
    }),
    route({
      method: 'DELETE',
      path: '/v2/images/:id/tags/:tag',
      access: policy.image.write,
      handle: ({ caller, params }) => catalog.removeTag(caller, params.id, params.tag),
    }),
  ];
}
