import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test, vi } from 'vitest';
import { QmpClient } from '../../../src/agent/qemu/qmp.ts';

const line = (message) => `${JSON.stringify(message)}\r\n`;

/** Connects to a monitor that negotiates, then leaves each request to `answer`. */
async function connectTo(answer, timeoutMs) {
  const server = createServer((socket) => {
    socket.write(line({ QMP: { capabilities: [] } }));
    createInterface(socket)
      .on('error', () => {})
      .on('line', (text) => {
        const request = JSON.parse(text);
        if (request.execute === 'qmp_capabilities') socket.write(line({ return: {}, id: request.id }));
        else answer(request, socket);
      });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const listener = { event: vi.fn(), closed: vi.fn() };
  const client = await QmpClient.open(connect(server.address().port, '127.0.0.1'), listener, timeoutMs);
  onTestFinished(() => {
    client.close();
    server.close();
  });
  return { client, listener };
}

test('replies find their commands, however they are ordered, split and mixed with events', async () => {
  const replies = [];
  const { client, listener } = await connectTo((request, socket) => {
    if (replies.unshift(line({ id: request.id, return: request.arguments.device })) < 2) return;
    const text = replies.join(line({ event: 'STOP' }));
    socket.write(text.slice(0, 9), () => setTimeout(() => socket.write(text.slice(9)), 5));
  });
  const results = ['a', 'b'].map((device) => client.execute('ringbuf-read', { device }));
  expect(await Promise.all(results)).toEqual(['a', 'b']);
  expect(listener.event.mock.calls).toEqual([['STOP']]);
});

test("a refusal carries QEMU's reason, and keeps the connection", async () => {
  const { client } = await connectTo(({ id }, socket) =>
    socket.write(line({ id, error: { desc: 'no way' } })),
  );
  await expect(client.execute('cont')).rejects.toThrow('QEMU refused: no way');
  expect(client.isOpen).toBe(true);
});

test('a command that gets no answer fails', async () => {
  const { client } = await connectTo(() => {}, 1000);
  await expect(client.execute('cont')).rejects.toThrow('QEMU did not answer cont');
});

test.each([
  ['hangs up', (socket) => socket.end(), 'closed its monitor'],
  ['sends what is not JSON', (socket) => socket.write('{{\n'), 'monitor failed'],
  ['sends null', (socket) => socket.write('null\n'), 'monitor failed'],
  ['never ends a message', (socket) => socket.write('x'.repeat(5 * 2 ** 20)), 'too long'],
])('a monitor that %s fails its commands and is closed', async (_, misbehave, reason) => {
  const { client, listener } = await connectTo((_request, socket) => misbehave(socket));
  await expect(client.execute('cont')).rejects.toThrow(reason);
  await expect(client.execute('cont')).rejects.toThrow('closed its monitor');
  expect(listener.closed).toHaveBeenCalledOnce();
});
