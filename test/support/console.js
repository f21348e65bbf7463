import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';

/** Opens a serial console, for the length of one test. */
export async function connect(url, protocols) {
  const socket = new WebSocket(url, protocols);
  onTestFinished(() => socket.terminate());
  const chunks = [];
  socket.on('message', (data, isBinary) =>
    chunks.push(isBinary ? data : Buffer.from(data.toString(), 'base64')),
  );
  const closed = new Promise((resolve) => socket.once('close', resolve));
  await once(socket, 'open');
  return { socket, closed, received: () => Buffer.concat(chunks).toString('latin1') };
}
