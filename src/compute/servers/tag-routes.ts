import { policy } from '../../identity/index.ts';
import { notFound, Reply, type Route, route, strict, validate } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { TAG, TAGS } from '../wire.ts';
import { changeTags } from './edits.ts';
import { showServer } from './lookup.ts';

const ALL = '/v2.1/servers/:id/tags';
const ONE = `${ALL}/:tag` as const;
const READ = { method: 'GET', since: '2.26', access: policy.server.read } as const;
const WRITE = { since: '2.26', access: policy.server.write } as const;

function checkHas(tags: readonly string[], { id, tag }: { id: string; tag: string }): void {
  if (!tags.includes(tag)) throw notFound(`Server ${id} has no tag '${tag}'`);
}

export function tagRoutes(compute: Compute): Route[] {
  return [
    route({
      ...READ,
      path: ALL,
      handle: async ({ caller, params }) => ({ tags: (await showServer(compute, caller, params.id)).tags }),
    }),
    route({
      ...WRITE,
      method: 'PUT',
      path: ALL,
      body: strict({ tags: TAGS }),
      async handle({ caller, params, body }) {
        return { tags: (await changeTags(compute, caller, params.id, () => body.tags)).after };
      },
    }),
    route({
      ...WRITE,
      method: 'DELETE',
      path: ALL,
      async handle({ caller, params }) {
        await changeTags(compute, caller, params.id, () => []);
      },
    }),
    route({
      ...READ,
      path: ONE,
      handle: async ({ caller, params }) =>
        checkHas((await showServer(compute, caller, params.id)).tags, params),
    }),
    route({
      ...WRITE,
      method: 'PUT',
      path: ONE,
      async handle({ caller, params: { id, tag }, baseUrl, version }) {
        validate(TAG, version, tag, 'tag');
        const { before } = await changeTags(compute, caller, id, (current) => [...current, tag]);
        if (before.includes(tag)) return new Reply({ status: 204 });
        const location = `${baseUrl}/v2.1/servers/${id}/tags/${encodeURIComponent(tag)}`;
        return new Reply({ status: 201, headers: { location } });
      },
    }),
    route({
      ...WRITE,
      method: 'DELETE',
      path: ONE,
      async handle({ caller, params }) {
        await changeTags(compute, caller, params.id, (current) => {
          checkHas(current, params);
          return current.filter((tag) => tag !== params.tag);
        });
      },
    }),
  ];
}
