import { policy } from '../../identity/index.ts';
import {
  type Microversion,
  type Reply,
  type Route,
  route,
  strict,
  Type,
  validate,
  versioned,
} from '../../platform/index.ts';
import type { Context } from '../context.ts';
import type { Provider } from '../model.ts';
import { datedReply, GENERATION, idOf, LONGEST_NAME, UUID } from '../wire.ts';
import { readNamedProvider } from './named-provider.ts';

const AGGREGATES = Type.Array(UUID, { uniqueItems: true });
const AGGREGATES_BODY = Type.Union([
  versioned(AGGREGATES, { until: '1.18' }),
  versioned(strict({ aggregates: AGGREGATES, resource_provider_generation: GENERATION }), { since: '1.19' }),
]);
const TRAITS = Type.Array(Type.String({ minLength: 1, maxLength: LONGEST_NAME }));
const { read, write } = policy.placement;

function parseAggregates(
  body: unknown,
  version: Microversion,
): { aggregates: string[]; resource_provider_generation?: number } {
  validate(AGGREGATES_BODY, version, body, 'body');
  const wire = body as Type.Static<typeof AGGREGATES_BODY>;
  return Array.isArray(wire) ? { aggregates: wire } : wire;
}

function aggregatesReply({ aggregates, generation, updatedAt }: Provider, version: Microversion): Reply {
  const shown = version.atLeast('1.19') ? { resource_provider_generation: generation } : {};
  return datedReply(version, updatedAt, { aggregates: [...aggregates], ...shown });
}

function traitsReply({ traits, generation, updatedAt }: Provider, version: Microversion): Reply {
  return datedReply(version, updatedAt, { traits: [...traits], resource_provider_generation: generation });
}

/** A provider's aggregates and traits. */
export function labelRoutes({ db, providers }: Context): Route[] {
  const setTraits = (id: string, traits: string[], generation?: number): Promise<Provider> =>
    db.write(async (tx) => {
      await providers.apiWriting.run(tx, idOf(id));
      return providers.setTraits(tx, idOf(id), traits, generation);
    });

  return [
    route({
      method: 'GET',
      path: '/resource_providers/:id/aggregates',
      since: '1.1',
      access: read,
      handle: async ({ params, version }) => aggregatesReply(await readNamedProvider(db, params.id), version),
    }),
    route({
      method: 'PUT',
      path: '/resource_providers/:id/aggregates',
      since: '1.1',
      access: write,
      // As upstream, a missing provider is reported before a body of the wrong form.
      body: Type.Unknown(),
      async handle({ params, body, version }) {
        const { id } = await readNamedProvider(db, params.id);
        const { aggregates, resource_provider_generation: generation } = parseAggregates(body, version);
        const provider = await db.write((tx) => providers.setAggregates(tx, id, aggregates, generation));
        return aggregatesReply(provider, version);
      },
    }),
    route({
      method: 'GET',
      path: '/resource_providers/:id/traits',
      since: '1.6',
      access: read,
      handle: async ({ params, version }) => traitsReply(await readNamedProvider(db, params.id), version),
    }),
    route({
      method: 'PUT',
      path: '/resource_providers/:id/traits',
      since: '1.6',
      access: write,
      body: strict({ traits: TRAITS, resource_provider_generation: GENERATION }),
      async handle({ params, body, version }) {
        return traitsReply(
          await setTraits(params.id, body.traits, body.resource_provider_generation),
          version,
        );
      },
    }),
    route({
      method: 'DELETE',
      path: '/resource_providers/:id/traits',
      since: '1.6',
      access: write,
      async handle({ params }) {
        await setTraits(params.id, []);
      },
    }),
  ];
}
