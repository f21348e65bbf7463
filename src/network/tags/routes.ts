import { invalidField, type Route, route, strict, Type } from '../../platform/index.ts';
import { collectionPath } from '../resource/routes.ts';
import type { Taggable } from './taggables.ts';
import type { Tags } from './tags.ts';

const MAX_TAG_LENGTH = 255;

const tagText = Type.String({ minLength: 1, maxLength: MAX_TAG_LENGTH });
const tagsBody = strict({ tags: Type.Array(tagText, { uniqueItems: true }) });

function readTag(tag: string): string {
  const { length } = [...tag];
  if (length >= 1 && length <= MAX_TAG_LENGTH) return tag;
  throw invalidField('tag', `It must have from 1 to ${MAX_TAG_LENGTH} characters.`);
}

export function tagRoutes({ table, rules }: Taggable, tags: Tags): Route[] {
  // A route learns its parameters from the type of its path, which has to be a literal.
  const allTags = `${collectionPath(table)}/:id/tags` as '/:id/tags';
  const oneTag = `${allTags}/:tag` as const;
  return [
    route({
      method: 'GET',
      path: allTags,
      access: rules.read,
      handle: async ({ caller, params }) => ({ tags: await tags.list(caller, params.id) }),
    }),
    route({
      method: 'POST',
      path: allTags,
      access: rules.write,
      body: tagsBody,
      handle: async ({ caller, params, body }) => {
        await tags.add(caller, params.id, body.tags);
        return body;
      },
    }),
    route({
      method: 'PUT',
      path: allTags,
      access: rules.write,
      body: tagsBody,
      handle: async ({ caller, params, body }) => {
        await tags.replace(caller, params.id, body.tags);
        return body;
      },
    }),
    route({
      method: 'DELETE',
      path: allTags,
      access: rules.write,
      handle: ({ caller, params }) => tags.replace(caller, params.id, []),
    }),
    route({
      method: 'GET',
      path: oneTag,
      access: rules.read,
      handle: ({ caller, params }) => tags.check(caller, params.id, readTag(params.tag)),
    }),
    route({
      method: 'PUT',
      path: oneTag,
      access: rules.write,
      status: 201,
      handle: ({ caller, params }) => tags.add(caller, params.id, [readTag(params.tag)]),
    }),
    route({
      method: 'DELETE',
      path: oneTag,
      access: rules.write,
      handle: ({ caller, params }) => tags.remove(caller, params.id, readTag(params.tag)),
    }),
  ];
}
