import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import http, { type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import type { Server as TlsServer } from 'node:tls';
import { codeOf, messageOf, StartupError } from '../errors.ts';
import type { Site } from './router.ts';
import { refuseUnreadable } from './unreadable.ts';
import { declineUpgrade } from './upgrades.ts';

const IDLE_SOCKET_TIMEOUT_MS = 120_000;
/** Longer than a load balancer's usual minute, so that it is the one to close. */
const KEEP_ALIVE_MS = 72_000;
const HEADERS_TIMEOUT_MS = 60_000;
const CLOSE_GRACE_MS = 2000;

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** A chain and its key, as PEM. */
export interface Certificate {
  readonly cert: string;
  readonly key: string;
}

/** Node.js never closes a response that is still queued behind another when their client hangs up. */
function closeWithSocket(queued: ServerResponse, socket: Socket): void {
  const close = (): void => void queued.destroy().emit('close');
  socket.setMaxListeners(0).once('close', close);
  queued.once('socket', () => socket.off('close', close));
}

async function serverFor(site: Site, certificate: Certificate | undefined): Promise<Server> {
  // An upload may take any time, as long as it moves.
  const limits = { requestTimeout: 0, headersTimeout: HEADERS_TIMEOUT_MS, keepAliveTimeout: KEEP_ALIVE_MS };
  const server = certificate
    ? (await import('node:https')).createServer({ ...limits, ...certificate })
    : http.createServer(limits);
  const handle = (request: IncomingMessage, response: ServerResponse): void => {
    if (!response.socket) closeWithSocket(response, request.socket);
    site.handle(request, response);
  };
  server.setTimeout(IDLE_SOCKET_TIMEOUT_MS);
  server.on('request', handle).on('checkContinue', handle);
  server.on('clientError', (error, socket) => refuseUnreadable(error, socket as Socket));
  server.on('upgrade', (request, socket, head) => {
    if (request.headers.upgrade?.toLowerCase() !== 'websocket') {
      return declineUpgrade(server, request, socket, head);
    }
    socket.on('error', () => socket.destroy());
    site.upgrade(request, socket, head);
  });
  return server;
}

/** One port, with TLS if it has a certificate. Its site has to answer an `expect: 100-continue`. */
export class Listener {
  readonly #servers: Server[] = [];
  readonly #sockets = new Set<Socket>();
  #port = 0;

  static async open(address: Address, site: Site, certificate?: Certificate): Promise<Listener> {
    const listener = new Listener();
    try {
      await listener.#bind(address, await serverFor(site, certificate));
    } catch (error) {
      const reason = codeOf(error) === 'EADDRINUSE' ? 'the port is already in use' : messageOf(error);
      throw new StartupError(`Cannot listen on ${address.host}:${address.port}: ${reason}`);
    }
    // Clients differ on which loopback address `localhost` is, and the machine may lack one of them.
    const others = address.host === 'localhost' ? (await lookup(address.host, { all: true })).slice(1) : [];
    for (const { address: host } of others) {
      const server = await serverFor(site, certificate);
      await listener.#bind({ host, port: listener.port }, server).catch(() => undefined);
    }
    return listener;
  }

  get port(): number {
    return this.#port;
  }

  /** For new connections. */
  renew(certificate: Certificate): void {
    for (const server of this.#servers) (server as unknown as TlsServer).setSecureContext(certificate);
  }

  async close(): Promise<void> {
    const impatience = setTimeout(() => {
      for (const socket of this.#sockets) socket.destroy();
    }, CLOSE_GRACE_MS);
    await Promise.all(this.#servers.map((server) => once(server.close(), 'close')));
    clearTimeout(impatience);
  }

  async #bind(address: Address, server: Server): Promise<void> {
    server.on('connection', (socket) => {
      if (this.#sockets.has(socket)) return;
      this.#sockets.add(socket);
      socket.once('close', () => this.#sockets.delete(socket));
    });
    await once(server.listen({ ...address, backlog: 4096 }), 'listening');
    this.#port = (server.address() as AddressInfo).port;
    this.#servers.push(server);
  }
}
