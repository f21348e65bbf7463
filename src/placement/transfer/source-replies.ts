import { dictionary, nullable, optional, Type } from '../../platform/index.ts';
import { LARGEST_AMOUNT } from '../model.ts';
import { AMOUNT, NAME_PATTERN, NO_CONSUMER_TYPE, UUID } from '../wire.ts';

// Berth writes providers' UUIDs and the names of classes and traits into JSON without escaping, so these two must hold.
const uuid = Type.String({
  pattern: '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$',
  description: 'a UUID in lower case with dashes',
});
const name = Type.String({ pattern: NAME_PATTERN, description: 'a name made of A-Z, 0-9 and _' });

const text = Type.String({ pattern: '^[^\\0\\p{Cs}]*$', description: 'text that a database can hold' });
const generation = Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER });

const inventory = Type.Object({
  total: AMOUNT,
  reserved: Type.Integer({ minimum: 0, maximum: LARGEST_AMOUNT }),
  min_unit: AMOUNT,
  max_unit: AMOUNT,
  step_size: AMOUNT,
  allocation_ratio: Type.Number(),
});
const listedProvider = Type.Object({ uuid, name: text, generation, parent_provider_uuid: nullable(uuid) });
const holding = Type.Object({ resources: dictionary(AMOUNT, { propertyNames: name, minProperties: 1 }) });

/** What the import relies on in each of Placement's answers, from microversion 1.28 on. */
export const REPLIES = {
  versions: Type.Object({
    versions: Type.Array(Type.Object({ max_version: Type.String({ pattern: '^\\d+\\.\\d+$' }) }), {
      minItems: 1,
    }),
  }),
  classes: Type.Object({ resource_classes: Type.Array(Type.Object({ name })) }),
  traits: Type.Object({ traits: Type.Array(name) }),
  providers: Type.Object({ resource_providers: Type.Array(listedProvider) }),
  inventories: Type.Object({ inventories: dictionary(inventory, { propertyNames: name }) }),
  aggregates: Type.Object({ aggregates: Type.Array(UUID) }),
  providerAllocations: Type.Object({ allocations: dictionary(holding, { propertyNames: uuid }) }),
  usages: Type.Object({ usages: dictionary(Type.Integer(), { propertyNames: name }) }),
  /** A consumer that has gone has no allocations, and nothing else. */
  consumer: Type.Object({
    allocations: dictionary(holding, { propertyNames: uuid }),
    project_id: optional(text),
    user_id: optional(text),
    consumer_generation: optional(generation),
    consumer_type: optional(Type.Union([name, Type.Literal(NO_CONSUMER_TYPE), Type.Null()])),
  }),
};
