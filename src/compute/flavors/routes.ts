import { policy } from '../../identity/index.ts';
import {
  invalidField,
  nullable,
  optional,
  type Platform,
  parseBoolean,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import type { ProjectExists } from '../quotas/index.ts';
import { booleanLike, NAME, nonNegativeInteger, positiveInteger, printableText } from '../wire.ts';
import { accessRoutes } from './access-routes.ts';
import { extraSpecRoutes } from './extra-spec-routes.ts';
import { Flavors, type FlavorTest } from './flavors.ts';
import { listRoutes } from './list-routes.ts';
import { flavorDetail } from './views.ts';

const MAX_RXTX_FACTOR = 3.40282e38;
/** No URL would lead to a flavor with one of these ids. */
const UNREACHABLE_IDS = ['detail', '.', '..'];

const description = nullable(printableText(65_535));
const idText = Type.String({
  maxLength: 255,
  pattern: '^(?! )[a-zA-Z0-9. _-]+(?<! )$',
  description: 'an id: letters, digits, inner spaces and any of ._-',
});
const decimalText = Type.String({ pattern: '^[0-9]+(\\.[0-9]+)?$', description: 'a number' });

const createBody = strict({
  flavor: strict({
    id: optional(
      Type.Union([idText, Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER }), Type.Null()]),
    ),
    name: NAME,
    description: optional(description, { since: '2.55' }),
    vcpus: positiveInteger,
    ram: positiveInteger,
    disk: nonNegativeInteger,
    swap: optional(nonNegativeInteger),
    rxtx_factor: optional(Type.Union([Type.Number(), decimalText])),
    'OS-FLV-EXT-DATA:ephemeral': optional(nonNegativeInteger),
    'os-flavor-access:is_public': optional(booleanLike),
  }),
});

/** Null and the number zero ask for a generated id. */
function parseId(id: string | number | null | undefined): string | undefined {
  if (!id) return undefined;
  const text = String(id);
  if (UNREACHABLE_IDS.includes(text)) throw invalidField('id', `'${text}' cannot name a flavor in a URL.`);
  return text;
}

function parseRxtxFactor(value: string | number): number {
  const factor = Number(value);
  if (factor > 0 && factor <= MAX_RXTX_FACTOR) return factor;
  throw invalidField('rxtx_factor', `It must be above 0 and at most ${MAX_RXTX_FACTOR}.`);
}

export function flavorRoutes(
  platform: Platform,
  projectExists: ProjectExists,
  isReserved: FlavorTest = () => false,
): Route[] {
  const flavors = new Flavors(platform, projectExists, isReserved);
  return [
    ...listRoutes(flavors),
    route({
      method: 'POST',
      path: '/v2.1/flavors',
      access: policy.flavor.write,
      body: createBody,
      async handle(request) {
        const wanted = request.body.flavor;
        const flavor = await flavors.create(request.caller, {
          id: parseId(wanted.id),
          name: wanted.name,
          description: wanted.description ?? null,
          vcpus: Number(wanted.vcpus),
          memoryMb: Number(wanted.ram),
          rootDiskGb: Number(wanted.disk),
          ephemeralDiskGb: Number(wanted['OS-FLV-EXT-DATA:ephemeral'] ?? 0),
          swapMb: Number(wanted.swap ?? 0),
          rxtxFactor: parseRxtxFactor(wanted.rxtx_factor ?? 1),
          isPublic: parseBoolean('is_public', wanted['os-flavor-access:is_public'] ?? true),
        });
        return { flavor: flavorDetail(request, flavor) };
      },
    }),
    route({
      method: 'GET',
      path: '/v2.1/flavors/:id',
      access: policy.flavor.read,
      async handle(request) {
        return { flavor: flavorDetail(request, await flavors.get(request.caller, request.params.id)) };
      },
    }),
    route({
      method: 'PUT',
      path: '/v2.1/flavors/:id',
      since: '2.55',
      access: policy.flavor.write,
      body: strict({ flavor: strict({ description }) }),
      async handle(request) {
        const { caller, params, body } = request;
        const flavor = await flavors.setDescription(caller, params.id, body.flavor.description);
        return { flavor: flavorDetail(request, flavor) };
      },
    }),
    route({
      method: 'DELETE',
      path: '/v2.1/flavors/:id',
      access: policy.flavor.write,
      status: 202,
      handle: ({ caller, params }) => flavors.delete(caller, params.id),
    }),
    ...extraSpecRoutes(flavors),
    ...accessRoutes(flavors),
  ];
}
