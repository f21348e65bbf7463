import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import path from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { ADMIN_PASSWORD } from '../support/cloud.js';
import { serve } from '../support/command.js';
import { callBerth } from '../support/in-process.js';
import { storageForTest } from '../support/storage.js';
import { loopbackCertificate } from './certificate.js';
import { importAfresh, listen, relayTo, startSource } from './source.js';

const EQUAL = { status: 0, stdout: expect.stringContaining('are equal: 3 providers') };
const refusal = (text) => ({ status: 1, stderr: expect.stringContaining(text) });

/** Imports in a directory that is also the home, and holds only these files. */
async function importAmong(files, env = {}) {
  const { dataDir: cwd } = await storageForTest();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(cwd, name)), { recursive: true });
    writeFileSync(path.join(cwd, name), text);
  }
  const args = ['import', 'placement', '--from-cloud', 'old'];
  const result = await callBerth(args, { HOME: cwd, XDG_CONFIG_HOME: '', ...env }, cwd);
  return { ...result, madeDataDir: readdirSync(cwd).includes('.berth') };
}

test('clouds.yaml is found in the home, with anchors, and secure.yaml is laid over it', async () => {
  const { origin } = await startSource();
  const clouds = `
usual: &usual
  auth_url: ${origin}/identity
  domain-id: default
clouds:
  old:
    auth:
      <<: *usual
      username: admin
      password: overridden
      tenant_name: admin
    region_name: null
    regions: [{name: RegionOne, values: {interface: internal}}, RegionTwo]
    interface: nonsense
`;
  const secure = JSON.stringify({ clouds: { old: { auth: { password: ADMIN_PASSWORD } } } });
  expect(await importAmong({ '.config/openstack/clouds.yml': clouds, 'secure.json': secure })).toMatchObject(
    EQUAL,
  );
});

test('an application credential, a token and a fixed token each log in', async () => {
  const { admin, entry, origin } = await startSource();
  const { auth_url } = entry.auth;
  const token = admin.root.headers['x-auth-token'];
  const { application_credential: made } = await admin.identity.ok(
    'POST',
    `/users/${admin.userId}/application_credentials`,
    { application_credential: { name: 'import', secret: '0123' } },
  );
  const credential = { auth_url, application_credential_id: made.id, application_credential_secret: '0123' };
  for (const cloud of [
    { auth_type: 'v3applicationcredential', auth: credential },
    { auth_type: 'token', auth: { auth_url, token, project_id: admin.projectId } },
    { auth_type: 'admin_token', auth: { endpoint: `${origin}/placement/`, token } },
  ]) {
    expect(await importAfresh(cloud)).toMatchObject(EQUAL);
  }
});

test('a Placement without Keystone needs only its address', async () => {
  const { origin } = await serve(await storageForTest(), ['--services', 'placement', '--auth', 'noauth']);
  expect(
    await importAfresh({ auth_type: 'none', placement_endpoint_override: `${origin}/placement` }),
  ).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('are equal: 0 providers'),
  });
});

test('a wrong password, region or role is named', async () => {
  const { admin, entry } = await startSource();
  await admin.addTenant('guest');
  const withAuth = (fields) => ({ ...entry, auth: { ...entry.auth, ...fields } });
  const wrong = await importAfresh(withAuth({ password: 'hunter2' }));
  expect(wrong).toMatchObject(refusal('/v3/auth/tokens failed: 401'));
  expect(wrong.stderr).not.toContain('hunter2');
  expect(await importAfresh({ ...entry, region_name: 'Moon' })).toMatchObject(
    refusal('no public placement endpoint in the region Moon'),
  );
  const guest = withAuth({ username: 'guest', password: 'guest', project_name: 'guest' });
  expect(await importAfresh(guest)).toMatchObject(refusal('failed: 403'));
});

test('a certificate is checked against cacert, unless verify is off', async () => {
  const source = await startSource();
  const [certificate, cacert] = [loopbackCertificate(), path.join(source.dataDir, 'ca.pem')];
  writeFileSync(cacert, certificate.cert);
  const port = await listen(createServer(certificate, relayTo(source)));
  const entry = { ...source.entry, placement_endpoint_override: `https://127.0.0.1:${port}` };
  expect(await importAfresh(entry)).toMatchObject(refusal('self-signed certificate'));
  expect(await importAfresh({ ...entry, cacert })).toMatchObject(EQUAL);
  expect(await importAfresh({ ...entry, verify: false })).toMatchObject(EQUAL);
});

const cloudWith = (old) => stringify({ clouds: { old } });
const user = { user_id: 'ada', password: 'hunter2' };

test.each([
  ['at line 3', 'clouds:\n  old:\n    password: hunter2: x\n'],
  ['at line 3', 'clouds:\n  old:\n    password: |hunter2\n'],
  ['put quotes around', 'clouds:\n  old:\n    password: *hunter2\n'],
  ['it must have `clouds:`', '- old\n'],
  ['it is not UTF-8 text', Buffer.from('clouds: {}', 'utf16le')],
  ['secure.yaml, only new', 'clouds:\n  new: {}\n'],
  ['must be lines of `key: value`', cloudWith({ auth: 'hunter2' })],
  ['does not support the auth_type v3oidcpassword', cloudWith({ auth_type: 'v3oidcpassword' })],
  ["does not support a vendor's profile", cloudWith({ profile: 'vendor' })],
  ['it has no auth_url', cloudWith({ auth: user })],
  ['bad auth_url', cloudWith({ auth: { ...user, auth_url: 'keystone:5000' } })],
  ['it has no password', cloudWith({ auth: { user_id: 'ada' } })],
  ['it has no user_domain_name', cloudWith({ auth: { username: 'ada' } })],
  ['password must be plain text', cloudWith({ auth: { ...user, password: ['hunter2'] } })],
  ['it has no endpoint', cloudWith({ auth_type: 'none' })],
])('a bad clouds.yaml (%s) ends with one line and makes nothing', async (message, text) => {
  const result = await importAmong(
    { 'clouds.yaml': text, 'secure.yaml': '' },
    { OS_CLIENT_CONFIG_FILE: 'clouds.yaml' },
  );
  expect(result).toMatchObject({ ...refusal(message), madeDataDir: false });
  expect(result.stderr).toMatch(/^berth: [^\n]+\n$/);
  expect(result.stderr).not.toContain('hunter2');
});

test('a missing OS_CLIENT_CONFIG_FILE is not passed over for another file', async () => {
  const result = await importAmong(
    { 'clouds.yaml': cloudWith({}) },
    { OS_CLIENT_CONFIG_FILE: 'missing.yaml' },
  );
  expect(result).toMatchObject(refusal('Cannot read missing.yaml'));
});
