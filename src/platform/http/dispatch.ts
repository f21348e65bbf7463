import type { FastifyReply, FastifyRequest } from 'fastify';
import { type Authenticator, authorize, type Caller } from '../access.ts';
import { ApiError, badRequest, notFound, unauthenticated, unsupported } from '../errors.ts';
import { type Api, Reply, type Route } from './api.ts';
import { checkMediaType, checkStorable, readJson, readQuery } from './input.ts';
import { type Microversion, negotiate, UNVERSIONED, versionHeaders } from './microversion.ts';
import { peerOf } from './peer.ts';
import { strict } from './schema.ts';
import { validate } from './validation.ts';

declare module 'fastify' {
  interface FastifyRequest {
    microversion: Microversion | undefined;
  }
}

const JSON_TYPES = ['application/json'];
const NO_QUERY = strict({});

function routesForMethod(routes: readonly Route[], method: string): Route[] {
  const exact = routes.filter((route) => route.method === method);
  return exact.length === 0 && method === 'HEAD' ? routesForMethod(routes, 'GET') : exact;
}

function routeForAction(routes: readonly Route[], body: unknown): Route {
  const [action, ...others] = typeof body === 'object' && body !== null ? Object.keys(body) : [];
  if (action === undefined || others.length > 0) throw badRequest('The body must name exactly one action.');
  const chosen = routes.find((route) => route.action === action);
  if (!chosen) throw unsupported(`the action ${action}`);
  return chosen;
}

function candidatesFor(
  routes: readonly Route[],
  version: Microversion,
  reply: FastifyReply,
): [Route, ...Route[]] {
  const { method, url } = reply.request;
  const current = routes.filter((route) => version.within(route));
  const [first, ...rest] = routesForMethod(current, method);
  if (first) return [first, ...rest];

  const path = url.split('?')[0];
  if (routes.length === 0) throw notFound(`The resource could not be found. Berth does not serve ${path}.`);
  if (routesForMethod(routes, method).length > 0) {
    throw notFound(
      `The resource could not be found. ${method} ${path} is not in microversion ${version.text}.`,
    );
  }
  const allowed = current.length > 0 ? current : routes;
  reply.header('allow', [...new Set(allowed.map((route) => route.method))].join(', '));
  throw new ApiError(405, `The method ${method} is not allowed for this resource.`);
}

/** Sends a JSON body or a `Reply`. A status in the `Reply` comes before the one given. */
export function send(reply: FastifyReply, result: unknown, givenStatus: number | undefined): FastifyReply {
  const parts: Reply['parts'] = result instanceof Reply ? result.parts : { body: result };
  const { status, headers = {}, body, afterSending } = parts;
  if (afterSending) reply.raw.once('finish', afterSending);
  const usualStatus = body === undefined ? 204 : 200;
  reply.code(status ?? givenStatus ?? usualStatus).headers(headers);
  if (body === undefined || 'content-type' in headers) return reply.send(body);
  // With its own serializer, Fastify would add a charset, which JSON does not have and some clients trip over.
  return reply.type('application/json').serializer(JSON.stringify).send(body);
}

/** Serves one path: authenticate, pick the version and the route, authorise, validate, handle. */
export function dispatcher(
  api: Api,
  routes: readonly Route[],
  authenticate: Authenticator,
): (request: FastifyRequest, reply: FastifyReply) => Promise<FastifyReply> {
  return async (request, reply) => {
    const { headers, raw, url } = request;
    const isPublic = routesForMethod(routes, request.method)[0]?.access === 'public';
    let caller: Caller | undefined;
    if (!isPublic) {
      caller = await authenticate(headers);
      if (!caller) throw unauthenticated();
    }

    let version = UNVERSIONED;
    if (api.microversions) {
      version = negotiate(api.microversions, headers);
      request.microversion = version;
      reply.headers(versionHeaders(api.microversions, version));
    }

    const candidates = candidatesFor(routes, version, reply);
    let [route] = candidates;
    let body: unknown;
    if (route.action !== undefined) {
      body = await readJson(raw, JSON_TYPES);
      route = routeForAction(candidates, body);
    }
    if (route.access !== 'public') {
      if (!caller) throw unauthenticated();
      authorize(caller, route.access, caller);
    }

    api.checkHeaders?.(raw, route);
    const params = request.params as Record<string, string>;
    checkStorable(params, 'path');
    const query = readQuery(url, route.query ?? NO_QUERY);
    validate(route.query ?? NO_QUERY, version, query, 'query');
    if (route.upload) checkMediaType(raw, [route.upload]);
    if (route.body) {
      body ??= await readJson(raw, route.bodyTypes ?? JSON_TYPES, route.bodyIsOptional);
      validate(route.body, version, body, 'body');
    }

    const { origin } = peerOf(raw);
    const baseUrl = origin + api.prefix;
    const result = await route.handle({
      requestId: request.id,
      version,
      headers,
      origin,
      baseUrl,
      url,
      stream: raw,
      caller,
      params,
      query,
      body,
    });
    return send(reply, result, route.status);
  };
}
