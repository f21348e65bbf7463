import { policy } from '../../identity/index.ts';
import {
  type ApiError,
  LongJson,
  type Microversion,
  notFound,
  optional,
  patterned,
  type Route,
  route,
  strict,
  TimeSlices,
} from '../../platform/index.ts';
import type { Context } from '../context.ts';
import { readNamedProvider } from '../providers/named-provider.ts';
import { loadProviders } from '../providers/store.ts';
import type { ConsumerRow } from '../schema.ts';
import { cacheHeaders, datedReply, idOf, NO_CONSUMER_TYPE, UUID, UUID_KEY } from '../wire.ts';
import { ClaimQueue } from './claim-queue.ts';
import type { Holding } from './exchange.ts';
import {
  CONSUMER_GENERATION,
  CONSUMER_TYPE,
  checkAccepted,
  HOLDING_AMONG_MANY,
  ONE_HOLDING,
  parseConsumerId,
  parseHolding,
  parseHoldings,
} from './holdings.ts';
import { readPages } from './pages.ts';
import { type HeldAllocation, loadAllocations, loadConsumers, loadProviderAllocations } from './store.ts';

const { read, write } = policy.placement;

function holdsNothing(consumerId: string): ApiError {
  return notFound(`No allocations for consumer '${consumerId}'`);
}

function groupedView<Held extends HeldAllocation>(
  allocations: readonly Held[],
  key: 'consumerId' | 'providerId',
  extra: (first: Held) => object,
): object {
  const groups: Record<string, { resources: Record<string, number> }> = {};
  for (const allocation of allocations) {
    const id = allocation[key];
    groups[id] ??= { ...extra(allocation), resources: {} };
    groups[id].resources[allocation.resourceClass] = allocation.amount;
  }
  return groups;
}

function generationView(generation: number, version: Microversion): object {
  return version.atLeast('1.28') ? { consumer_generation: generation } : {};
}

function consumerView(consumer: ConsumerRow | undefined, version: Microversion): object {
  if (!consumer || !version.atLeast('1.12')) return {};
  const type = version.atLeast('1.38') ? { consumer_type: consumer.type ?? NO_CONSUMER_TYPE } : {};
  const owner = { project_id: consumer.project_id, user_id: consumer.user_id };
  return { ...owner, ...generationView(consumer.generation, version), ...type };
}

export function allocationRoutes(context: Context): Route[] {
  const { db, clock, ledger } = context;
  const queue = new ClaimQueue(db, ledger);
  const replace = async (holdings: readonly Holding[]): Promise<void> =>
    checkAccepted(context, holdings, await queue.replace(holdings));

  return [
    route({
      method: 'POST',
      path: '/allocations',
      since: '1.13',
      access: write,
      body: patterned(UUID_KEY, HOLDING_AMONG_MANY, { minProperties: 1 }),
      handle: ({ body }) => replace(parseHoldings(body)),
    }),
    route({
      method: 'GET',
      path: '/allocations/:id',
      access: read,
      handle: ({ params, version }) =>
        db.read(async (reader) => {
          const id = idOf(params.id);
          const consumer = (await loadConsumers(reader, [id])).get(id);
          const held = await loadAllocations(reader, [id]);
          const providers = await loadProviders(reader, [...new Set(held.map((each) => each.providerId))]);
          const allocations = groupedView(held, 'providerId', ({ providerId }) => {
            return { generation: providers.get(providerId)?.generation };
          });
          const body = { allocations, ...consumerView(consumer, version) };
          return datedReply(version, consumer?.updated_at ?? clock.now(), body);
        }),
    }),
    route({
      method: 'PUT',
      path: '/allocations/:id',
      access: write,
      body: ONE_HOLDING,
      handle: ({ params, body }) => replace([parseHolding(params.id, body)]),
    }),
    // Berth's own addition, in every microversion.
    route({
      method: 'PATCH',
      path: '/allocations/:id',
      access: write,
      body: strict({
        consumer_uuid: UUID,
        consumer_generation: optional(CONSUMER_GENERATION),
        consumer_type: optional(CONSUMER_TYPE),
      }),
      async handle({ params, body }) {
        const id = parseConsumerId(params.id);
        const heir = { id: idOf(body.consumer_uuid), type: body.consumer_type };
        const wasHeld = await db.write((tx) =>
          ledger.handOver(tx, 'api', id, heir, body.consumer_generation),
        );
        if (!wasHeld) throw holdsNothing(id);
      },
    }),
    route({
      method: 'DELETE',
      path: '/allocations/:id',
      access: write,
      handle: ({ params }) =>
        db.write(async (tx) => {
          const consumerIds = [idOf(params.id)];
          await tx.lock('consumer', consumerIds);
          if ((await loadConsumers(tx, consumerIds)).size === 0) throw holdsNothing(params.id);
          await ledger.release(tx, 'api', consumerIds);
        }),
    }),
    route({
      method: 'GET',
      path: '/resource_providers/:id/allocations',
      access: read,
      async handle({ params, version, stream }) {
        // The generation is read first, so a claim that the pages miss makes it stale.
        const { id, generation } = await readNamedProvider(db, params.id);
        const pages = readPages(db, new TimeSlices(stream), (reader, after) =>
          loadProviderAllocations(reader, id, after),
        );
        const json = new LongJson();
        json.write(`{"resource_provider_generation":${generation},"allocations":{`);
        let separator = '';
        for await (const held of pages) {
          if (held.length === 0) continue;
          const view = groupedView(held, 'consumerId', (first) => generationView(first.generation, version));
          json.write(separator + JSON.stringify(view).slice(1, -1));
          separator = ',';
        }
        json.write('}}');
        return json.reply(cacheHeaders(version, clock.now()));
      },
    }),
  ];
}
