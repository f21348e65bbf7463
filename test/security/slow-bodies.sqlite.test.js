import { once } from 'node:events';
import http from 'node:http';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { HttpServer, renderPlainError, route, Type } from '../../src/platform/index.ts';

/** Begins a request, and sends one byte of its body. The server has no database, whose timers a test could upset. */
async function beginRequest(length) {
  const routes = [
    route({ method: 'POST', path: '/', access: 'public', body: Type.Object({}), handle: async () => ({}) }),
  ];
  const server = new HttpServer([{ prefix: '', renderError: renderPlainError, routes }], undefined, pino());
  const port = await server.listen({ host: '127.0.0.1', port: 0 });
  onTestFinished(() => server.close());
  const headers = { 'content-type': 'application/json', 'content-length': length };
  const request = http.request(`http://127.0.0.1:${port}/`, { method: 'POST', headers });
  onTestFinished(() => request.destroy());
  request.on('error', () => undefined).write('{');
  return request;
}

test('a body that is too large is refused before it has come', async () => {
  const [reply] = await once(await beginRequest(2 ** 20 + 1), 'response');
  expect(reply.statusCode).toBe(413);
});

test('a body that never ends is refused after a minute', async () => {
  const request = await beginRequest(100);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const answered = once(request, 'response');
  // The server sets its timer whenever the headers arrive.
  const minutes = setInterval(() => vi.advanceTimersByTime(60_000), 10);
  onTestFinished(() => clearInterval(minutes));
  const [reply] = await answered;
  expect([reply.statusCode, reply.headers.connection]).toEqual([408, 'close']);
});
