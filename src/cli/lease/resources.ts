import { canonicalUuid, dictionary, nullable, StartupError, Type } from '../../platform/index.ts';
import type { Connection } from '../client/berth-client.ts';
import { expectShape } from '../client/reply-shape.ts';
import { explainNotServed, unlessMissing } from './refusals.ts';

const REPLY = dictionary(Type.Unknown());
const ITEMS = Type.Array(Type.Object({ id: Type.String(), name: nullable(Type.String()) }));

interface Collection {
  readonly api: string;
  readonly path: string;
  /** The field of a list's reply that has the items. */
  readonly key: string;
  /** Narrows a list to what may have this name. */
  query(name: string, projectId: string | undefined): Record<string, string>;
}

const COLLECTIONS = {
  // Flavors have no filter by name, and their ids need not be UUIDs.
  flavor: {
    api: 'compute',
    path: '/compute/v2.1/flavors',
    key: 'flavors',
    query: () => ({ is_public: 'none' }),
  },
  image: { api: 'image', path: '/image/v2/images', key: 'images', query: (name) => ({ name }) },
  network: {
    api: 'network',
    path: '/networking/v2.0/networks',
    key: 'networks',
    query: (name) => ({ name }),
  },
  'security group': {
    api: 'network',
    path: '/networking/v2.0/security-groups',
    key: 'security_groups',
    // An admin would otherwise find every project's `default`.
    query: (name, projectId) => ({ name, ...(projectId && { project_id: projectId }) }),
  },
} satisfies Record<string, Collection>;

/** The id of the one thing that has this id or, failing that, this name. */
export async function resolveId(
  { call, projectId }: Connection,
  kind: keyof typeof COLLECTIONS,
  text: string,
): Promise<string> {
  const { api, path, key, query }: Collection = COLLECTIONS[kind];
  const uuid = canonicalUuid(text);
  if (uuid && (await call('GET', `${path}/${uuid}`).catch(unlessMissing))) return uuid;

  const search = new URLSearchParams(query(text, await projectId()));
  const reply = await call('GET', `${path}?${search}`).catch(explainNotServed(api));
  const items = expectShape(ITEMS, expectShape(REPLY, reply, `GET ${path}`)[key], `GET ${path}`);
  if (items.some(({ id }) => id === text)) return text;

  const ids = items.filter(({ name }) => name === text).map(({ id }) => id);
  if (ids[0] === undefined) throw new StartupError(`There is no ${kind} with the name or id '${text}'.`);
  if (ids.length === 1) return ids[0];
  throw new StartupError(
    `Several ${kind}s have the name '${text}'. Give one of their ids: ${ids.join(', ')}.`,
  );
}
