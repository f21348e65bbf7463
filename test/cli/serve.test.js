import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { Client } from '../support/client.js';
import { ADMIN_PASSWORD, Tenant } from '../support/cloud.js';
import { runBerth, serve } from '../support/command.js';
import { storageForTest } from '../support/storage.js';

const loginIn = (dataDir) => parse(readFileSync(path.join(dataDir, 'clouds.yaml'), 'utf8')).clouds.berth.auth;

test('a first start makes only the admin, and private login files that keep any password as text', async () => {
  const storage = await storageForTest();
  const dataDir = path.join(storage.dataDir, 'new');
  const password = `it's "$(odd)": #1\\`;
  const { origin, kill } = await serve({ ...storage, dataDir }, [], { BERTH_ADMIN_PASSWORD: password });
  expect((await new Client(origin).get('/healthz')).status).toBe(200);
  const modes = ['.', 'clouds.yaml', 'openrc'].map((name) => statSync(path.join(dataDir, name)).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600, 0o600]);
  expect(loginIn(dataDir)).toMatchObject({ auth_url: `${origin}/identity/v3`, password });
  expect(
    execFileSync('sh', ['-c', '. ./openrc; printenv OS_PASSWORD'], { cwd: dataDir, encoding: 'utf8' }),
  ).toBe(`${password}\n`);

  const admin = await Tenant.logIn(origin, 'admin', password, 'admin');
  expect(await admin.usage()).toEqual({});
  expect((await admin.compute.ok('GET', '/flavors')).flavors).toEqual([]);
  expect(await kill('SIGTERM')).toMatchObject({ status: 0, stderr: '' });
});

test('the demo can boot a server, and on a new port its login file follows', async () => {
  const storage = await storageForTest();
  await (await serve(storage, ['--demo'], { BERTH_ADMIN_PASSWORD: '' })).kill('SIGTERM');
  const { origin } = await serve(storage, ['--demo']);
  const { auth_url: url, password } = loginIn(storage.dataDir);
  expect(url).toBe(`${origin}/identity/v3`);
  expect(password).not.toBe(ADMIN_PASSWORD);

  const admin = await Tenant.logIn(origin, 'admin', password, 'admin');
  const [{ flavors }, { images }] = [
    await admin.compute.ok('GET', '/flavors'),
    await admin.image.ok('GET', '/images'),
  ];
  expect([flavors.length, images.length]).toEqual([4, 1]);
  const server = await admin.boot({
    name: 'first',
    flavorRef: flavors.find(({ name }) => name === 'demo').id,
    imageRef: images[0].id,
    networks: 'auto',
  });
  expect(server.status).toBe('ACTIVE');
  expect((await runBerth(['join-token', 'rack-1', '--data-dir', storage.dataDir])).stdout).toMatch(
    /^[0-9a-f]{64}\n$/,
  );
});

test('a demo whose first start was cut short is finished by the next, with nothing twice', async () => {
  const storage = await storageForTest();
  const first = await serve(storage, ['--demo']);
  const admin = await Tenant.logIn(first.origin, 'admin', ADMIN_PASSWORD, 'admin');
  const { leases } = await admin.root.ok('GET', '/reservation/v1/leases?status=PENDING');
  await admin.root.ok('DELETE', `/reservation/v1/leases/${leases[0].id}`);
  await first.kill();
  rmSync(path.join(storage.dataDir, 'samples-added'));

  const { origin, output } = await serve(storage, ['--demo']);
  expect(output.stdout).not.toContain(ADMIN_PASSWORD);
  await Tenant.logIn(origin, 'demo', /demo \/ (\w+)/.exec(output.stdout)[1], 'demo');
  const again = await Tenant.logIn(origin, 'admin', ADMIN_PASSWORD, 'admin');
  expect((await again.root.ok('GET', '/reservation/v1/leases')).leases).toHaveLength(5);
  expect((await again.berth.ok('GET', '/maintenance-windows')).maintenance_windows).toHaveLength(1);
});

test("a first start keeps another database's login file", async () => {
  const storage = await storageForTest();
  writeFileSync(path.join(storage.dataDir, 'clouds.yaml'), 'the only copy');
  await serve(storage);
  const kept = readdirSync(storage.dataDir).filter((name) => name.startsWith('clouds.yaml.'));
  expect(kept.map((name) => readFileSync(path.join(storage.dataDir, name), 'utf8'))).toEqual([
    'the only copy',
  ]);
});

test('a flag beats a variable, which beats the config file', async () => {
  const storage = await storageForTest();
  const config = path.join(storage.dataDir, 'berth.yaml');
  writeFileSync(config, 'listen: nonsense\nauth: nonsense\nservices: [Placement]\ndemo: FALSE\n');
  const { origin } = await serve(storage, ['--config', config, '--auth', 'noauth'], {
    BERTH_AUTH: 'nonsense',
  });
  const client = new Client(origin, { 'x-auth-token': 'admin' });
  expect((await client.get('/placement/resource_providers')).status).toBe(200);
  expect((await client.get('/compute/v2.1/flavors')).status).toBe(404);
});

test('a port, or an SQLite database, that is in use ends a second start with one line', async () => {
  const [storage, other] = [await storageForTest(), await storageForTest()];
  const { host } = new URL((await serve(storage)).origin);
  const samePort = await runBerth(['serve', '--listen', host, '--data-dir', other.dataDir]);
  expect(samePort).toMatchObject({
    status: 1,
    stderr: `berth: Cannot listen on ${host}: the port is already in use\n`,
  });
  if (storage.database) return;
  await expect(serve(storage)).rejects.toThrow(/: berth: Cannot open .*another berth serve is using it\n$/);
});
