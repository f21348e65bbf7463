import { type IncomingMessage, type Server, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { ApiError } from '../errors.ts';

/** A path whose connections leave HTTP. It refuses one by throwing. */
export interface SocketRoute {
  readonly path: string;
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void>;
}

/**
 * Java's client and `curl --http2` offer HTTP/2 on ordinary requests, and Node.js hands every such offer to
 * the upgrade listener. The request goes back to the server without it.
 */
function declineUpgrade(server: Server, request: IncomingMessage, socket: Duplex, head: Buffer): void {
  const lines = [`${request.method} ${request.url} HTTP/${request.httpVersion}`];
  for (const [name, values = []] of Object.entries(request.headersDistinct)) {
    if (name !== 'upgrade') lines.push(...values.map((value) => `${name}: ${value}`));
  }
  socket.unshift(Buffer.concat([Buffer.from(`${lines.join('\r\n')}\r\n\r\n`, 'latin1'), head]));
  server.emit('connection', socket);
}

export function serveUpgrades(server: Server, routes: readonly SocketRoute[]): void {
  server.on('upgrade', (request, socket, head) => {
    const route = routes.find(({ path }) => path === request.url?.split('?')[0]);
    if (!route) return declineUpgrade(server, request, socket, head);

    socket.on('error', () => socket.destroy());
    route.upgrade(request, socket, head).catch((error) => {
      const status = error instanceof ApiError ? error.status : 503;
      const reply = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n`;
      socket.end(reply, () => socket.destroy());
    });
  });
}
