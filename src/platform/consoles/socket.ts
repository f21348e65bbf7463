import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import type { Clock } from '../clock.ts';
import type { SocketRoute } from '../http/upgrades.ts';

/** Those of websockify, on which Nova's proxy is built. A client that names none gets binary. */
const SUBPROTOCOLS = ['binary', 'base64'];
const LARGEST_MESSAGE_BYTES = 256 * 1024;
const KEEP_ALIVE_MS = 30_000;
const CLOSE_GRACE_MS = 1000;

/** Each side is read only as fast as the other takes it. */
function relay(client: WebSocket, port: Duplex): void {
  const isBase64 = client.protocol === 'base64';
  port.on('data', (chunk: Buffer) => {
    port.pause();
    client.send(isBase64 ? chunk.toString('base64') : chunk, () => port.resume());
  });
  client.on('message', (message: Buffer) => {
    if (!port.writable) return;
    if (!port.write(isBase64 ? Buffer.from(message.toString(), 'base64') : message)) client.pause();
  });
  port.on('drain', () => client.resume());
  client.on('error', () => client.terminate());
  port.once('end', () => port.destroy());
}

function closeAfter(port: Duplex, client: WebSocket, clock: Clock): void {
  port.once('close', () => {
    if (client.readyState === client.CLOSED) return;
    client.resume();
    client.close(1000, 'The serial port closed.');
    // A client that does not answer must not keep the socket, nor the process.
    client.once(
      'close',
      clock.after(CLOSE_GRACE_MS, () => client.terminate()),
    );
  });
}

export function serialSocketUrl(origin: string, path: string, token: string): string {
  return `${origin.replace(/^http/, 'ws')}${path}?token=${token}`;
}

/** A WebSocket to the serial port that a token opens. `connect` refuses by throwing. */
export function serialSocket(
  path: string,
  connect: (token: string) => Promise<Duplex>,
  clock: Clock,
): SocketRoute {
  const sockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: LARGEST_MESSAGE_BYTES,
    handleProtocols: (offered) => SUBPROTOCOLS.find((name) => offered.has(name)) ?? false,
  });
  return {
    path,
    async upgrade(request, socket, head) {
      const token = new URLSearchParams(request.url?.split('?')[1]).get('token');
      const port = await connect(token ?? '');
      if (socket.destroyed || port.destroyed) {
        port.destroy();
        socket.destroy();
        return;
      }
      socket.once('close', () => port.destroy());
      // Nova's clients do not all answer pings, so it is left to TCP to notice one that has vanished.
      request.socket.setKeepAlive(true, KEEP_ALIVE_MS);
      sockets.handleUpgrade(request, socket, head, (client) => {
        relay(client, port);
        closeAfter(port, client, clock);
      });
    },
  };
}
