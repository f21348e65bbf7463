import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { keystoneAuthenticator } from '../../src/identity/index.ts';
import { TestClock } from '../support/clock.js';
import { sharedIdentity } from './cloud.js';

const SOME_TOKEN = { 'x-auth-token': 'some-token' };

const keystone = sharedIdentity();

async function serve(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test.each(['/identity', '/identity/v3/'])('a token is validated at %s', async (path) => {
  const authenticate = keystoneAuthenticator(keystone.origin + path, new TestClock());
  const { token, body } = keystone.adminLogin;
  expect(await authenticate({ 'x-auth-token': token })).toEqual({
    userId: body.token.user.id,
    scope: 'project',
    projectId: body.token.project.id,
    roles: new Set(['admin', 'member', 'reader']),
  });
  expect(await authenticate(SOME_TOKEN)).toBeUndefined();
  expect(await authenticate({})).toBeUndefined();
});

test('a revoked token stops working once the cache lets go of it', async () => {
  const clock = new TestClock();
  const authenticate = keystoneAuthenticator(`${keystone.origin}/identity`, clock);
  const { token } = await keystone.rescope(keystone.adminLogin, { system: { all: true } });
  const headers = { 'x-auth-token': token };
  expect(await authenticate(headers)).toMatchObject({ scope: 'system', projectId: undefined });
  await keystone.admin.ok('DELETE', '/auth/tokens', undefined, { 'x-subject-token': token });
  expect(await authenticate(headers)).toBeDefined();
  clock.advance(30_000);
  expect(await authenticate(headers)).toBeUndefined();
});

test.each([
  ['fails', (_request, response) => response.writeHead(500).end()],
  ['sends no token', (_request, response) => response.end('{"token": {}}')],
  ['hangs up', (request) => request.socket.destroy()],
])('a Keystone that %s is a 503', async (_what, handler) => {
  const url = await serve(handler);
  await expect(keystoneAuthenticator(url, new TestClock())(SOME_TOKEN)).rejects.toMatchObject({
    status: 503,
  });
});

test('a Keystone that never answers is a 503', async () => {
  const clock = new TestClock();
  const url = await serve(() => clock.advance(10_000));
  await expect(keystoneAuthenticator(url, clock)(SOME_TOKEN)).rejects.toThrow('did not answer in time');
});

test('a redirect is not followed', async () => {
  const seen = [];
  const url = await serve((request, response) => {
    seen.push(request.url);
    response.writeHead(307, { location: '/elsewhere' }).end();
  });
  await expect(keystoneAuthenticator(url, new TestClock())(SOME_TOKEN)).rejects.toMatchObject({
    status: 503,
  });
  expect(seen).toEqual(['/v3/auth/tokens?nocatalog']);
});
