import { describe, expect, test } from 'vitest';
import { Directory } from '../../src/identity/directory.ts';
import { deleteTokensOfUser } from '../../src/identity/tokens/store.ts';
import { PASSWORD, sharedIdentity } from './cloud.js';

const cloud = sharedIdentity();

describe('a token ends at once, and for good,', () => {
  const setEnabled = (kind, { id }, enabled) =>
    cloud.admin.ok('PATCH', `/${kind}s/${id}`, { [kind]: { enabled } });

  test.each([
    ['user', (tenant) => ['user', tenant.user]],
    ['project', (tenant) => ['project', tenant.project]],
    ["user's domain", (tenant) => ['domain', { id: tenant.user.domain_id }]],
    ["project's domain", (tenant) => ['domain', { id: tenant.project.domain_id }]],
  ])('when its %s is disabled', async (_what, pick) => {
    const domains = { userDomain: await cloud.create('domain'), projectDomain: await cloud.create('domain') };
    const tenant = await cloud.tenant(domains);
    const logIn = () => cloud.withPassword({ id: tenant.user.id }, PASSWORD, { project: tenant.project });
    expect(await cloud.statusOf(tenant)).toBe(200);
    await setEnabled(...pick(tenant), false);
    expect(await cloud.statusOf(tenant)).toBe(401);
    expect((await logIn()).status).toBe(401);
    await setEnabled(...pick(tenant), true);
    expect(await cloud.statusOf(tenant)).toBe(401);
  });

  test.each(['user', 'project', 'role'])('when its %s is deleted', async (kind) => {
    const role = await cloud.create('role');
    const tenant = { ...(await cloud.tenant({ role })), role };
    expect(await cloud.statusOf(tenant)).toBe(200);
    await cloud.admin.ok('DELETE', `/${kind}s/${tenant[kind].id}`);
    expect(await cloud.statusOf(tenant)).toBe(401);
  });

  test('when its last role is taken away', async () => {
    const tenant = await cloud.tenant();
    expect(await cloud.statusOf(tenant)).toBe(200);
    await cloud.admin.ok('DELETE', tenant.grant);
    expect(await cloud.statusOf(tenant)).toBe(401);
    await cloud.admin.ok('PUT', tenant.grant);
    expect(await cloud.statusOf(tenant)).toBe(401);
  });

  test('when the user changes the password, which takes the old one', async () => {
    const tenant = await cloud.tenant();
    const change = (original_password) =>
      tenant.client.post(`/users/${tenant.user.id}/password`, {
        user: { original_password, password: 'new' },
      });
    expect((await change('wrong')).status).toBe(401);
    expect((await change(PASSWORD)).status).toBe(204);
    expect(await cloud.statusOf(tenant)).toBe(401);
    expect((await cloud.withPassword({ id: tenant.user.id }, PASSWORD)).status).toBe(401);
    expect((await cloud.withPassword({ id: tenant.user.id }, 'new')).status).toBe(201);
  });
});

test('a token loses the roles of a group that its user leaves', async () => {
  const tenant = await cloud.tenant({ role: await cloud.roleNamed('reader') });
  const group = await cloud.create('group');
  const membership = `/groups/${group.id}/users/${tenant.user.id}`;
  const member = await cloud.roleNamed('member');
  await cloud.admin.ok('PUT', `/projects/${tenant.project.id}/groups/${group.id}/roles/${member.id}`);
  await cloud.admin.ok('PUT', membership);
  expect(await cloud.rolesOf(tenant)).toEqual(['member', 'reader']);
  await cloud.admin.ok('DELETE', membership);
  expect(await cloud.rolesOf(tenant)).toEqual(['reader']);

  await cloud.admin.ok('PUT', membership);
  await cloud.admin.ok('DELETE', tenant.grant);
  expect(await cloud.rolesOf(tenant)).toEqual(['member', 'reader']);
  await cloud.admin.ok('DELETE', `/groups/${group.id}`);
  expect(await cloud.statusOf(tenant)).toBe(401);
});

test('no login that races a password reset outlives it', async () => {
  const tenant = await cloud.tenant();
  const reset = cloud.admin.ok('PATCH', `/users/${tenant.user.id}`, { user: { password: 'reset' } });
  const byPassword = Array.from({ length: 3 }, () => cloud.withPassword({ id: tenant.user.id }, PASSWORD));
  const byToken = async () => {
    const logins = [await cloud.rescope(tenant)];
    while (logins.at(-1).status === 201) logins.push(await cloud.rescope(tenant));
    return logins;
  };
  const logins = (await Promise.all([...byPassword, byToken(), byToken(), byToken()])).flat();
  await reset;
  for (const login of logins) {
    expect([201, 401, 404]).toContain(login.status);
    expect(await cloud.statusOf(login)).toBe(401);
  }
});

test('a read that a revocation overtakes is not cached', async () => {
  const tenant = await cloud.tenant();
  const overtakenDb = {
    write: (body) => cloud.db.write(body),
    async read(body) {
      const result = await cloud.db.read(body);
      await directory.change((tx) => deleteTokensOfUser(tx, tenant.user.id));
      return result;
    },
  };
  const directory = new Directory(overtakenDb, cloud.clock);
  expect(await directory.sessionFor(tenant.token)).toBeDefined();
  expect(await directory.sessionFor(tenant.token)).toBeUndefined();
});
