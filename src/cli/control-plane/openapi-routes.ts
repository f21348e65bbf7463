import { policy } from '../../identity/index.ts';
import {
  type Api,
  type DescribedApi,
  groupBy,
  invalidField,
  type Microversion,
  negotiate,
  notFound,
  openApiDocument,
  optional,
  type Route,
  route,
  strict,
  Type,
  UNVERSIONED,
} from '../../platform/index.ts';
import { CATALOG } from './catalog.ts';

const INDEX_PATH = '/berth/v1/openapi';
const MICROVERSION = Type.String({
  pattern: '^(latest|[0-9]+\\.[0-9]+)$',
  description: 'a microversion, such as 2.60',
});

/** Its type in the catalog. Berth's own are `berth`, and `berth-placement` for `/berth/v1/placement`. */
function nameOf({ prefix }: Api): string {
  if (prefix === '') return 'berth';
  const service = CATALOG.find(({ path }) => path.startsWith(prefix));
  return service?.type ?? `berth-${prefix.split('/').at(-1)}`;
}

/** Berth's own routes are served in several parts, which make one document. */
function byName(apis: readonly Api[]): Map<string, DescribedApi> {
  const named = new Map<string, DescribedApi>();
  for (const [name, parts] of groupBy(apis, nameOf)) {
    named.set(name, { ...parts[0], routes: parts.flatMap(({ routes }) => routes) });
  }
  return named;
}

function versionOf({ microversions }: DescribedApi, asked: string | undefined): Microversion {
  if (microversions) {
    const header = `${microversions.service} ${asked ?? 'latest'}`;
    return negotiate(microversions, { 'openstack-api-version': header });
  }
  if (asked !== undefined) throw invalidField('microversion', 'This API has no microversions.');
  return UNVERSIONED;
}

/** A document is made for its request and is not kept, so those that nobody reads cost nothing. */
export function openApiRoutes(servedApis: () => readonly Api[]): Route[] {
  const index = route({
    method: 'GET',
    path: INDEX_PATH,
    access: policy.discovery.read,
    async handle({ origin }) {
      const documents = [...byName(servedApis())].map(([name, { microversions }]) => ({
        name,
        url: `${origin}${INDEX_PATH}/${name}`,
        min_version: microversions?.min ?? null,
        max_version: microversions?.max ?? null,
      }));
      return { documents };
    },
  });
  const document = route({
    method: 'GET',
    path: `${INDEX_PATH}/:name`,
    access: policy.discovery.read,
    query: strict({ microversion: optional(MICROVERSION) }),
    async handle({ origin, params: { name }, query }) {
      const apis = byName(servedApis());
      const api = apis.get(name);
      if (!api) throw notFound(`There is no such document. There are: ${[...apis.keys()].join(', ')}.`);
      return openApiDocument(api, versionOf(api, query.microversion), { title: `Berth: ${name}`, origin });
    },
  });
  return [index, document];
}
