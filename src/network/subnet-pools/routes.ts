import { policy } from '../../identity/index.ts';
import {
  type Caller,
  nullable,
  optional,
  type Route,
  route,
  strict,
  Type,
  unsupportedField,
} from '../../platform/index.ts';
import {
  ipText,
  labelFields,
  labelsOf,
  ownerFields,
  readWholeNumber,
  standardRequest,
  standardView,
  wholeNumber,
} from '../resource/fields.ts';
import { asFlag, asInteger, standardAttributes } from '../resource/list-query.ts';
import { Collection } from '../resource/routes.ts';
import { MAX_PREFIXES } from './space.ts';
import { prefixesOf, type SubnetPoolRow } from './store.ts';
import type { SubnetPoolChanges, SubnetPoolRequest, SubnetPools } from './subnet-pools.ts';

const MAX_INTEGER = 2 ** 31 - 1;

const name = Type.String({ minLength: 1, maxLength: 255 });
const prefixes = Type.Array(ipText, { maxItems: MAX_PREFIXES });

const writableFields = {
  ...labelFields,
  name: optional(name),
  prefixes: optional(prefixes),
  min_prefixlen: optional(wholeNumber),
  default_prefixlen: optional(wholeNumber),
  max_prefixlen: optional(wholeNumber),
  default_quota: optional(nullable(wholeNumber)),
  is_default: optional(Type.Boolean()),
  address_scope_id: unsupportedField('address scopes', [null]),
};

const createSchema = strict({
  ...writableFields,
  ...ownerFields,
  name,
  prefixes,
  shared: optional(Type.Boolean()),
});
const updateSchema = strict(writableFields);

type NumberField = 'min_prefixlen' | 'default_prefixlen' | 'max_prefixlen' | 'default_quota';

function readChanges(fields: Type.Static<typeof updateSchema>): SubnetPoolChanges {
  const number = (field: NumberField): number | undefined =>
    readWholeNumber(field, fields[field], 0, MAX_INTEGER);
  return {
    ...labelsOf(fields),
    prefixes: fields.prefixes,
    minLength: number('min_prefixlen'),
    defaultLength: number('default_prefixlen'),
    maxLength: number('max_prefixlen'),
    defaultQuota: fields.default_quota === null ? null : number('default_quota'),
    isDefault: fields.is_default,
  };
}

function readRequest(caller: Caller, fields: Type.Static<typeof createSchema>): SubnetPoolRequest {
  return { ...readChanges(fields), ...standardRequest(caller, fields), shared: fields.shared ?? false };
}

function view(pool: SubnetPoolRow): Record<string, unknown> {
  return {
    ...standardView(pool),
    ip_version: pool.ip_version,
    prefixes: prefixesOf(pool),
    // Neutron sends the lengths as text, though its reference says otherwise.
    min_prefixlen: String(pool.min_prefixlen),
    default_prefixlen: String(pool.default_prefixlen),
    max_prefixlen: String(pool.max_prefixlen),
    default_quota: pool.default_quota,
    shared: pool.shared === 1,
    is_default: pool.is_default === 1,
    address_scope_id: null,
  };
}

function prefixRoute(
  action: 'add_prefixes' | 'remove_prefixes',
  change: (caller: Caller, id: string, prefixes: readonly string[]) => Promise<string[]>,
): Route {
  return route({
    method: 'PUT',
    path: `/v2.0/subnetpools/:id/${action}` as const,
    access: policy.subnetPool.write,
    body: strict({ prefixes: Type.Array(ipText, { minItems: 1, maxItems: MAX_PREFIXES }) }),
    handle: async ({ caller, params, body }) => ({
      prefixes: await change(caller, params.id, body.prefixes),
    }),
  });
}

export function subnetPoolRoutes(pools: SubnetPools): Route[] {
  const collection = new Collection({
    name: 'subnetpool',
    rules: policy.subnetPool,
    view,
    attributes: {
      ...standardAttributes,
      ip_version: { parse: asInteger },
      min_prefixlen: { parse: asInteger },
      default_prefixlen: { parse: asInteger },
      max_prefixlen: { parse: asInteger },
      default_quota: { parse: asInteger },
      shared: { parse: asFlag },
      is_default: { parse: asFlag },
      address_scope_id: { constant: null },
    },
  });
  return [
    collection.list((caller, listing) => pools.list(caller, listing)),
    collection.show((caller, id) => pools.show(caller, id)),
    collection.create(createSchema, readRequest, (caller, requests) => pools.create(caller, requests)),
    collection.update(updateSchema, (caller, id, fields) => pools.update(caller, id, readChanges(fields))),
    collection.delete((caller, id) => pools.delete(caller, id)),
    prefixRoute('add_prefixes', (caller, id, added) => pools.addPrefixes(caller, id, added)),
    prefixRoute('remove_prefixes', (caller, id, removed) => pools.removePrefixes(caller, id, removed)),
  ];
}
