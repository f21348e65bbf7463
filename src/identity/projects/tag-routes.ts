import { Reply, type Route, route, Type, validate } from '../../platform/index.ts';
import { policy } from '../policy.ts';
import { urlOf } from '../wire.ts';
import type { Projects } from './projects.ts';
import { tagList, tagText } from './schemas.ts';
import { tagsOf } from './tags.ts';

export function tagRoutes(projects: Projects): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v3/projects/:id/tags',
      access: policy.project.readOwn,
      handle: async ({ caller, params }) => ({ tags: tagsOf(await projects.show(caller, params.id)) }),
    }),
    route({
      method: 'PUT',
      path: '/v3/projects/:id/tags',
      access: policy.project.write,
      body: Type.Object({ tags: tagList }),
      handle: async ({ caller, params, body }) => {
        const project = await projects.update(caller, params.id, { tags: body.tags, attributes: {} });
        return { tags: tagsOf(project) };
      },
    }),
    route({
      method: 'DELETE',
      path: '/v3/projects/:id/tags',
      access: policy.project.write,
      handle: async ({ caller, params }) => {
        await projects.update(caller, params.id, { tags: [], attributes: {} });
      },
    }),
    route({
      method: 'GET',
      path: '/v3/projects/:id/tags/:tag',
      access: policy.project.readOwn,
      handle: ({ caller, params }) => projects.checkTag(caller, params.id, params.tag),
    }),
    route({
      method: 'PUT',
      path: '/v3/projects/:id/tags/:tag',
      access: policy.project.write,
      status: 201,
      handle: async (request) => {
        const { id, tag } = request.params;
        validate(tagText, request.version, tag, 'tag');
        await projects.addTag(request.caller, id, tag);
        return new Reply({ headers: { location: urlOf(request, 'projects', id, 'tags', tag) } });
      },
    }),
    route({
      method: 'DELETE',
      path: '/v3/projects/:id/tags/:tag',
      access: policy.project.write,
      handle: ({ caller, params }) => projects.removeTag(caller, params.id, params.tag),
    }),
  ];
}
