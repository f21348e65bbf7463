import { policy } from '../../identity/index.ts';
import {
  type ApiError,
  badRequest,
  conflict,
  type Database,
  dictionary,
  isUuid,
  notFound,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Allocation } from '../model.ts';
import { requireProvider } from '../providers/providers.ts';
import { loadProviders } from '../providers/store.ts';
import { RESOURCE_CLASSES } from '../resource-classes.ts';
import { AMOUNT, RESOURCE_CLASS, UUID } from '../wire.ts';
import type { Refusal } from './admission.ts';
import type { Ledger } from './ledger.ts';
import { type HeldAllocation, loadAllocations } from './store.ts';

/** Upstream's owner of allocations that are written without one. */
const NO_OWNER = '00000000-0000-0000-0000-000000000000';
const MAX_PROVIDERS_OF_CONSUMER = 250;

const ALLOCATIONS = Type.Array(
  strict({
    resource_provider: strict({ uuid: UUID }),
    resources: dictionary(AMOUNT, { propertyNames: RESOURCE_CLASS, minProperties: 1 }),
  }),
  { minItems: 1, maxItems: MAX_PROVIDERS_OF_CONSUMER },
);
const { read, write } = policy.placement;

/** A provider that is listed twice counts as listed last, as upstream. */
function parseAllocations(wire: Type.Static<typeof ALLOCATIONS>): Allocation[] {
  const byProvider = new Map(
    wire.map((entry) => [entry.resource_provider.uuid.toLowerCase(), entry.resources]),
  );
  return [...byProvider].flatMap(([providerId, resources]) =>
    Object.entries(resources).map(([resourceClass, amount]) => {
      if (!RESOURCE_CLASSES.has(resourceClass)) throw badRequest(`No such resource class ${resourceClass}.`);
      return { providerId, resourceClass, amount };
    }),
  );
}

function refusalError({ kind, providerId, resourceClass }: Refusal): ApiError {
  const where = `'${resourceClass}' on resource provider '${providerId}'`;
  const cannotCreate = `Unable to allocate inventory: Unable to create allocation for ${where}.`;
  switch (kind) {
    case 'no-provider':
      return badRequest(`Allocation for resource provider '${providerId}' that does not exist.`);
    case 'no-inventory':
      return conflict(`Unable to allocate inventory: Inventory for ${where} invalid.`);
    case 'unit-limits':
      return conflict(`${cannotCreate} The requested amount would violate inventory constraints.`);
    case 'over-capacity':
      return conflict(`${cannotCreate} The requested amount would exceed the capacity.`);
  }
}

function groupedView(
  allocations: readonly HeldAllocation[],
  key: 'consumerId' | 'providerId',
  extra: (id: string) => object = () => ({}),
): object {
  const groups: Record<string, { resources: Record<string, number> }> = {};
  for (const allocation of allocations) {
    const id = allocation[key];
    groups[id] ??= { ...extra(id), resources: {} };
    groups[id].resources[allocation.resourceClass] = allocation.amount;
  }
  return groups;
}

export function allocationRoutes(db: Database, ledger: Ledger): Route[] {
  return [
    route({
      method: 'GET',
      path: '/allocations/:id',
      access: read,
      handle: ({ params }) =>
        db.read(async (reader) => {
          const held = await loadAllocations(reader, 'consumer_id', [params.id.toLowerCase()]);
          const providers = await loadProviders(reader, {
            ids: held.map((allocation) => allocation.providerId),
          });
          const generationOf = (id: string): object => ({ generation: providers.get(id)?.generation });
          return { allocations: groupedView(held, 'providerId', generationOf) };
        }),
    }),
    route({
      method: 'PUT',
      path: '/allocations/:id',
      access: write,
      body: strict({ allocations: ALLOCATIONS }),
      async handle({ params, body }) {
        if (!isUuid(params.id)) throw badRequest(`Malformed consumer_uuid: ${params.id}`);
        const holding = {
          consumerId: params.id.toLowerCase(),
          projectId: NO_OWNER,
          userId: NO_OWNER,
          type: null,
          allocations: parseAllocations(body.allocations),
        };
        const refusal = await db.write((tx) => ledger.replace(tx, 'api', [holding]));
        if (refusal) throw refusalError(refusal);
      },
    }),
    route({
      method: 'DELETE',
      path: '/allocations/:id',
      access: write,
      handle: ({ params }) =>
        db.write(async (tx) => {
          const consumerIds = [params.id.toLowerCase()];
          await tx.lock('consumer', consumerIds);
          const held = await loadAllocations(tx, 'consumer_id', consumerIds);
          if (held.length === 0) throw notFound(`No allocations for consumer '${params.id}'`);
          await ledger.release(tx, 'api', consumerIds);
        }),
    }),
    route({
      method: 'GET',
      path: '/resource_providers/:id/allocations',
      access: read,
      handle: ({ params }) =>
        db.read(async (reader) => {
          const { id, generation } = await requireProvider(reader, params.id);
          const held = await loadAllocations(reader, 'provider_id', [id]);
          return { resource_provider_generation: generation, allocations: groupedView(held, 'consumerId') };
        }),
    }),
  ];
}
