import type { WebSocket } from 'ws';
import { HEARTBEAT_MS } from './messages.ts';

const MISSED_HEARTBEATS = 3;

export interface ChannelListener {
  message(message: unknown): void;
  closed(): void;
}

/** One end of a connection. Messages arrive in order, or the connection closes. */
export interface Channel<Outgoing> {
  listen(listener: ChannelListener): void;
  send(message: Outgoing): void;
  close(): void;
}

/** Connects two ends inside one process. Messages are copied as JSON, as they would be on a socket. */
export function channelPair<First, Second>(): [Channel<First>, Channel<Second>] {
  const listeners: (ChannelListener | undefined)[] = [];
  let open = true;
  const end = <Outgoing>(side: 0 | 1): Channel<Outgoing> => ({
    listen(listener) {
      listeners[side] = listener;
    },
    send(message) {
      if (!open) return;
      const text = JSON.stringify(message);
      queueMicrotask(() => listeners[1 - side]?.message(JSON.parse(text)));
    },
    close() {
      if (!open) return;
      open = false;
      queueMicrotask(() => {
        for (const listener of listeners) listener?.closed();
      });
    },
  });
  return [end(0), end(1)];
}

/** Wraps an open WebSocket, and closes it when the peer falls silent. */
export function socketChannel<Outgoing>(socket: WebSocket): Channel<Outgoing> {
  let missed = 0;
  const heartbeat = setInterval(() => {
    if (++missed > MISSED_HEARTBEATS) socket.terminate();
    else socket.ping();
  }, HEARTBEAT_MS);
  socket.on('pong', () => {
    missed = 0;
  });
  socket.on('close', () => clearInterval(heartbeat));
  socket.on('error', () => socket.terminate());

  return {
    listen(listener) {
      socket.on('close', () => listener.closed());
      socket.on('message', (data) => {
        let message: unknown;
        try {
          message = JSON.parse(data.toString());
        } catch {
          return socket.terminate();
        }
        listener.message(message);
      });
    },
    send: (message) => socket.send(JSON.stringify(message)),
    close: () => socket.terminate(),
  };
}
