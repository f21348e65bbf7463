import { afterAll, beforeAll, expect, test } from 'vitest';
import { computeApi } from '../../src/compute/api.ts';
import { booleanLike, METADATA, NAME, nonNegativeInteger, positiveInteger } from '../../src/compute/wire.ts';
import { policy } from '../../src/identity/index.ts';
import { optional, route, strict } from '../../src/platform/index.ts';
import { startModule } from '../support/module.js';

const probe = route({
  method: 'POST',
  path: '/v2.1/probe',
  access: policy.server.write,
  body: strict({
    name: optional(NAME),
    positive: optional(positiveInteger),
    count: optional(nonNegativeInteger),
    flag: optional(booleanLike),
    metadata: optional(METADATA),
  }),
  handle: async ({ version }) => ({ version: version.text }),
});

let cloud;
let member;
beforeAll(async () => {
  cloud = await startModule([], () => ({ api: computeApi([probe]) }));
  member = cloud.as('p');
});
afterAll(() => cloud.stop());

test('discovery needs no token, and leads to each version', async () => {
  const { versions } = await cloud.anonymous.ok('GET', '');
  const linksTo = (path) => [{ rel: 'self', href: `${cloud.origin}/compute/${path}/` }];
  expect(versions).toMatchObject([
    { id: 'v2.0', status: 'DEPRECATED', min_version: '', version: '', links: linksTo('v2') },
    { id: 'v2.1', status: 'CURRENT', min_version: '2.1', version: '2.91', links: linksTo('v2.1') },
  ]);
  for (const [path, index] of Object.entries({ '/v2/': 0, '/v2.1': 1, '/v2.1/': 1 })) {
    const { version } = await cloud.anonymous.ok('GET', path);
    expect(version).toEqual({
      ...versions[index],
      'media-types': [expect.objectContaining({ base: 'application/json' })],
    });
  }
});

test('a request to version 2.0 is answered by microversion 2.1', async () => {
  const headers = { ...member.headers, 'content-type': 'application/json' };
  const reply = await fetch(`${member.baseUrl}/v2/probe?a=b/c`, { method: 'POST', headers, body: '{}' });
  expect([reply.url, await reply.json()]).toEqual([`${member.baseUrl}/v2.1/probe?a=b/c`, { version: '2.1' }]);
});

test.each([
  [{}, '2.1'],
  [{ 'x-openstack-nova-api-version': '2.26' }, '2.26'],
  [{ 'openstack-api-version': 'compute 2.60', 'x-openstack-nova-api-version': '2.26' }, '2.60'],
  [{ 'openstack-api-version': 'compute latest' }, '2.91'],
])('%j selects %s', async (headers, version) => {
  const reply = await member.post('/v2.1/probe', {}, headers);
  expect(reply.body).toEqual({ version });
  expect(reply.headers.get('openstack-api-version')).toBe(`compute ${version}`);
  expect(reply.headers.get('x-openstack-nova-api-version')).toBe(version);
});

test('errors are faults named after their status, with both request ids', async () => {
  const faults = [
    ['badRequest', 400, await member.post('/v2.1/probe', { colour: 'red' })],
    ['unauthorized', 401, await cloud.anonymous.post('/v2.1/probe', {})],
    ['forbidden', 403, await cloud.as('p', 'reader').post('/v2.1/probe', {})],
    ['itemNotFound', 404, await member.get('/v2.1/os-volumes')],
    ['badMethod', 405, await member.get('/v2.1/probe')],
    ['computeFault', 406, await member.post('/v2.1/probe', {}, { 'openstack-api-version': 'compute 2.92' })],
  ];
  for (const [name, code, reply] of faults) {
    expect([reply.status, reply.body]).toEqual([code, { [name]: { code, message: expect.any(String) } }]);
    expect(reply.headers.get('x-compute-request-id')).toMatch(/^req-/);
    expect(reply.headers.get('x-compute-request-id')).toBe(reply.headers.get('x-openstack-request-id'));
  }
});

test('unknown query parameters are ignored', async () => {
  expect((await member.post('/v2.1/probe?colour=red', {})).status).toBe(200);
});

test.each([
  [
    'name',
    ['a', 'two words', 'サーバー', 'x'.repeat(255)],
    ['', ' a', 'a\u3000', 'a\nb', 'a\u200bb', '😀', 'x'.repeat(256), 1],
  ],
  [
    'positive',
    [1, '1', '007', '1999999999', '2147483639', '2147483647', 2 ** 31 - 1],
    [0, '0', '00', '', '-1', 1.5, '1\n', '2147483648', '2147483650', '3000000000', 2 ** 31],
  ],
  ['count', [0, '0', '12'], [-1, '-1', '1e3', null]],
  ['flag', [true, false, 'True', 'off', '0'], [1, 'maybe', 'tRuE', null]],
  [
    'metadata',
    [{}, { 'a-b_c:d. e': '' }],
    [{ '': 'v' }, { 'a/b': 'v' }, { k: 1 }, { k: 'x'.repeat(256) }, []],
  ],
])("the %s schema follows Nova's rules", async (field, good, bad) => {
  const statusOf = async (value) => (await member.post('/v2.1/probe', { [field]: value })).status;
  for (const value of good) expect(await statusOf(value), JSON.stringify(value)).toBe(200);
  for (const value of bad) expect(await statusOf(value), JSON.stringify(value)).toBe(400);
});
