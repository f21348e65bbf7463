import { beforeAll, expect, test } from 'vitest';
import { names, sharedIdentity } from './cloud.js';

const cloud = sharedIdentity();
let owner;
beforeAll(async () => {
  owner = await cloud.tenant();
});

const pathOf = ({ user }) => `/users/${user.id}/application_credentials`;
const post = (tenant, fields, client = tenant.client) =>
  client.post(pathOf(tenant), { application_credential: fields });

/** Makes a credential and logs in with it. */
async function delegate(tenant, fields) {
  const credential = (await post(tenant, fields)).body.application_credential;
  const logInAgain = () =>
    cloud.logIn('application_credential', { id: credential.id, secret: credential.secret });
  return { ...(await logInAgain()), credential, logInAgain, path: `${pathOf(tenant)}/${credential.id}` };
}

test('the secret is shown once, and works until the credential is deleted', async () => {
  const app = await delegate(owner, { name: 'ci', secret: 'chosen secret' });
  const { secret, ...shown } = app.credential;
  expect(secret).toBe('chosen secret');
  expect((await owner.client.ok('GET', app.path)).application_credential).toEqual(shown);
  expect((await owner.client.ok('GET', `${pathOf(owner)}?name=ci`)).application_credentials).toEqual([shown]);
  expect(app.body.token).toMatchObject({
    methods: ['application_credential'],
    project: { id: owner.project.id },
    application_credential: { id: shown.id, name: 'ci', restricted: true },
  });
  const byName = { name: 'ci', user: { name: owner.user.name, domain: { id: 'default' } } };
  expect((await cloud.logIn('application_credential', { ...byName, secret })).status).toBe(201);
  expect((await cloud.logIn('application_credential', { ...byName, secret: 'wrong' })).status).toBe(401);

  const derived = await cloud.rescope(app);
  expect(await cloud.statusOf(derived)).toBe(200);
  await owner.client.ok('DELETE', app.path);
  expect(await Promise.all([app, derived].map(cloud.statusOf))).toEqual([401, 401]);
  expect((await app.logInAgain()).status).toBe(401);
});

test('a restricted credential keeps its roles and limits in every token made from it', async () => {
  const app = await delegate(owner, { name: 'watcher', roles: [{ name: 'reader' }] });
  for (const login of [app, await cloud.rescope(app)]) {
    expect(await cloud.rolesOf(login)).toEqual(['reader']);
    expect((await post(owner, { name: 'more' }, login.client)).status).toBe(403);
    expect((await login.client.delete(app.path)).status).toBe(403);
    expect((await cloud.rescope(login, 'unscoped')).status).toBe(403);
    expect((await cloud.rescope(login, { project: owner.project })).status).toBe(403);
  }
});

test('an unrestricted credential passes on no more than it has', async () => {
  const app = await delegate(owner, { name: 'maker', roles: [{ name: 'reader' }], unrestricted: true });
  expect((await post(owner, { name: 'wider', roles: [{ name: 'member' }] }, app.client)).status).toBe(400);
  const { body } = await post(owner, { name: 'same' }, app.client);
  expect(names(body.application_credential.roles)).toEqual(['reader']);
});

test('a credential follows its user down, but not up', async () => {
  const tenant = await cloud.tenant();
  const app = await delegate(tenant, { name: 'app', roles: [{ name: 'member' }] });
  const grantOf = async (name) =>
    `/projects/${tenant.project.id}/users/${tenant.user.id}/roles/${(await cloud.roleNamed(name)).id}`;
  await cloud.admin.ok('PUT', await grantOf('service'));
  await cloud.admin.ok('PUT', await grantOf('reader'));
  expect(await cloud.rolesOf(app)).toEqual(['member', 'reader']);
  await cloud.admin.ok('DELETE', tenant.grant);
  expect(await cloud.rolesOf(app)).toEqual(['reader']);
  await cloud.admin.ok('DELETE', await grantOf('reader'));
  expect(await cloud.statusOf(app)).toBe(401);
  await cloud.admin.ok('DELETE', await grantOf('service'));
  expect((await cloud.admin.get(app.path)).status).toBe(404);
});

test.each([
  ['roles', { roles: [{ name: 'admin' }] }],
  ['expires_at', { expires_at: '2001-01-01T00:00:00' }],
  ['expires_at', { expires_at: 'soon' }],
  ['access rules', { access_rules: [{ method: 'GET', path: '/', service: 'compute' }] }],
])('a bad %s is refused', async (field, fields) => {
  const { status, body } = await post(owner, { name: 'bad', ...fields });
  expect([status, body.error.message]).toEqual([400, expect.stringContaining(field)]);
});

test("one user cannot reach another's credential, and not even an admin makes one for another", async () => {
  const { id } = (await post(owner, { name: 'private' })).body.application_credential;
  const other = await cloud.tenant();
  expect((await other.client.get(`${pathOf(owner)}/${id}`)).status).toBe(403);
  expect((await other.client.get(`${pathOf(other)}/${id}`)).status).toBe(404);
  expect((await other.client.delete(`${pathOf(other)}/${id}`)).status).toBe(404);
  expect((await post(owner, { name: 'planted' }, cloud.admin)).status).toBe(403);
  expect((await post(owner, { name: 'private' })).status).toBe(409);
});

test('tokens expire with their credential', async () => {
  const app = await delegate(owner, { name: 'brief', expires_at: new Date(cloud.clock.now() + 600_000) });
  expect(app.body.token.expires_at).toBe(`${app.credential.expires_at}Z`);
  expect(await cloud.statusOf(app)).toBe(200);
  cloud.clock.advance(600_000);
  expect(await cloud.statusOf(app)).toBe(401);
  expect((await app.logInAgain()).status).toBe(401);
});

test('a role that is taken away and granted again does not return to a credential', async () => {
  const tenant = await cloud.tenant();
  const grant = `/projects/${tenant.project.id}/users/${tenant.user.id}/roles/${(await cloud.roleNamed('service')).id}`;
  await cloud.admin.ok('PUT', grant);
  const narrow = await delegate(tenant, { name: 'narrow', roles: [{ name: 'service' }] });
  const wide = await delegate(tenant, { name: 'wide' });

  await cloud.admin.ok('DELETE', grant);
  await cloud.admin.ok('PUT', grant);
  expect([await cloud.statusOf(narrow), (await narrow.logInAgain()).status]).toEqual([401, 401]);
  expect(await cloud.rolesOf(wide)).toEqual(['member', 'reader']);
});
