import { EventEmitter, once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { systemClock, withDeadline } from '../clock.ts';
import { type ApiError, retryLater } from '../errors.ts';
import { type ErrorFormat, refuse, refuseUpgrade } from '../http/refusal.ts';
import type { Site } from '../http/router.ts';
import { admitRelayed, isProbe, isRelayed, MISDIRECTED } from './relayed.ts';

/** How long a request may wait for a lead that takes it. */
const PATIENCE_MS = 20_000;
const RETRY_MS = 50;
const LAST_WORDS_MS = 100;

const noLead = (): ApiError => retryLater(503, 'No replica is ready to decide. Nothing was changed.', 2);

/** Hands requests to whatever answers them now. While the lead changes they wait, and while nothing can, it refuses. */
export class Switchboard implements Site {
  /** Those of the APIs that were served last. */
  formats: readonly ErrorFormat[] = [];
  readonly #news = new EventEmitter<{ switched: []; idle: [] }>().setMaxListeners(0);
  readonly #deadlines = new WeakMap<IncomingMessage, number>();
  readonly #answering = new Set<ServerResponse>();
  readonly #sockets = new Set<Duplex>();
  #site: Site | undefined;
  #secret: string | undefined;
  #refusal: ApiError | undefined;

  get refusal(): ApiError | undefined {
    return this.#refusal;
  }

  /** With the secret of a lead, it also takes what other replicas relay. */
  connect(site: Site, secret?: string): void {
    this.#switch(site, secret, undefined);
  }

  /** New requests wait for the next site, or get the refusal. */
  disconnect(refusal?: ApiError): void {
    this.#switch(undefined, undefined, refusal);
  }

  /**
   * Refuses new requests, and waits for the answers under way until the time is up or the signal aborts. Sockets
   * are still taken, as the work that goes on meanwhile may need them.
   */
  async drain(refusal: ApiError, graceMs: number, signal: AbortSignal): Promise<void> {
    this.#switch(this.#site, this.#secret, refusal);
    if (this.#answering.size > 0) await this.#until('idle', graceMs, signal);
  }

  /** Ends the sockets and the transfers that a site still has, once they have had time for their last words. */
  async cut(): Promise<void> {
    if (this.#answering.size + this.#sockets.size > 0) await delay(LAST_WORDS_MS);
    for (const connection of [...this.#answering, ...this.#sockets]) connection.destroy();
  }

  handle(request: IncomingMessage, response: ServerResponse): void {
    if (isRelayed(request) && !this.#takesRelayed(request, response)) return;
    response.once('close', () => this.#release(response));
    if (this.#site && !this.#refusal) this.#hand(this.#site, request, response);
    else void this.#handLater(request, response);
  }

  /** For a request that the lead has not taken. */
  async retry(request: IncomingMessage, response: ServerResponse): Promise<void> {
    this.#release(response);
    await delay(RETRY_MS);
    await this.#handLater(request, response);
  }

  refuse(response: ServerResponse, error: ApiError): void {
    refuse(response, error, this.formats);
  }

  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    if (isRelayed(request) && !admitRelayed(request, this.#secret)) {
      refuseUpgrade(socket, noLead());
      return;
    }
    Promise.resolve(this.#site ?? this.#nextSite(request)).then(
      (site) => {
        if (socket.destroyed) return;
        this.#sockets.add(socket);
        socket.once('close', () => this.#sockets.delete(socket));
        site.upgrade(request, socket, head);
      },
      (error) => refuseUpgrade(socket, error),
    );
  }

  /** If it does not, it has answered. */
  #takesRelayed(request: IncomingMessage, response: ServerResponse): boolean {
    const isForThisLead = admitRelayed(request, this.#secret);
    if (isForThisLead && isProbe(request)) {
      response.writeHead(204).end();
      return false;
    }
    if (!isForThisLead || this.#refusal) {
      response.writeHead(MISDIRECTED, { connection: 'close' }).end();
      return false;
    }
    if (request.headers.expect !== undefined) response.writeContinue();
    return true;
  }

  #switch(site: Site | undefined, secret: string | undefined, refusal: ApiError | undefined): void {
    this.#site = site;
    this.#secret = secret;
    this.#refusal = refusal;
    this.#news.emit('switched');
  }

  #hand(site: Site, request: IncomingMessage, response: ServerResponse): void {
    this.#answering.add(response);
    site.handle(request, response);
  }

  async #handLater(request: IncomingMessage, response: ServerResponse): Promise<void> {
    let site: Site;
    try {
      site = await this.#nextSite(request);
    } catch (error) {
      this.refuse(response, error as ApiError);
      return;
    }
    if (!response.destroyed) this.#hand(site, request, response);
  }

  #release(response: ServerResponse): void {
    this.#answering.delete(response);
    if (this.#answering.size === 0) this.#news.emit('idle');
  }

  async #nextSite(request: IncomingMessage): Promise<Site> {
    const deadline = this.#deadlines.get(request) ?? performance.now() + PATIENCE_MS;
    this.#deadlines.set(request, deadline);
    while (true) {
      const leftMs = Math.ceil(deadline - performance.now());
      if (this.#refusal || leftMs <= 0) throw this.#refusal ?? noLead();
      if (this.#site) return this.#site;
      await this.#until('switched', leftMs);
    }
  }

  async #until(
    event: 'idle' | 'switched',
    limitMs: number,
    outer = new AbortController().signal,
  ): Promise<void> {
    const wait = (signal: AbortSignal): Promise<unknown> => once(this.#news, event, { signal });
    await withDeadline(systemClock, limitMs, outer, wait).catch(() => undefined);
  }
}
