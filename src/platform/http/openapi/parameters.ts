import type { Route } from '../api.ts';
import type { Microversion, Microversions } from '../microversion.ts';
import { jsonSchemaAt } from './json-schema.ts';

/** OpenAPI has no wildcards, so one becomes a parameter of this name. */
const WILDCARD = 'rest';

/** `/servers/:id` as `/servers/{id}`. */
export function pathTemplate(path: string): string {
  return path.replace(/:(\w+)/g, '{$1}').replace(/\*$/, `{${WILDCARD}}`);
}

export function pathParameters(template: string): object[] {
  return [...template.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    description: name === WILDCARD ? 'The rest of the path, which may have slashes.' : undefined,
    schema: { type: 'string' },
  }));
}

export function queryParameters({ query }: Route, version: Microversion): object[] {
  if (!query) return [];
  const {
    properties = {},
    required = [],
    patternProperties,
    additionalProperties,
  } = jsonSchemaAt(query, version);
  const named = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: 'query',
    required: required.includes(name),
    schema,
  }));
  if (!patternProperties && typeof additionalProperties !== 'object') return named;

  const others = {
    name: 'other_parameters',
    in: 'query',
    description: 'Parameters whose names are not fixed. Each key is sent as a parameter of its own.',
    style: 'form',
    explode: true,
    schema: { type: 'object', patternProperties, additionalProperties },
  };
  return [...named, others];
}

export function versionParameter(range: Microversions, version: Microversion): object {
  const value = `${range.service} ${version.text}`;
  return {
    name: 'OpenStack-API-Version',
    in: 'header',
    required: version.text !== (range.assumed ?? range.min),
    description: 'The microversion that this document describes.',
    schema: { type: 'string', enum: [value], default: value },
  };
}
