import { policy } from '../../identity/index.ts';
import {
  badRequest,
  dictionary,
  type Microversion,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import { METADATA_KEY, METADATA_VALUE } from '../wire.ts';
import { checkExtraSpec } from './extra-spec-rules.ts';
import type { Flavors } from './flavors.ts';

const specValue = Type.Union([METADATA_VALUE, Type.Number()]);

function parseSpecs(specs: Record<string, string | number>, version: Microversion): Record<string, string> {
  const entries = Object.entries(specs).map(([key, value]) => [key, String(value)] as const);
  if (version.atLeast('2.86')) {
    for (const [key, value] of entries) checkExtraSpec(key, value);
  }
  return Object.fromEntries(entries);
}

export function extraSpecRoutes(flavors: Flavors): Route[] {
  const allSpecs = '/v2.1/flavors/:id/os-extra_specs';
  const oneSpec = `${allSpecs}/:key` as const;
  return [
    route({
      method: 'GET',
      path: allSpecs,
      access: policy.flavor.read,
      handle: async ({ caller, params }) => ({
        extra_specs: (await flavors.get(caller, params.id)).extraSpecs,
      }),
    }),
    route({
      method: 'POST',
      path: allSpecs,
      access: policy.flavor.write,
      body: strict({ extra_specs: dictionary(specValue, { propertyNames: METADATA_KEY }) }),
      async handle({ caller, params, body, version }) {
        await flavors.setExtraSpecs(caller, params.id, parseSpecs(body.extra_specs, version));
        return body;
      },
    }),
    route({
      method: 'GET',
      path: oneSpec,
      access: policy.flavor.read,
      async handle({ caller, params: { id, key } }) {
        return { [key]: await flavors.getExtraSpec(caller, id, key) };
      },
    }),
    route({
      method: 'PUT',
      path: oneSpec,
      access: policy.flavor.write,
      body: dictionary(specValue, { propertyNames: METADATA_KEY, minProperties: 1, maxProperties: 1 }),
      async handle({ caller, params, body, version }) {
        if (!Object.hasOwn(body, params.key)) throw badRequest('Request body and URI mismatch');
        await flavors.setExtraSpecs(caller, params.id, parseSpecs(body, version));
        return body;
      },
    }),
    route({
      method: 'DELETE',
      path: oneSpec,
      access: policy.flavor.write,
      status: 200,
      handle: ({ caller, params }) => flavors.deleteExtraSpec(caller, params.id, params.key),
    }),
  ];
}
