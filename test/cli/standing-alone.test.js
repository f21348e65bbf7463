import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { keystoneAuthenticator } from '../../src/identity/index.ts';
import { Client } from '../support/client.js';
import { TestClock } from '../support/clock.js';
import { runBerth, serve } from '../support/command.js';
import { environmentWith, importAfresh, listen, startSource } from './source.js';

test("an imported Placement serves under the old cloud's Keystone, and makes no login of its own", async () => {
  const source = await startSource();
  const { target } = await importAfresh(source.entry);
  const keystone = `${source.origin}/identity/v3`;
  const { origin, output } = await serve(target, [
    '--services',
    'placement',
    '--auth',
    `keystone=${keystone}`,
  ]);
  expect(output.stdout).toBe(`Berth is serving on ${origin}\n`);
  expect(readdirSync(target.dataDir).filter((name) => /^(clouds|openrc|origin)/.test(name))).toEqual([]);

  const refused = await new Client(origin, { 'x-auth-token': 'wrong' }).get('/placement/resource_providers');
  expect(refused.status).toBe(401);
  expect(refused.headers.get('www-authenticate')).toBe(`Keystone uri="${keystone}"`);

  const { identity } = source.admin;
  const [service] = (await identity.ok('GET', '/services?type=placement')).services;
  const [{ id }] = (await identity.ok('GET', `/endpoints?service_id=${service.id}&interface=public`))
    .endpoints;
  await identity.ok('PATCH', `/endpoints/${id}`, { endpoint: { url: `${origin}/placement` } });
  // Only the copy has three providers from here on.
  await source.placement.ok('POST', '/resource_providers', { name: 'fourth' });
  const env = environmentWith(target.dataDir, source.entry);
  const { stdout } = await runBerth(['explain', '--cloud', 'old', '--json', 'resources=VCPU:1'], env);
  expect(JSON.parse(stdout)).toMatchObject({ providers: 3, trees_matching: 1 });
});

test('checks of one token share a request, and one that failed is not remembered', async () => {
  const token = { expires_at: '2999-01-01T00:00:00.000000Z', user: { id: 'nova' } };
  let requests = 0;
  const port = await listen(
    createServer((_request, response) => {
      response.writeHead(++requests === 1 ? 500 : 200).end(JSON.stringify({ token }));
    }),
  );
  const authenticate = keystoneAuthenticator(`http://127.0.0.1:${port}`, new TestClock());
  const together = () => Promise.allSettled([1, 2, 3].map(() => authenticate({ 'x-auth-token': 'token' })));
  expect((await together()).map(({ reason }) => reason.status)).toEqual([503, 503, 503]);
  expect((await together()).map(({ value }) => value.userId)).toEqual(['nova', 'nova', 'nova']);
  await together();
  expect(requests).toBe(2);
});
