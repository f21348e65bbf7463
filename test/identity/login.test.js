import { describe, expect, test } from 'vitest';
import { ADMIN, ADMIN_PASSWORD, names, sharedIdentity } from './cloud.js';

const cloud = sharedIdentity();

test('discovery needs no token and points at v3', async () => {
  const root = await cloud.anonymous.get('/');
  expect(root.status).toBe(300);
  const { version } = await cloud.v3.ok('GET', '');
  expect(root.body.versions.values).toEqual([version]);
  expect(version.links).toEqual([{ rel: 'self', href: `${cloud.origin}/identity/v3/` }]);
});

describe('a password login', () => {
  test('gives the roles, implied ones included, and a catalog at the address that was used', async () => {
    const { status, body, token } = cloud.adminLogin;
    expect(status).toBe(201);
    expect(names(body.token.roles)).toEqual(['admin', 'member', 'reader']);
    expect(body.token.project).toMatchObject({ name: 'admin', domain: { id: 'default', name: 'Default' } });
    const { endpoints } = body.token.catalog.find((service) => service.type === 'compute');
    expect(endpoints.map((endpoint) => endpoint.interface).sort()).toEqual(['admin', 'internal', 'public']);
    expect(endpoints[0]).toMatchObject({ url: `${cloud.origin}/compute/v2.1`, region: 'RegionOne' });

    expect((await cloud.admin.get('/auth/tokens', { 'x-subject-token': token })).body).toEqual(body);
    expect((await cloud.admin.ok('GET', '/auth/catalog')).catalog).toEqual(body.token.catalog);
    expect(await cloud.module.authenticate({ 'x-auth-token': token })).toMatchObject({
      userId: body.token.user.id,
      scope: 'project',
      projectId: body.token.project.id,
      roles: new Set(['admin', 'member', 'reader']),
    });
  });

  test('is refused alike for a wrong password, an unknown user and a scope without a role', async () => {
    const replies = await Promise.all([
      cloud.withPassword(ADMIN, 'wrong'),
      cloud.withPassword({ ...ADMIN, name: 'nobody' }, ADMIN_PASSWORD),
      cloud.withPassword(ADMIN, ADMIN_PASSWORD, { project: { id: 'missing' } }),
      cloud.withPassword(ADMIN, ADMIN_PASSWORD, { domain: { id: 'default' } }),
    ]);
    for (const { body } of replies) expect(body).toEqual(replies[0].body);
    expect(replies[0].body.error).toMatchObject({ code: 401, title: 'Unauthorized' });
  });

  test.each([
    ['user', { user: { name: 'admin', password: 'x' } }, undefined],
    ['password', { user: ADMIN }, undefined],
    ['scope', { user: { ...ADMIN, password: 'x' } }, { project: ADMIN, domain: { id: 'default' } }],
    ['trusts', { user: { ...ADMIN, password: 'x' } }, { 'OS-TRUST:trust': { id: 'x' } }],
  ])('names %s when that is at fault', async (field, section, scope) => {
    const { status, body } = await cloud.logIn('password', section, scope);
    expect(status).toBe(400);
    expect(body.error.message).toContain(field);
  });
});

describe('a token made from a token', () => {
  test('keeps the expiry and the audit chain', async () => {
    const first = cloud.adminLogin.body.token;
    const unscoped = await cloud.rescope(cloud.adminLogin, 'unscoped');
    expect(unscoped.body.token).not.toHaveProperty('catalog');
    expect((await unscoped.client.get('/auth/catalog')).status).toBe(403);

    const system = await cloud.rescope(unscoped, { system: { all: true } });
    expect(system.body.token).toMatchObject({
      methods: ['token', 'password'],
      system: { all: true },
      expires_at: first.expires_at,
      audit_ids: [expect.any(String), first.audit_ids[0]],
    });
    expect((await cloud.rescope(system, { project: ADMIN })).status).toBe(403);
  });

  test('ends with its parent, and leaves its parent alone', async () => {
    const parent = await cloud.rescope(cloud.adminLogin);
    const child = await cloud.rescope(parent);
    const grandchild = await cloud.rescope(child);
    expect(await cloud.statusOf(grandchild)).toBe(200);
    await parent.client.ok('DELETE', '/auth/tokens', undefined, { 'x-subject-token': child.token });
    expect(await Promise.all([parent, child, grandchild].map(cloud.statusOf))).toEqual([200, 401, 401]);
    expect((await cloud.rescope(child)).status).toBe(404);
  });

  test('cannot make a chain too long to revoke', async () => {
    const first = await cloud.rescope(cloud.adminLogin);
    let last = first;
    for (let depth = 1; depth < 100; depth++) last = await cloud.rescope(last);
    expect((await cloud.rescope(last)).status).toBe(403);
    await cloud.admin.ok('DELETE', '/auth/tokens', undefined, { 'x-subject-token': first.token });
    expect(await cloud.statusOf(last)).toBe(401);
  });
});
