import { randomUUID } from 'node:crypto';
import { Writable } from 'node:stream';
import { pino } from 'pino';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { DAY_MS } from '../../src/platform/index.ts';
import { query, startPlace } from '../stored-data/support.js';
import { Client } from '../support/client.js';
import { eventually, openCloud } from '../support/cloud.js';

let cloud;
let logged = '';

beforeAll(async () => {
  const sink = new Writable({
    write(chunk, _encoding, done) {
      logged += chunk;
      done();
    },
  });
  cloud = await openCloud({ hosts: 0, log: pino({ level: 'trace' }, sink) });
});
afterAll(() => cloud.stop());

const visit = (step, body, { origin } = cloud) =>
  new Client(origin).post(`/berth/v1/password-links/${step}`, body);
const statusOf = async (token, at) => (await visit('check', { token }, at)).status;
const askForLink = ({ berth }, fields) => berth.post('/password-links', { password_link: fields });

async function makeUser(fields = {}, admin = cloud.admin) {
  return (await admin.identity.ok('POST', '/users', { user: { name: randomUUID(), ...fields } })).user;
}

async function tokenFor(userId, admin = cloud.admin, fields = {}) {
  const { body } = await askForLink(admin, { user_id: userId, ...fields });
  return body.password_link.url.split('token=')[1];
}

async function loginStatus({ id }, password) {
  const identity = { methods: ['password'], password: { user: { id, password } } };
  return (await new Client(cloud.origin).post('/identity/v3/auth/tokens', { auth: { identity } })).status;
}

test('a link sets the password once, and is recorded without its secrets', async () => {
  const user = await makeUser();
  const { status, body } = await askForLink(cloud.admin, { user_id: user.id });
  const { url, expires_at: expiresAt } = body.password_link;
  const token = url.slice(-64);
  expect([status, body]).toEqual([
    201,
    {
      password_link: {
        user_id: user.id,
        url: `${cloud.origin}/#/set-password?token=${token}`,
        expires_at: expiresAt,
      },
    },
  ]);
  expect((Date.parse(expiresAt) - cloud.clock.now()) / DAY_MS).toBeCloseTo(7);

  const named = { status: 200, body: { user: { name: user.name, domain_name: 'Default' } } };
  expect(await visit('check', { token })).toMatchObject(named);
  for (const password of ['', 'x'.repeat(4097), 5, undefined]) {
    expect((await visit('redeem', { token, password })).status).toBe(400);
  }
  expect(await visit('redeem', { token, password: 'my own words' })).toMatchObject(named);
  const again = await visit('redeem', { token, password: 'other words' });
  expect([again.status, again.body.error.message]).toEqual([404, expect.stringContaining('has been used')]);
  expect([await loginStatus(user, 'my own words'), await loginStatus(user, 'other words')]).toEqual([
    201, 401,
  ]);

  const { changes } = await cloud.admin.berth.ok('GET', `/changes?about=${user.id}`);
  expect(changes.map(({ path }) => path)).toEqual([
    '/berth/v1/password-links/redeem',
    '/berth/v1/password-links',
    '/identity/v3/users',
  ]);
  expect(logged + JSON.stringify(changes)).not.toMatch(new RegExp(`${token}|my own words`));
});

test('of those who use a link at once, one sets the password', async () => {
  const user = await makeUser();
  const token = await tokenFor(user.id);
  const passwords = ['one', 'two', 'three', 'four'];
  const replies = await Promise.all(passwords.map((password) => visit('redeem', { token, password })));
  const statuses = replies.map(({ status }) => status);
  expect(statuses.toSorted()).toEqual([200, 404, 404, 404]);
  expect(await loginStatus(user, passwords[statuses.indexOf(200)])).toBe(201);
});

test('of links that are made at once, one works', async () => {
  const user = await makeUser();
  const tokens = await Promise.all([1, 2, 3].map(() => tokenFor(user.id)));
  expect((await Promise.all(tokens.map((token) => statusOf(token)))).sort()).toEqual([200, 404, 404]);
});

test("only an admin makes a link, and the user's tokens last until it is used", async () => {
  const member = await cloud.admin.addTenant('member');
  expect((await askForLink(member, { user_id: member.userId })).status).toBe(403);
  const token = await tokenFor(member.userId);
  expect((await member.identity.get('/auth/projects')).status).toBe(200);
  await visit('redeem', { token, password: 'new' });
  expect((await member.identity.get('/auth/projects')).status).toBe(401);
});

test('a link ends with a change of password, and with its user or domain, for good', async () => {
  const { identity } = cloud.admin;
  const { domain } = await identity.ok('POST', '/domains', { domain: { name: 'school' } });
  const patch = (kind, id, fields) => identity.ok('PATCH', `/${kind}s/${id}`, { [kind]: fields });
  const switchOffAndOn = async (kind, id, user) => {
    await patch(kind, id, { enabled: false });
    const { status, body } = await askForLink(cloud.admin, { user_id: user.id });
    expect([status, body.error.message]).toEqual([409, expect.stringMatching(`${kind} .* is disabled`)]);
    await patch(kind, id, { enabled: true });
  };
  const user = await makeUser({ password: 'old', domain_id: domain.id });
  const change = { user: { original_password: 'old', password: 'new' } };
  const bystander = await tokenFor((await makeUser()).id);

  for (const end of [
    () => identity.ok('POST', `/users/${user.id}/password`, change),
    () => patch('user', user.id, { password: 'old' }),
    () => switchOffAndOn('user', user.id, user),
    () => switchOffAndOn('domain', domain.id, user),
    () => identity.ok('DELETE', `/users/${user.id}`),
  ]) {
    const token = await tokenFor(user.id);
    await patch('user', user.id, { description: 'no reason to end it' });
    expect(await statusOf(token)).toBe(200);
    await end();
    expect(await statusOf(token), end.toString()).toBe(404);
  }
  expect(await statusOf(bystander)).toBe(200);
  expect((await askForLink(cloud.admin, { user_id: user.id })).status).toBe(404);
});

test('a link is stored as a hash, expires, and is then pruned', async () => {
  const { place, cloud: own, admin } = await startPlace();
  const brief = await tokenFor((await makeUser({}, admin)).id, admin, { expires_in: 60 });
  const lasting = await tokenFor((await makeUser({}, admin)).id, admin);
  expect((await askForLink(admin, { user_id: admin.userId, expires_in: 31 * 86_400 })).status).toBe(400);
  const stored = () => query(place, 'select * from password_links');
  expect(JSON.stringify(await stored())).not.toMatch(new RegExp(`${brief}|${lasting}`));

  own.clock.advance(60_000);
  const { status, body } = await visit('redeem', { token: brief, password: 'late' }, own);
  expect([status, body.error.message]).toEqual([410, expect.stringContaining('has expired')]);
  own.clock.advance(DAY_MS);
  await eventually(stored).toHaveLength(1);
  expect([await statusOf(brief, own), await statusOf(lasting, own)]).toEqual([404, 200]);
});
