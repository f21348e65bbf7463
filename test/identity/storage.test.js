import { expect, onTestFinished, test } from 'vitest';
import { freshStorage } from '../support/storage.js';
import { ADMIN, ADMIN_PASSWORD, startIdentity } from './cloud.js';

const rowsOf = (cloud, table) =>
  cloud.db.read(({ kysely }) => kysely.selectFrom(table).selectAll().execute());

test('tokens and revocations survive a restart, which asks for no password', async () => {
  const storage = await freshStorage();
  const before = await startIdentity({ storage });
  const revoked = await before.rescope(before.adminLogin);
  await before.admin.ok('DELETE', '/auth/tokens', undefined, { 'x-subject-token': revoked.token });
  await before.stop();

  const after = await startIdentity({ storage, adminPassword: () => expect.unreachable() });
  onTestFinished(() => after.stop().then(storage.remove));
  const validate = async ({ token }) =>
    (await after.admin.get('/auth/tokens', { 'x-subject-token': token })).status;
  expect([await validate(before.adminLogin), await validate(revoked)]).toEqual([200, 404]);
});

test('nothing secret is stored in clear, and expired tokens are cleared away', async () => {
  const cloud = await startIdentity();
  onTestFinished(() => cloud.stop());
  const path = `/users/${cloud.adminLogin.body.token.user.id}/application_credentials`;
  const made = await cloud.admin.ok('POST', path, { application_credential: { name: 'ci' } });
  const tables = ['users', 'auth_tokens', 'application_credentials'];
  const stored = JSON.stringify(await Promise.all(tables.map((table) => rowsOf(cloud, table))));
  for (const secret of [ADMIN_PASSWORD, cloud.adminLogin.token, made.application_credential.secret]) {
    expect(stored).not.toContain(secret);
  }

  expect(await cloud.statusOf(cloud.adminLogin)).toBe(200);
  cloud.clock.advance(3_600_000);
  expect(await cloud.statusOf(cloud.adminLogin)).toBe(401);
  await cloud.withPassword(ADMIN, ADMIN_PASSWORD);
  expect(await rowsOf(cloud, 'auth_tokens')).toHaveLength(1);
});
