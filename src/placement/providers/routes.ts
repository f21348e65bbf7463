import { randomUUID } from 'node:crypto';
import { policy } from '../../identity/index.ts';
import {
  LongJson,
  type Microversion,
  nullable,
  optional,
  Reply,
  type Route,
  route,
  strict,
  TimeSlices,
  Type,
} from '../../platform/index.ts';
import { checkNames, parseConditions } from '../candidates/conditions.ts';
import type { Context } from '../context.ts';
import type { Provider } from '../model.ts';
import { cacheHeaders, datedReply, idOf, providerPath, REPEATED, UUID } from '../wire.ts';
import { listProviders } from './listing.ts';
import { readNamedProvider } from './named-provider.ts';

const NAME = Type.String({ maxLength: 200 });
const PARENT = optional(nullable(UUID), { since: '1.14' });
const LINKS = [
  ['inventories', '1.0'],
  ['usages', '1.0'],
  ['aggregates', '1.1'],
  ['traits', '1.6'],
  ['allocations', '1.11'],
] as const;
const { read, write } = policy.placement;

function providerView({ id, name, generation, parentId, rootId }: Provider, version: Microversion): object {
  const self = providerPath(id);
  const links = [{ rel: 'self', href: self }];
  for (const [rel, since] of LINKS) {
    if (version.atLeast(since)) links.push({ rel, href: `${self}/${rel}` });
  }
  const tree = version.atLeast('1.14') ? { parent_provider_uuid: parentId, root_provider_uuid: rootId } : {};
  return { uuid: id, name, generation, links, ...tree };
}

function providerReply(provider: Provider, version: Microversion): Reply {
  return datedReply(version, provider.updatedAt, providerView(provider, version));
}

export function providerRoutes(context: Context): Route[] {
  const { db, clock, providers } = context;
  return [
    route({
      method: 'GET',
      path: '/resource_providers',
      access: read,
      query: strict({
        name: optional(Type.String()),
        uuid: optional(UUID),
        member_of: optional(REPEATED, { since: '1.3' }),
        resources: optional(REPEATED, { since: '1.4' }),
        in_tree: optional(Type.Array(UUID), { since: '1.14' }),
        required: optional(REPEATED, { since: '1.18' }),
      }),
      async handle({ query: { name, uuid, ...parameters }, version, stream }) {
        const conditions = parseConditions(parameters, '', version);
        checkNames(context, conditions);
        const filter = { ...conditions, name: name || undefined, id: uuid && idOf(uuid) };
        const json = new LongJson();
        let modifiedAt: number | undefined;
        json.write('{"resource_providers":[');
        for await (const batch of listProviders(context, filter, new TimeSlices(stream))) {
          for (const provider of batch) {
            if (modifiedAt !== undefined) json.write(',');
            json.write(JSON.stringify(providerView(provider, version)));
            modifiedAt = Math.max(modifiedAt ?? 0, provider.updatedAt);
          }
        }
        json.write(']}');
        return json.reply(cacheHeaders(version, modifiedAt ?? clock.now()));
      },
    }),
    route({
      method: 'POST',
      path: '/resource_providers',
      access: write,
      body: strict({ name: NAME, uuid: optional(UUID), parent_provider_uuid: PARENT }),
      async handle({ body: { name, uuid, parent_provider_uuid: parent }, version, origin }) {
        const id = uuid === undefined ? randomUUID() : idOf(uuid);
        const parentId = parent && idOf(parent);
        const provider = await db.write((tx) => providers.create(tx, 'api', { id, name, parentId }));
        const location = origin + providerPath(id);
        if (!version.atLeast('1.20')) return new Reply({ status: 201, headers: { location } });
        const headers = { location, ...cacheHeaders(version, provider.updatedAt) };
        return new Reply({ headers, body: providerView(provider, version) });
      },
    }),
    route({
      method: 'GET',
      path: '/resource_providers/:id',
      access: read,
      async handle({ params, version }) {
        return providerReply(await readNamedProvider(db, params.id), version);
      },
    }),
    route({
      method: 'PUT',
      path: '/resource_providers/:id',
      access: write,
      body: strict({ name: NAME, parent_provider_uuid: PARENT }),
      async handle({ params, body: { name, parent_provider_uuid: parent }, version }) {
        const update = { name, parentId: parent && idOf(parent), mayLeaveParent: version.atLeast('1.37') };
        return providerReply(
          await db.write((tx) => providers.update(tx, 'api', idOf(params.id), update)),
          version,
        );
      },
    }),
    route({
      method: 'DELETE',
      path: '/resource_providers/:id',
      access: write,
      handle: ({ params }) => db.write((tx) => providers.delete(tx, 'api', idOf(params.id))),
    }),
  ];
}
