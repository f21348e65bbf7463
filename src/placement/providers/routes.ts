import { randomUUID } from 'node:crypto';
import { policy } from '../../identity/index.ts';
import { type Database, optional, Reply, type Route, route, strict, Type } from '../../platform/index.ts';
import type { Provider } from '../model.ts';
import { providerPath, UUID } from '../wire.ts';
import { type Providers, requireProvider } from './providers.ts';
import { loadProviders } from './store.ts';

const NAME = Type.String({ maxLength: 200 });
const { read, write } = policy.placement;

function providerView({ id, name, generation }: Provider): object {
  const links = [
    { rel: 'self', href: providerPath(id) },
    { rel: 'inventories', href: `${providerPath(id)}/inventories` },
    { rel: 'usages', href: `${providerPath(id)}/usages` },
  ];
  return { uuid: id, name, generation, links };
}

export function providerRoutes(db: Database, providers: Providers): Route[] {
  return [
    route({
      method: 'GET',
      path: '/resource_providers',
      access: read,
      query: strict({ name: optional(Type.String()), uuid: optional(UUID) }),
      async handle({ query: { name, uuid } }) {
        const ids = uuid === undefined ? undefined : [uuid.toLowerCase()];
        const found = await db.read((reader) => loadProviders(reader, { ids, name }));
        return { resource_providers: [...found.values()].map(providerView) };
      },
    }),
    route({
      method: 'POST',
      path: '/resource_providers',
      access: write,
      body: strict({ name: NAME, uuid: optional(UUID) }),
      async handle({ body, origin }) {
        const id = body.uuid?.toLowerCase() ?? randomUUID();
        await db.write((tx) => providers.create(tx, 'api', { id, name: body.name }));
        return new Reply({ status: 201, headers: { location: origin + providerPath(id) } });
      },
    }),
    route({
      method: 'GET',
      path: '/resource_providers/:id',
      access: read,
      handle: async ({ params }) =>
        providerView(await db.read((reader) => requireProvider(reader, params.id))),
    }),
    route({
      method: 'PUT',
      path: '/resource_providers/:id',
      access: write,
      body: strict({ name: NAME }),
      async handle({ params, body }) {
        return providerView(await db.write((tx) => providers.rename(tx, 'api', params.id, body.name)));
      },
    }),
    route({
      method: 'DELETE',
      path: '/resource_providers/:id',
      access: write,
      handle: ({ params }) => db.write((tx) => providers.delete(tx, 'api', params.id)),
    }),
    route({
      method: 'GET',
      path: '/resource_providers/:id/usages',
      access: read,
      async handle({ params }) {
        const { generation, stock } = await db.read((reader) => requireProvider(reader, params.id));
        const usages = [...stock].map(([resourceClass, { used }]) => [resourceClass, used]);
        return { resource_provider_generation: generation, usages: Object.fromEntries(usages) };
      },
    }),
  ];
}
