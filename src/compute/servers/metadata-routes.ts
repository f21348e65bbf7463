import { policy } from '../../identity/index.ts';
import {
  badRequest,
  type Caller,
  dictionary,
  notFound,
  type Route,
  route,
  strict,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { METADATA, METADATA_KEY, METADATA_VALUE } from '../wire.ts';
import { changeMetadata, type Metadata } from './edits.ts';
import { readServer } from './lookup.ts';

const ALL = '/v2.1/servers/:id/metadata';
const ONE = `${ALL}/:key` as const;
const ALL_BODY = strict({ metadata: METADATA });
const ITEM = dictionary(METADATA_VALUE, { propertyNames: METADATA_KEY, minProperties: 1, maxProperties: 1 });
const { read, write } = policy.server;

function checkHas(metadata: Metadata, key: string): void {
  if (!Object.hasOwn(metadata, key)) throw notFound('Metadata item was not found');
}

export function metadataRoutes(compute: Compute): Route[] {
  const metadataOf = async (caller: Caller, id: string): Promise<Metadata> =>
    JSON.parse((await readServer(compute, caller, read, id)).metadata);
  const merge = (caller: Caller, id: string, items: Metadata): Promise<Metadata> =>
    changeMetadata(compute, caller, id, (current) => ({ ...current, ...items }));
  return [
    route({
      method: 'GET',
      path: ALL,
      access: read,
      handle: async ({ caller, params }) => ({ metadata: await metadataOf(caller, params.id) }),
    }),
    route({
      method: 'POST',
      path: ALL,
      access: write,
      body: ALL_BODY,
      handle: async ({ caller, params, body }) => ({
        metadata: await merge(caller, params.id, body.metadata),
      }),
    }),
    route({
      method: 'PUT',
      path: ALL,
      access: write,
      body: ALL_BODY,
      async handle({ caller, params, body }) {
        return { metadata: await changeMetadata(compute, caller, params.id, () => body.metadata) };
      },
    }),
    route({
      method: 'GET',
      path: ONE,
      access: read,
      async handle({ caller, params: { id, key } }) {
        const metadata = await metadataOf(caller, id);
        checkHas(metadata, key);
        return { meta: { [key]: metadata[key] } };
      },
    }),
    route({
      method: 'PUT',
      path: ONE,
      access: write,
      body: strict({ meta: ITEM }),
      async handle({ caller, params, body }) {
        if (!Object.hasOwn(body.meta, params.key)) throw badRequest('Request body and URI mismatch');
        await merge(caller, params.id, body.meta);
        return body;
      },
    }),
    route({
      method: 'DELETE',
      path: ONE,
      access: write,
      async handle({ caller, params: { id, key } }) {
        await changeMetadata(compute, caller, id, (current) => {
          checkHas(current, key);
          const { [key]: _deleted, ...rest } = current;
          return rest;
        });
      },
    }),
  ];
}
