import {
  type ApiError,
  badRequest,
  canonicalUuid,
  conflict,
  dictionary,
  nullable,
  optional,
  patterned,
  strict,
  Type,
  versioned,
} from '../../platform/index.ts';
import type { Context } from '../context.ts';
import type { Allocation } from '../model.ts';
import { AMOUNT, GENERATION, idOf, LONGEST_NAME, NAME_PATTERN, OWNER_ID, UUID, UUID_KEY } from '../wire.ts';
import type { Refusal } from './admission.ts';
import type { Holding } from './exchange.ts';

/** Upstream's owner of allocations that are written without one. */
const NO_OWNER = '00000000-0000-0000-0000-000000000000';

export const CONSUMER_TYPE = Type.String({ pattern: NAME_PATTERN, minLength: 1, maxLength: LONGEST_NAME });
export const CONSUMER_GENERATION = nullable(GENERATION);

const RESOURCES = patterned(NAME_PATTERN, AMOUNT, { minProperties: 1 });
const LISTED = Type.Array(strict({ resource_provider: strict({ uuid: UUID }), resources: RESOURCES }), {
  minItems: 1,
});
/** `generation` and `mappings` ask for nothing. They let clients send back what they were given. */
const ON_PROVIDER = strict({ generation: optional(GENERATION), resources: RESOURCES });
const MAPPINGS = dictionary(Type.Array(UUID, { minItems: 1 }), { minProperties: 1 });
const CONSUMER_FIELDS = {
  project_id: versioned(OWNER_ID, { since: '1.8' }),
  user_id: versioned(OWNER_ID, { since: '1.8' }),
  consumer_generation: versioned(CONSUMER_GENERATION, { since: '1.28' }),
  mappings: optional(MAPPINGS, { since: '1.34' }),
  consumer_type: versioned(CONSUMER_TYPE, { since: '1.38' }),
};

export const ONE_HOLDING = strict({
  allocations: Type.Union([
    versioned(LISTED, { until: '1.11' }),
    versioned(patterned(UUID_KEY, ON_PROVIDER, { minProperties: 1 }), { since: '1.12', until: '1.27' }),
    versioned(patterned(UUID_KEY, ON_PROVIDER), { since: '1.28' }),
  ]),
  ...CONSUMER_FIELDS,
});

/** One of several, by consumer. These could be empty from the start. */
export const HOLDING_AMONG_MANY = strict({
  allocations: patterned(UUID_KEY, ON_PROVIDER),
  ...CONSUMER_FIELDS,
});

type WireHolding = Partial<Type.Static<typeof ONE_HOLDING>> &
  Pick<Type.Static<typeof ONE_HOLDING>, 'allocations'>;

export function parseConsumerId(text: string): string {
  const id = canonicalUuid(text);
  if (id === undefined) throw badRequest(`Malformed consumer_uuid: ${text}`);
  return id;
}

/** A provider that is listed twice counts as listed last, as upstream. */
function parseAllocations(wire: WireHolding['allocations']): Allocation[] {
  const byProvider = new Map<string, Record<string, number>>();
  if (Array.isArray(wire)) {
    for (const entry of wire) byProvider.set(idOf(entry.resource_provider.uuid), entry.resources);
  } else {
    for (const [uuid, entry] of Object.entries(wire)) byProvider.set(idOf(uuid), entry.resources);
  }
  const allocations: Allocation[] = [];
  for (const [providerId, resources] of byProvider) {
    for (const [resourceClass, amount] of Object.entries(resources)) {
      allocations.push({ providerId, resourceClass, amount });
    }
  }
  return allocations;
}

export function parseHolding(consumer: string, wire: WireHolding): Holding {
  return {
    consumerId: parseConsumerId(consumer),
    projectId: wire.project_id ?? NO_OWNER,
    userId: wire.user_id ?? NO_OWNER,
    type: wire.consumer_type,
    generation: wire.consumer_generation,
    allocations: parseAllocations(wire.allocations),
  };
}

export function parseHoldings(wire: Record<string, WireHolding>): Holding[] {
  const holdings = Object.entries(wire).map(([consumer, holding]) => parseHolding(consumer, holding));
  if (new Set(holdings.map((holding) => holding.consumerId)).size < holdings.length) {
    throw badRequest('A consumer is named twice, in different spellings of its UUID.');
  }
  return holdings;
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
    case 'reservable':
      return conflict(`${cannotCreate} The provider is reservable, so it is given out only by leases.`);
  }
}

/** Throws the API's error for the ledger's refusal of these holdings. */
export function checkAccepted(
  { classes }: Context,
  holdings: readonly Holding[],
  refusal: Refusal | undefined,
): void {
  if (!refusal) return;
  if (refusal.kind !== 'no-provider') {
    // A class that does not exist makes the request bad, whatever else would not fit.
    for (const { consumerId, allocations } of holdings) {
      const names = allocations.map((allocation) => allocation.resourceClass);
      classes.check(names, `Unable to allocate inventory for consumer ${consumerId}`);
    }
  }
  throw refusalError(refusal);
}
