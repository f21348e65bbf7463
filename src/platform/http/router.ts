import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import Fastify, {
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
  type InjectOptions,
} from 'fastify';
import FindMyWay from 'find-my-way';
import type { Logger } from 'pino';
import type { Authenticator } from '../access.ts';
import { ApiError, codeOf, messageOf, notFound } from '../errors.ts';
import { fullDiskError } from '../full-disk.ts';
import { groupBy } from '../group-by.ts';
import { NeedsLead } from '../replicas/replica.ts';
import type { Api, Route } from './api.ts';
import { dispatcher, send } from './dispatch.ts';
import { peerOf } from './peer.ts';
import { apiFor, newRequestId, refuseUpgrade, renderPlainError } from './refusal.ts';
import type { SocketRoute } from './upgrades.ts';

const LONGEST_PATH_PARAMETER = 4096;
/** The token, and what `--auth noauth` takes beside it. */
const CALLER_HEADERS = ['x-auth-token', 'x-roles', 'x-project-id', 'openstack-system-scope'];
const NOTHING_HERE = 'Berth serves nothing here.';

/** What answers requests. */
export interface Site {
  handle(request: IncomingMessage, response: ServerResponse): void;
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void;
}

export interface RouterOptions {
  /** Where a 401 sends the caller, if that is not Berth's own identity service. */
  readonly keystoneUrl?: string | undefined;
  readonly sockets?: readonly SocketRoute[];
  /** Takes the requests that turn out to need the leading replica. */
  readonly lead?: Site;
}

interface InnerRequest {
  readonly method: string;
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  readonly body?: object | undefined;
}

interface InnerReply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly text: string;
}

interface ServedPath {
  readonly api: Api;
  readonly pattern: string;
  readonly dispatch: ReturnType<typeof dispatcher>;
}

const patterns = new WeakMap<IncomingMessage, string>();

/** The path of the route that took the request, with its parameters' names in place of their values. */
export function patternOf(request: IncomingMessage): string | undefined {
  return patterns.get(request);
}

export function pathOf({ url = '' }: IncomingMessage): string {
  const queryAt = url.indexOf('?');
  return queryAt < 0 ? url : url.slice(0, queryAt);
}

/** Leads each request to its route, and answers a failure in the format of its API. */
export class Router implements Site {
  readonly #app: FastifyInstance;
  /** Each path once, as a GET. Fastify would enter it for every method, which takes a third of a start. */
  readonly #paths = FindMyWay({
    ignoreTrailingSlash: true,
    maxParamLength: Number.MAX_SAFE_INTEGER,
    querystringParser: () => ({}),
  });
  readonly #apis: readonly Api[];
  readonly #log: Logger;
  readonly #options: RouterOptions;

  constructor(apis: readonly Api[], authenticate: Authenticator, log: Logger, options: RouterOptions = {}) {
    this.#apis = apis;
    this.#log = log;
    this.#options = options;
    const app = Fastify({
      genReqId: newRequestId,
      exposeHeadRoutes: false,
      frameworkErrors: (error, _request, reply) => this.#refuse(reply as FastifyReply, error),
    });
    this.#app = app;
    app.decorateRequest('microversion', undefined);

    // Bodies are read after authentication, and only by the routes that take one.
    app.removeAllContentTypeParsers();
    app.addContentTypeParser('*', (_request, _payload, done) => done(null));
    app.setErrorHandler((error, _request, reply) => this.#refuse(reply, error));
    app.setNotFoundHandler((_request, reply) => this.#refuse(reply, notFound(NOTHING_HERE)));
    app.all('/*', (request, reply) => this.#dispatch(request, reply));

    for (const api of apis) {
      const routesByPath = groupBy(api.routes, (route) => route.path);
      for (const [path, routes] of routesByPath) this.#serve(api, path, routes, authenticate);
      if (api.prefix !== '') this.#serve(api, '/*', [], authenticate);
    }
  }

  /** Call it before the first request. */
  async ready(): Promise<this> {
    await this.#app.ready();
    return this;
  }

  handle(request: IncomingMessage, response: ServerResponse): void {
    this.#app.routing(request, response);
  }

  /** Answers a request without the network, as if the client of `outer` had sent it with the same token. */
  async ask(outer: IncomingMessage, { method, url, headers, body }: InnerRequest): Promise<InnerReply> {
    const credentials = Object.entries(outer.headers).filter(([name]) => CALLER_HEADERS.includes(name));
    const reply = await this.#app.inject({
      method: method as InjectOptions['method'],
      url,
      payload: body,
      headers: { ...Object.fromEntries(credentials), ...headers },
      remoteAddress: peerOf(outer).address,
    });
    return { status: reply.statusCode, headers: reply.headers as IncomingHttpHeaders, text: reply.body };
  }

  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    const route = this.#options.sockets?.find(({ path }) => path === pathOf(request));
    if (route) route.upgrade(request, socket, head).catch((error) => refuseUpgrade(socket, error));
    else refuseUpgrade(socket, notFound(NOTHING_HERE));
  }

  #serve(api: Api, path: string, routes: readonly Route[], authenticate: Authenticator): void {
    const served: ServedPath = {
      api,
      pattern: api.prefix + path,
      dispatch: dispatcher(api, routes, authenticate),
    };
    this.#paths.on('GET', served.pattern, () => undefined, served);
  }

  async #dispatch(request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> {
    const found = this.#paths.find('GET', request.url);
    if (!found) throw notFound(NOTHING_HERE);
    if (Object.values(found.params).some((value = '') => value.length > LONGEST_PATH_PARAMETER)) {
      throw new ApiError(414, `A part of the path is longer than ${LONGEST_PATH_PARAMETER} characters.`);
    }
    const { api, pattern, dispatch }: ServedPath = found.store;
    request.params = found.params;
    patterns.set(request.raw, pattern);
    addCommonHeaders(reply, api);
    return dispatch(request, reply);
  }

  #refuse(reply: FastifyReply, cause: unknown): FastifyReply {
    const { request } = reply;
    const { lead, keystoneUrl } = this.#options;
    if (cause instanceof NeedsLead && lead) {
      lead.handle(request.raw, reply.hijack().raw);
      return reply;
    }
    const error = this.#asApiError(cause, request.id);
    const api = apiFor(this.#apis, request.url);
    const failed = { requestId: request.id, headers: request.headers, version: request.microversion };
    const body = (api?.renderError ?? renderPlainError)(error, failed);
    addCommonHeaders(reply, api);
    if (error.headers) reply.headers(error.headers);
    if (error.status === 401) {
      const issuer = keystoneUrl ?? `${peerOf(request.raw).origin}/identity`;
      reply.header('www-authenticate', `Keystone uri="${issuer}"`);
    }
    reply.removeHeader('content-length');
    return send(reply, body, error.status);
  }

  #asApiError(cause: unknown, requestId: string): ApiError {
    if (cause instanceof ApiError) return cause;
    const status = (cause as { statusCode?: number } | undefined)?.statusCode ?? 500;
    if (codeOf(cause)?.startsWith('FST_') && status < 500) return new ApiError(status, messageOf(cause));
    this.#log.error({ err: cause, requestId }, 'A request failed');
    const unexpected = `An unexpected error stopped the request. The log has it under ${requestId}.`;
    return fullDiskError(cause) ?? new ApiError(500, unexpected);
  }
}

function addCommonHeaders(reply: FastifyReply, api: Api | undefined): void {
  reply.header('x-openstack-request-id', reply.request.id);
  if (api?.legacyRequestIdHeader) reply.header(api.legacyRequestIdHeader, reply.request.id);
  if (api?.headers) reply.headers(api.headers);
}
