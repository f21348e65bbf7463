import type { IncomingMessage, Server } from 'node:http';
import type { Duplex } from 'node:stream';
import type { TLSSocket } from 'node:tls';

/** A path whose connections leave HTTP. It refuses one by throwing. */
export interface SocketRoute {
  readonly path: string;
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void>;
}

/** The request as it was on the wire, with these headers. */
export function headOf(request: IncomingMessage, headers: NodeJS.Dict<string | string[]>): Buffer {
  const lines = [`${request.method} ${request.url} HTTP/${request.httpVersion}`];
  for (const [name, values = []] of Object.entries(headers)) {
    lines.push(...[values].flat().map((value) => `${name}: ${value}`));
  }
  return Buffer.from(`${lines.join('\r\n')}\r\n\r\n`, 'latin1');
}

/**
 * Java's client and `curl --http2` offer HTTP/2 on ordinary requests, and Node.js hands every such offer to
 * the upgrade listener. The request goes back to the server without it.
 */
export function declineUpgrade(server: Server, request: IncomingMessage, socket: Duplex, head: Buffer): void {
  socket.unshift(Buffer.concat([headOf(request, { ...request.headersDistinct, upgrade: [] }), head]));
  server.emit((socket as TLSSocket).encrypted ? 'secureConnection' : 'connection', socket);
}
