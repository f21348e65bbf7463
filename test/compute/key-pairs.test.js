import { createPrivateKey, createPublicKey, X509Certificate } from 'node:crypto';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { baremetalMigrations } from '../../src/baremetal/index.ts';
import { computeApi } from '../../src/compute/api.ts';
import { findPublicKey, keyPairRoutes } from '../../src/compute/key-pairs/index.ts';
import { quotaRoutes } from '../../src/compute/quotas/index.ts';
import { computeMigrations } from '../../src/compute/schema.ts';
import { fleetMigrations } from '../../src/fleet/index.ts';
import { placementMigrations } from '../../src/placement/index.ts';
import { startModule } from '../support/module.js';

/** The fingerprints are those of `ssh-keygen -l -E md5` and `openssl x509 -fingerprint -sha1`. */
const SSH_KEYS = [
  [
    'rsa 1024',
    'ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAAAgQDjPfx0cmNjNpazvcNtAyo+HhP/8hD3WZHSalyqPmnpj2MQZJ4u/Z5XoFjW+xbWwbFeKCazuNOOYj5anPc0i/qETE9Y3eFCB2cKboOsu5gP8RXK7sY9h8uUpVbt236bQLw3xaI7r/MYx0uVJMH9oHz2jAecTHJZRxGnr5xcdHlMMw== test',
    'd1:51:13:54:0f:f1:f0:c8:98:12:14:1d:7e:22:60:91',
  ],
  [
    'ecdsa 256',
    'ecdsa-sha2-nistp256 AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBMXI1rTxDxahNK08yCxGTT+ghl4m/TQOa1nTwXVvwqPU+r3VPqctTFC6jFrX55fUtKuviESSEPyUIf4xKvXX+e0= test',
    'a7:00:95:18:ed:28:ff:22:f9:2e:b5:ab:25:b7:c9:52',
  ],
  [
    'ecdsa 384',
    'ecdsa-sha2-nistp384 AAAAE2VjZHNhLXNoYTItbmlzdHAzODQAAAAIbmlzdHAzODQAAABhBAKDEFQhotpC3nhbQFv5y2fmuJEriTQDgkoQZzOoPpvxUPxoQlorl+esgfFJoBMKfhjEz+GSsEMSAxdhXRbhN/NS0Uf3b0Qw4UwYyIM7T+mcA3XyRL2En2VYzfCMH7tB0Q== test',
    '2a:ce:4e:48:1c:fe:d0:93:ee:dc:f7:99:3e:2d:5a:9e',
  ],
  [
    'ecdsa 521',
    'ecdsa-sha2-nistp521 AAAAE2VjZHNhLXNoYTItbmlzdHA1MjEAAAAIbmlzdHA1MjEAAACFBAH8apqDIds7WClWRA//zyU8IPYDBuA+QlGZ94QbXVO28Omx/Vq1o71nsnccag/4qUqtwX38XcmVqov2aB5uLOxtsAE2I0yh/3BZKyrpmPSASY8ru8r13FSr2tCXybuJ+dSxtrMV6Y2bq5dyvxMqDddjspovXojcpKLN7YKT+1JwSwJMNg== test',
    '85:b4:1e:6b:c4:71:d1:d9:a5:4e:ff:c3:4a:dd:e9:ad',
  ],
  [
    'ed25519 256',
    'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOmvxj0Hi8gpm+Su2m0AY23zwPzuuCM3xC76N703bWIl test',
    '2a:44:4d:2e:7f:ea:75:cb:c1:59:a9:0b:0e:e1:5c:7d',
  ],
];
const CERTIFICATE = `-----BEGIN CERTIFICATE-----
MIIBMjCB5aADAgECAhRyfvFkDdHSnxh9R9UVVAZUKLjiQTAFBgMrZXAwDzENMAsG
A1UEAwwEdGVzdDAeFw0yNjEyMjUxNDEwMDJaFw0yNjEyMjYxNDEwMDJaMA8xDTAL
BgNVBAMMBHRlc3QwKjAFBgMrZXADIQA5iDkQSWJTH1o7Eo4pwNU5XkjDc2vm4RSg
qpG7B5HuAKNTMFEwHQYDVR0OBBYEFLrgLT3BtJjiqmAyXFjY1ngPLGwtMB8GA1Ud
IwQYMBaAFLrgLT3BtJjiqmAyXFjY1ngPLGwtMA8GA1UdEwEB/wQFMAMBAf8wBQYD
K2VwA0EAGnV5iS/L1b1ExukmKYRKEyn8+QfX57OkZg94a0EirE1DotSmj5iSYpmQ
Gt5DPrr0mrhSehZLy0IDJ8YT7C+PAA==
-----END CERTIFICATE-----
`;
const CERTIFICATE_FINGERPRINT = 'a6:27:64:40:37:50:92:d0:dc:f2:8c:a0:13:09:fe:92:e8:23:80:4b';
const [, KEY, FINGERPRINT] = SSH_KEYS.at(-1);

const migrations = [placementMigrations, fleetMigrations, baremetalMigrations, computeMigrations];
const at = (version) => ({ 'openstack-api-version': `compute ${version}` });

let cloud;
let admin;
let member;
beforeEach(async () => {
  cloud = await startModule(migrations, (platform) => ({
    api: computeApi([...keyPairRoutes(platform), ...quotaRoutes(platform, async () => true)]),
  }));
  admin = cloud.admin.with(at('2.74'), '/v2.1/os-keypairs');
  member = cloud.as('p').with(at('2.74'), '/v2.1/os-keypairs');
});
afterEach(() => cloud.stop());

function add(name, fields = {}, headers = {}) {
  return member.post('', { keypair: { name, public_key: KEY, ...fields } }, headers);
}

async function names(client, query = '', headers = {}) {
  return (await client.ok('GET', query, undefined, headers)).keypairs.map(({ keypair }) => keypair.name);
}

function keyLine(algorithm, ...fields) {
  const parts = [Buffer.from(algorithm), ...fields].flatMap((field) => {
    return [Buffer.of(0, 0, field.length >> 8, field.length & 0xff), field];
  });
  return `${algorithm} ${Buffer.concat(parts).toString('base64')}`;
}

test('a key is imported, shown, listed and deleted', async () => {
  const summary = { name: 'my key', public_key: `${KEY}\n`, fingerprint: FINGERPRINT, type: 'ssh' };
  const created = await add('my key', { public_key: `${KEY}\n` });
  expect([created.status, created.body]).toEqual([201, { keypair: { ...summary, user_id: 'p-user' } }]);
  expect(await member.ok('GET', '')).toEqual({ keypairs: [{ keypair: summary }] });
  expect((await member.ok('GET', '/my%20key')).keypair).toEqual({
    ...created.body.keypair,
    id: expect.any(Number),
    created_at: expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{6}$/),
    updated_at: null,
    deleted: false,
    deleted_at: null,
  });
  const forBoot = (userId) => cloud.db.read((reader) => findPublicKey(reader, userId, 'my key'));
  expect(await forBoot('p-user')).toEqual({ name: 'my key', type: 'ssh', data: `${KEY}\n` });
  expect(await forBoot('q-user')).toBeUndefined();

  expect((await member.delete('/my%20key')).status).toBe(204);
  expect((await member.delete('/my%20key')).status).toBe(404);
});

test('2.1 has no types, and other statuses', async () => {
  expect((await add('a', { type: 'ssh' }, at('2.1'))).status).toBe(400);
  const created = await add('a', {}, at('2.1'));
  expect(created.status).toBe(200);
  expect(created.body.keypair).not.toHaveProperty('type');
  expect((await member.delete('/a', at('2.1'))).status).toBe(202);
});

test("fingerprints are OpenSSH's and OpenSSL's", async () => {
  for (const [name, public_key, fingerprint] of SSH_KEYS) {
    expect((await add(name, { public_key })).body.keypair?.fingerprint, name).toBe(fingerprint);
  }
  const { body } = await add('certificate', { type: 'x509', public_key: CERTIFICATE });
  expect(body.keypair).toMatchObject({ type: 'x509', fingerprint: CERTIFICATE_FINGERPRINT });
});

test("a hardware token's key is accepted", async () => {
  const public_key = keyLine('sk-ssh-ed25519@openssh.com', Buffer.alloc(32, 1), Buffer.from('ssh:'));
  expect((await add('token', { public_key })).status).toBe(201);
});

test('unsound keys and names are refused', async () => {
  const privateHalf = '-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n';
  const keys = [
    '',
    'ssh-rsa',
    'ssh-rsa ////////',
    CERTIFICATE,
    `command="true" ${KEY}`,
    `${KEY}\n${privateHalf}`,
    KEY.replace('ssh-ed25519', 'ssh-rsa'),
    KEY.slice(0, 60),
    keyLine('ssh-ed25519', Buffer.alloc(31)),
    keyLine('ssh-rsa', Buffer.of(3), Buffer.alloc(64, 0x7f)),
    keyLine('ssh-rsa', Buffer.of(2), Buffer.alloc(256, 0x7f)),
    keyLine('ecdsa-sha2-nistp256', Buffer.from('nistp256'), Buffer.alloc(65, 4)),
    keyLine('ssh-dss', Buffer.of(1)),
  ];
  for (const public_key of keys) {
    expect((await add('a', { public_key })).body.badRequest?.message, public_key).toContain('public_key');
  }
  for (const public_key of [KEY, CERTIFICATE + privateHalf]) {
    expect((await add('a', { type: 'x509', public_key })).status).toBe(400);
  }
  for (const name of ['', ' a', 'a/b', 'a.b', 'é', 'x'.repeat(256)])
    expect((await add(name)).status, name).toBe(400);
  expect(await names(member)).toEqual([]);
});

test("another user's keys are for admins, from 2.10", async () => {
  await admin.ok('POST', '', { keypair: { name: 'gift', public_key: KEY, user_id: 'p-user' } });
  expect(await names(member)).toEqual(['gift']);
  expect(await names(admin)).toEqual([]);
  expect(await names(admin, '?user_id=p-user', at('2.10'))).toEqual(['gift']);
  expect(await names(admin, '?user_id=p-user', at('2.9'))).toEqual([]);
  expect((await add('a', { user_id: 'p-user' }, at('2.9'))).status).toBe(400);

  const colleague = member.with({ 'x-auth-token': 'colleague:p' });
  const replies = [
    await colleague.get('?user_id=p-user'),
    await colleague.get('/gift?user_id=p-user'),
    await colleague.delete('/gift?user_id=p-user'),
    await colleague.post('', { keypair: { name: 'a', public_key: KEY, user_id: 'p-user' } }),
    await colleague.get('/gift'),
    await colleague.get('?marker=gift'),
  ];
  expect(replies.map((reply) => reply.status)).toEqual([403, 403, 403, 403, 404, 400]);
  expect((await admin.delete('/gift?user_id=p-user')).status).toBe(204);
});

test('lists are paged by name, from 2.35', async () => {
  for (const name of ['c', 'a', 'b']) await add(name);
  const first = await member.ok('GET', '?limit=2', undefined, at('2.35'));
  expect(first.keypairs_links).toEqual([{ rel: 'next', href: `${member.baseUrl}?limit=2&marker=b` }]);
  expect(await names(member, '?limit=2&marker=b')).toEqual(['c']);
  expect(await names(member, '?limit=x&marker=b', at('2.34'))).toEqual(['a', 'b', 'c']);
  expect((await member.get('?limit=x')).status).toBe(400);
});

test('racing imports keep to one name and to the quota', async () => {
  const race = async (names) =>
    (await Promise.all(names.map((name) => add(name)))).map(({ status }) => status).sort();
  await cloud.admin.ok('PUT', '/v2.1/os-quota-sets/p', { quota_set: { key_pairs: 3 } });
  expect(await race([...'aaaa'])).toEqual([201, 409, 409, 409]);
  expect(await race([...'bcdefg'])).toEqual([201, 201, 403, 403, 403, 403]);
});

test('a generated private key matches its public key, and is shown once', async () => {
  const { keypair } = await member.ok('POST', '', { keypair: { name: 'fresh' } });
  expect(keypair.private_key).toMatch(/^-----BEGIN RSA PRIVATE KEY-----/);
  const { e, n } = createPublicKey(createPrivateKey(keypair.private_key)).export({ format: 'jwk' });
  const modulus = Buffer.concat([Buffer.of(0), Buffer.from(n, 'base64url')]);
  expect(keypair.public_key).toBe(
    `${keyLine('ssh-rsa', Buffer.from(e, 'base64url'), modulus)} Generated-by-Berth`,
  );

  const rows = await cloud.db.read(({ kysely }) => kysely.selectFrom('key_pairs').selectAll().execute());
  expect(JSON.stringify([rows, await member.ok('GET', '/fresh')])).not.toMatch(/private/i);
});

test('a generated certificate is self-signed, for its user as a client', async () => {
  const { keypair } = await member.ok('POST', '', { keypair: { name: 'a', type: 'x509' } });
  const certificate = new X509Certificate(keypair.public_key);
  expect(certificate.verify(certificate.publicKey)).toBe(true);
  expect(certificate.checkPrivateKey(createPrivateKey(keypair.private_key))).toBe(true);
  expect(certificate.subject).toBe('CN=p-user');
  expect(certificate.subjectAltName).toContain('p-user@localhost');
  expect(certificate.keyUsage).toEqual(['1.3.6.1.5.5.7.3.2']);
  expect(Date.parse(certificate.validTo) - Date.parse(certificate.validFrom)).toBe(3650 * 86_400_000);
});
