import { groupBy } from '../../group-by.ts';
import type { Api, Route } from '../api.ts';
import type { Microversion } from '../microversion.ts';
import { SECURITY_SCHEMES } from './callers.ts';
import { operationOf, SHARED_RESPONSES } from './operation.ts';
import { pathParameters, pathTemplate, versionParameter } from './parameters.ts';

const DESCRIPTION =
  'Generated from the schemas that Berth checks requests against. A request that fits them can still be refused. ' +
  'Replies have no schemas. A GET also answers HEAD.';

export type DescribedApi = Pick<Api, 'prefix' | 'microversions' | 'routes'>;

interface Heading {
  readonly title: string;
  /** Where the paths begin. */
  readonly origin: string;
}

/** The first part of a path that is neither a version nor Berth's own prefix. Viewers group by it. */
function collectionOf(path: string): string {
  return path.split('/').find((part) => !/^(berth|v[\d.]+|\*|)$/.test(part)) ?? 'versions';
}

/** Generators of clients name their functions after it. */
function operationIdOf({ method, path }: Route): string {
  const words = pathTemplate(path).match(/[a-zA-Z0-9]+/g) ?? ['root'];
  return [method.toLowerCase(), ...words].join('_');
}

function operationsOf(routes: readonly Route[], version: Microversion): Record<string, object> {
  const operations: Record<string, object> = {};
  for (const [method, alike] of groupBy(routes, (route) => route.method)) {
    const [first] = alike;
    operations[method.toLowerCase()] = {
      operationId: operationIdOf(first),
      tags: [collectionOf(first.path)],
      ...operationOf(alike, version),
    };
  }
  return operations;
}

/** An OpenAPI 3.1 document of the routes that exist in one microversion. */
export function openApiDocument(
  api: DescribedApi,
  version: Microversion,
  { title, origin }: Heading,
): object {
  const { prefix, microversions } = api;
  const current = api.routes.filter((route) => version.within(route));
  const header = microversions ? [{ $ref: '#/components/parameters/microversion' }] : [];
  const paths: Record<string, object> = {};
  for (const [template, routes] of groupBy(current, ({ path }) => pathTemplate(prefix + path))) {
    paths[template] = {
      parameters: [...pathParameters(template), ...header],
      ...operationsOf(routes, version),
    };
  }
  return {
    openapi: '3.1.0',
    info: { title, version: microversions ? version.text : 'unversioned', description: DESCRIPTION },
    servers: [{ url: origin }],
    paths,
    components: {
      securitySchemes: SECURITY_SCHEMES,
      responses: SHARED_RESPONSES,
      parameters: microversions && { microversion: versionParameter(microversions, version) },
    },
  };
}
