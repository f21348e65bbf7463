import { randomUUID } from 'node:crypto';
import type { AddressInfo } from 'node:net';
import Fastify, { type FastifyInstance, type FastifyReply } from 'fastify';
import type { Logger } from 'pino';
import type { Authenticator } from '../access.ts';
import { ApiError, codeOf, messageOf, notFound, StartupError } from '../errors.ts';
import { groupBy } from '../group-by.ts';
import type { Api, FailedRequest, Route } from './api.ts';
import { dispatcher, originOf, send } from './dispatch.ts';
import { refuseUnreadable } from './unreadable.ts';
import { type SocketRoute, serveUpgrades } from './upgrades.ts';

const LONGEST_PATH_PARAMETER = 4096;
const IDLE_SOCKET_TIMEOUT_MS = 120_000;
const CLOSE_GRACE_MS = 2000;

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** The format of Berth's own routes, and of paths outside every API. */
export function renderPlainError(error: ApiError, { requestId }: Pick<FailedRequest, 'requestId'>): object {
  return { error: { status: error.status, message: error.message, request_id: requestId } };
}

/** Every API on one port. */
export class HttpServer {
  readonly #app: FastifyInstance;
  readonly #apis: readonly Api[];
  readonly #log: Logger;
  readonly #keystoneUrl: string | undefined;
  #held: Promise<void> | undefined;

  /** `keystoneUrl` is where a 401 sends the caller, if that is not Berth's own identity service. */
  constructor(apis: readonly Api[], authenticate: Authenticator, log: Logger, keystoneUrl?: string) {
    this.#apis = apis.toSorted((a, b) => b.prefix.length - a.prefix.length);
    this.#log = log;
    this.#keystoneUrl = keystoneUrl;
    const app = Fastify({
      genReqId: () => `req-${randomUUID()}`,
      exposeHeadRoutes: false,
      connectionTimeout: IDLE_SOCKET_TIMEOUT_MS,
      routerOptions: { ignoreTrailingSlash: true, maxParamLength: LONGEST_PATH_PARAMETER },
      clientErrorHandler: refuseUnreadable,
      frameworkErrors: (error, _request, reply) => this.#refuse(reply as FastifyReply, error),
    });
    this.#app = app;
    app.decorateRequest('microversion', undefined);

    // Bodies are read after authentication, and only by the routes that take one.
    app.removeAllContentTypeParsers();
    app.addContentTypeParser('*', (_request, _payload, done) => done(null));
    app.setErrorHandler((error, _request, reply) => this.#refuse(reply, error));
    app.setNotFoundHandler((_request, reply) => this.#refuse(reply, notFound('Berth serves nothing here.')));

    for (const api of apis) {
      const routesByPath = groupBy(api.routes, (route) => route.path);
      for (const [path, routes] of routesByPath) this.#serve(api, path, routes, authenticate);
      if (api.prefix !== '') this.#serve(api, '/*', [], authenticate);
    }
  }

  acceptSockets(routes: readonly SocketRoute[]): void {
    serveUpgrades(this.#app.server, routes);
  }

  /** Makes requests wait until the returned function is called, for start-up work that needs the port. */
  hold(): () => void {
    let release = (): void => undefined;
    this.#held = new Promise((resolve) => {
      release = resolve;
    });
    return () => {
      this.#held = undefined;
      release();
    };
  }

  /** Returns the port, which the system chooses if the address has port 0. */
  async listen({ host, port }: Address): Promise<number> {
    try {
      await this.#app.listen({ host, port });
    } catch (error) {
      const reason = codeOf(error) === 'EADDRINUSE' ? 'the port is already in use' : messageOf(error);
      throw new StartupError(`Cannot listen on ${host}:${port}: ${reason}`);
    }
    return (this.#app.server.address() as AddressInfo).port;
  }

  async close(): Promise<void> {
    const impatience = setTimeout(() => this.#app.server.closeAllConnections(), CLOSE_GRACE_MS);
    await this.#app.close();
    clearTimeout(impatience);
  }

  #serve(api: Api, path: string, routes: readonly Route[], authenticate: Authenticator): void {
    const dispatch = dispatcher(api, routes, authenticate);
    this.#app.all(api.prefix + path, async (request, reply) => {
      if (this.#held) await this.#held;
      addCommonHeaders(reply, api);
      return dispatch(request, reply);
    });
  }

  #refuse(reply: FastifyReply, cause: unknown): FastifyReply {
    const { request } = reply;
    const error = this.#asApiError(cause, request.id);
    const api = this.#apis.find(({ prefix }) => request.url.startsWith(prefix));
    const failed = { requestId: request.id, headers: request.headers, version: request.microversion };
    const body = (api?.renderError ?? renderPlainError)(error, failed);
    addCommonHeaders(reply, api);
    if (error.status === 401) {
      const keystoneUrl = this.#keystoneUrl ?? `${originOf(request)}/identity`;
      reply.header('www-authenticate', `Keystone uri="${keystoneUrl}"`);
    }
    reply.removeHeader('content-length');
    return send(reply, body, error.status);
  }

  #asApiError(cause: unknown, requestId: string): ApiError {
    if (cause instanceof ApiError) return cause;
    const status = (cause as { statusCode?: number } | undefined)?.statusCode ?? 500;
    if (codeOf(cause)?.startsWith('FST_') && status < 500) return new ApiError(status, messageOf(cause));
    this.#log.error({ err: cause, requestId }, 'A request failed');
    return new ApiError(500, `An unexpected error stopped the request. The log has it under ${requestId}.`);
  }
}

function addCommonHeaders(reply: FastifyReply, api: Api | undefined): void {
  reply.header('x-openstack-request-id', reply.request.id);
  if (api?.legacyRequestIdHeader) reply.header(api.legacyRequestIdHeader, reply.request.id);
  if (api?.headers) reply.headers(api.headers);
}
