import { afterAll, beforeAll, expect, test } from 'vitest';
import { policy } from '../../src/identity/index.ts';
import {
  nullable,
  optional,
  pagingFields,
  renderPlainError,
  route,
  strict,
  Type,
  unsupportedField,
} from '../../src/platform/index.ts';
import { startModule } from '../support/module.js';

const access = policy.server.write;
const echo = async ({ body, query, params, version }) => ({ body, query, params, version: version.text });
const thing = strict({
  name: Type.String({ maxLength: 5 }),
  size: optional(nullable(Type.Integer({ minimum: 1 }))),
  password: optional(Type.String({ minLength: 20 })),
  colour: optional(Type.String(), { since: '1.2' }),
  volumes: unsupportedField('volumes', [[]]),
});
const api = {
  prefix: '/toy',
  microversions: { service: 'toy', min: '1.0', max: '1.10', legacyHeader: 'X-Toy-Version' },
  renderError: renderPlainError,
  routes: [
    route({ method: 'GET', path: '/', access: 'public', handle: echo }),
    route({ method: 'POST', path: '/things', access, body: thing, status: 201, handle: echo }),
    route({ method: 'GET', path: '/things', access, query: strict(pagingFields), handle: echo }),
    route({ method: 'DELETE', path: '/things/:id', access, handle: async () => undefined }),
    route({ method: 'GET', path: '/things/:id', since: '1.9', access, handle: echo }),
    route({ method: 'POST', path: '/things/:id/action', action: 'poke', access, handle: echo }),
  ],
};

let toy;
let member;
beforeAll(async () => {
  toy = await startModule([], () => ({ api }));
  member = toy.as('p');
});
afterAll(() => toy.stop());

const at = (version) => ({ 'openstack-api-version': `other 9.9, toy ${version}` });

test('a token is needed before anything else is looked at', async () => {
  expect((await toy.anonymous.get('')).status).toBe(200);
  expect((await toy.anonymous.post('/things', { bad: true }, at('9.9'))).status).toBe(401);
  expect((await toy.anonymous.get('/nowhere')).status).toBe(401);
  expect((await toy.as('p', 'reader').post('/things', { bad: true })).status).toBe(403);
});

test('microversions are negotiated and echoed', async () => {
  const latest = await member.get('/things/1', at('latest'));
  expect(latest.headers.get('openstack-api-version')).toBe('toy 1.10');
  expect((await member.get('/things/1', { 'x-toy-version': '1.9' })).body.version).toBe('1.9');
  expect((await member.get('/things/1', at('1.8'))).status).toBe(404);
  expect((await member.get('/things', at('1.11'))).status).toBe(406);
  expect((await member.get('/things', at('one'))).status).toBe(400);
});

test('a field exists only in its versions', async () => {
  const body = { name: 'a', colour: 'red' };
  expect((await member.post('/things', body, at('1.1'))).body.error.message).toContain(
    "'colour' was unexpected",
  );
  expect((await member.post('/things', body, at('1.2'))).status).toBe(201);
});

test.each([
  [{}, "'name' is a required property"],
  [{ name: 5 }, "name. 5 is not of type 'string'"],
  [{ name: 'a', size: '2' }, "size. '2' is not of type 'integer'"],
  [{ name: 'a', size: 0 }, 'size. 0 is less than the minimum of 1'],
  [{ name: 'a', password: 'hunter2' }, 'password. The value is too short'],
  [{ name: 'a\0' }, 'name. It contains a NUL character'],
  [{ name: '\ud800' }, 'name. It is not valid Unicode'],
  [{ name: 'a', volumes: [1] }, 'Berth does not support volumes'],
  [[], "body. [] is not of type 'object'"],
])('%j is refused with the field named', async (body, message) => {
  const reply = await member.post('/things', body);
  expect(reply.status).toBe(400);
  expect(reply.body.error.message).toContain(message);
});

test('bodies that are not JSON, or are too large, are refused', async () => {
  const json = { 'content-type': 'application/json' };
  expect((await member.post('/things', Buffer.from('{"name'), json)).status).toBe(400);
  expect((await member.post('/things', Buffer.from('{"name":"a"}'))).status).toBe(415);
  expect((await member.post('/things', { name: 'a'.repeat(2 ** 21) })).status).toBe(413);
  expect((await member.post('/things', Buffer.from('['.repeat(5000) + ']'.repeat(5000)), json)).status).toBe(
    400,
  );
  expect((await member.delete('/things/1', json)).status).toBe(204);
});

test('unknown parameters, actions, methods and paths are refused, with a request id', async () => {
  const replies = [
    await member.get('/things?colour=red'),
    await member.get('/things?limit=-1'),
    await member.get('/things?marker=%ff'),
    await member.post('/things/1/action', { prod: null }),
    await member.delete('/things/%zz'),
    await member.delete('/things/%00'),
    await member.put('/things', {}),
    await member.get('/nowhere'),
  ];
  expect(replies.map((reply) => reply.status)).toEqual([400, 400, 400, 400, 400, 400, 405, 404]);
  for (const reply of replies)
    expect(reply.body.error.request_id).toBe(reply.headers.get('x-openstack-request-id'));
});
