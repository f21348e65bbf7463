import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { ControlPlaneClient } from '../../src/agent/control-plane-client.ts';
import { socketStream } from '../../src/protocol/index.ts';

/** Dials a control plane that refuses with each of these statuses in turn, and then sends a disk. */
async function dial(refusals, signal = new AbortController().signal) {
  const verifyClient = (_request, decide) => decide(refusals.length === 0, refusals.shift());
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0, verifyClient });
  server.on('connection', (socket) => socketStream(socket).end('disk'));
  await once(server, 'listening');
  onTestFinished(() => server.close());
  const client = new ControlPlaneClient(`http://127.0.0.1:${server.address().port}`, 'secret');
  return client.dialPipe('pipe', 'machine', signal);
}

test('a transfer waits for a control plane that is stopping', async () => {
  const stream = await dial([503]);
  expect(await text(stream.end())).toBe('disk');
});

test('a transfer that is over is not asked for again', async () => {
  await expect(dial([404])).rejects.toThrow('refused with status 404');
});

test('a newer command ends the wait', async () => {
  await expect(dial(Array(1000).fill(503), AbortSignal.timeout(100))).rejects.toThrow();
});
