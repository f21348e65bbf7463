import { EventEmitter } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import type { Authenticator } from '../access.ts';
import { notFound, retryLater } from '../errors.ts';
import { isRelayed } from '../replicas/relayed.ts';
import type { Api } from './api.ts';
import { type Address, type Certificate, Listener } from './listener.ts';
import { type Exposure, notePeer, peerBehind } from './peer.ts';
import { type ErrorFormat, refuse, refuseUpgrade } from './refusal.ts';
import { pathOf, patternOf, Router, type Site } from './router.ts';

export const USUAL_MAX_REQUESTS = 10_000;

export interface Answered {
  readonly method: string;
  /** The route's pattern. A request that no route here took, such as a relayed one, has none. */
  readonly route: string | undefined;
  readonly status: number;
  readonly seconds: number;
}

export interface HttpOptions extends Exposure {
  readonly certificate?: Certificate | undefined;
  /** How many may be waiting for their answer. */
  readonly maxRequests?: number | undefined;
  /** Takes every request whose path is not that of one of the server's own routes. */
  readonly rest?: Site & { readonly formats: readonly ErrorFormat[] };
}

/** Every API on one port. It learns who each client is, and keeps the queue of requests within its limit. */
export class HttpServer {
  readonly events = new EventEmitter<{ answered: [Answered] }>();
  readonly #own: Router;
  readonly #ownPaths: ReadonlySet<string>;
  readonly #options: HttpOptions;
  readonly #listeners: Listener[] = [];
  #main: Listener | undefined;
  #inFlight = 0;

  constructor(apis: readonly Api[], authenticate: Authenticator, log: Logger, options: HttpOptions = {}) {
    this.#own = new Router(apis, authenticate, log);
    this.#ownPaths = new Set(apis.flatMap(({ prefix, routes }) => routes.map(({ path }) => prefix + path)));
    this.#options = options;
  }

  /** Returns the port, which the system chooses if the address has port 0. */
  async listen(address: Address): Promise<number> {
    await this.#own.ready();
    const site: Site = {
      handle: (request, response) => this.#receive(request, response, this.#options),
      upgrade: (request, socket, head) => {
        notePeer(request, peerBehind(request, this.#options));
        this.#siteFor(request).upgrade(request, socket, head);
      },
    };
    this.#main = await Listener.open(address, site, this.#options.certificate);
    this.#listeners.push(this.#main);
    return this.#main.port;
  }

  /** A second port, without TLS or proxies, for these paths alone. */
  async listenPlainly(address: Address, paths: RegExp): Promise<void> {
    const refusal = notFound('This port serves only the machines that Berth boots.');
    const site: Site = {
      handle: (request, response) => {
        if (paths.test(pathOf(request))) this.#receive(request, response, {});
        else refuse(response, refusal, []);
      },
      upgrade: (_request, socket) => refuseUpgrade(socket, refusal),
    };
    this.#listeners.push(await Listener.open(address, site));
  }

  renew(certificate: Certificate): void {
    this.#main?.renew(certificate);
  }

  async close(): Promise<void> {
    await Promise.all(this.#listeners.splice(0).map((listener) => listener.close()));
  }

  #receive(request: IncomingMessage, response: ServerResponse, exposure: Exposure): void {
    const { maxRequests = USUAL_MAX_REQUESTS, rest } = this.#options;
    const site = this.#siteFor(request);
    const startedAt = performance.now();
    this.#inFlight++;
    response.once('close', () => {
      this.#inFlight--;
      if (!response.headersSent) return;
      const seconds = (performance.now() - startedAt) / 1000;
      const { method = '' } = request;
      this.events.emit('answered', {
        method,
        route: patternOf(request),
        status: response.statusCode,
        seconds,
      });
    });
    // A busy replica is still a healthy one.
    if (this.#inFlight > maxRequests && site === rest) {
      refuse(
        response,
        retryLater(503, `Berth already has ${maxRequests} requests to answer.`, 1),
        rest.formats,
      );
      return;
    }
    notePeer(request, peerBehind(request, exposure));
    const awaitsContinue = request.headers.expect !== undefined && request.httpVersion === '1.1';
    // A relay takes this to mean that the lead has its request, which is the switchboard's to say.
    if (awaitsContinue && !isRelayed(request)) response.writeContinue();
    site.handle(request, response);
  }

  #siteFor(request: IncomingMessage): Site {
    const { rest } = this.#options;
    return !rest || this.#ownPaths.has(pathOf(request).replace(/\/$/, '')) ? this.#own : rest;
  }
}
