import { STATUS_CODES } from 'node:http';
import { groupBy } from '../../group-by.ts';
import type { Route } from '../api.ts';
import type { Microversion } from '../microversion.ts';
import { callersOf, securityFor } from './callers.ts';
import { type JsonSchema, jsonSchemaAt } from './json-schema.ts';
import { queryParameters } from './parameters.ts';

const JSON_TYPE = 'application/json';
/** A route that declares no status leaves it to its handler. */
const ANY_SUCCESS = '2XX';

export const SHARED_RESPONSES = {
  unauthenticated: { description: 'The token is missing, has expired or was revoked.' },
  forbidden: { description: 'The caller may not do this.' },
  other: { description: "An error in this API's own format, or a redirect." },
};

function statusOf({ status }: Route): string {
  return String(status ?? ANY_SUCCESS);
}

function responsesOf(routes: readonly Route[]): object {
  const responses: Record<string, object> = {};
  for (const [status, alike] of groupBy(routes, statusOf)) {
    const outcome = STATUS_CODES[status] ?? 'Success';
    const actions = alike.flatMap(({ action }) => action ?? []);
    responses[status] = { description: actions.length > 0 ? `${outcome}: ${actions.join(', ')}` : outcome };
  }
  if (routes.some(({ access }) => access !== 'public')) {
    responses[401] = { $ref: '#/components/responses/unauthenticated' };
    responses[403] = { $ref: '#/components/responses/forbidden' };
  }
  return { ...responses, default: { $ref: '#/components/responses/other' } };
}

function requestBodyOf(route: Route, version: Microversion): object | undefined {
  if (route.upload) return { required: true, content: { [route.upload]: {} } };
  if (!route.body) return undefined;
  const schema = jsonSchemaAt(route.body, version);
  const content = (route.bodyTypes ?? [JSON_TYPE]).map((type) => [type, { schema }]);
  return { required: !route.bodyIsOptional, content: Object.fromEntries(content) };
}

/** The dispatcher wants the action as the body's only key, whatever the route's own schema allows. */
function actionBody(action: string, route: Route, version: Microversion): JsonSchema {
  const schema = route.body ? jsonSchemaAt(route.body, version) : { properties: { [action]: {} } };
  return {
    title: action,
    ...schema,
    ...callersOf(route.access),
    type: 'object',
    required: [action],
    maxProperties: 1,
  };
}

/** OpenAPI allows one operation for a method and a path, so actions become alternatives of its body. */
function actionsOperation(routes: readonly Route[], version: Microversion): object {
  const byAction = groupBy(routes, ({ action }) => action ?? '');
  const oneOf = [...byAction].map(([action, [route]]) => actionBody(action, route, version));
  return {
    description: "The body's only key names the action. Each alternative says who may call it.",
    requestBody: { required: true, content: { [JSON_TYPE]: { schema: { oneOf } } } },
    responses: responsesOf(routes),
  };
}

/** `routes` share a method and a path, and exist in `version`. As in the dispatcher, the first one counts. */
export function operationOf(routes: readonly [Route, ...Route[]], version: Microversion): object {
  const [route] = routes;
  const common = { security: securityFor(route.access), parameters: queryParameters(route, version) };
  if (route.action !== undefined) return { ...common, ...actionsOperation(routes, version) };
  return {
    ...common,
    ...callersOf(route.access),
    requestBody: requestBodyOf(route, version),
    responses: responsesOf([route]),
  };
}
