import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { readSnapshot } from '../../src/platform/index.ts';
import { Rack } from '../baremetal/support.js';
import { ADMIN_PASSWORD, Tenant } from '../support/cloud.js';
import { startPostgres } from '../support/postgres-server.js';
import { smallDisk } from './lab/small-disk.js';

/** A step that has failed for long is tried every 30 s. */
const recovers = (read) => expect.poll(read, { timeout: 90_000, interval: 100 });
const MEGABYTE = 2 ** 20;

/** With `megabytes`, the database's tables are on a disk of that size. */
async function startDatabase(megabytes) {
  const { dir: host, remove } = await startPostgres();
  onTestFinished(remove);
  const disk = megabytes && (await smallDisk(megabytes, statSync(host)));
  const client = new pg.Client({ host, user: 'berth', database: 'postgres' });
  await client.connect();
  if (disk) await client.query(`create tablespace small location ${pg.escapeLiteral(disk.fromOutside)}`);
  await client.query(`create database berth ${disk ? 'tablespace small' : ''}`);
  await client.end();
  return { disk, database: `postgres://berth@localhost/berth?host=${host}` };
}

/** `berth serve`, with its data directory and its log on the disk. */
async function startOn(disk, database = '') {
  const env = {
    BERTH_DATA_DIR: path.join(disk.dir, 'data'),
    BERTH_DATABASE: database,
    BERTH_LISTEN: '127.0.0.1:0',
    BERTH_SIMULATE: 'hosts=1,nodes=1',
    BERTH_ADMIN_PASSWORD: ADMIN_PASSWORD,
  };
  const server = disk.berth(['serve'], { env, logFile: path.join(disk.dir, 'log') });
  const [, origin] = await server.printed(/serving on (\S+)\n/);
  const admin = await Tenant.logIn(origin, 'admin', ADMIN_PASSWORD, 'admin');
  return { admin, kill: server.kill, run: (...args) => disk.berth(args, { env }).ended };
}

async function emptyImage({ image }) {
  return (await image.ok('POST', '/images', { disk_format: 'raw', container_format: 'bare' })).id;
}

async function expectInOrder({ run }) {
  expect(await run('audit')).toMatchObject({ status: 0, stdout: '' });
}

/** A database has some room inside its files, so the first few may succeed. */
async function untilRefused(request) {
  const accepted = [];
  while (accepted.length < 2000) {
    const reply = await request();
    if (reply.status >= 300) return { accepted, refusal: reply };
    accepted.push(reply.body);
  }
  throw new Error('Nothing was refused.');
}

/** Fills the database's disk while a boot is under way and a guest shuts down, and then makes room. */
async function outlastFullDatabase(cloud, disk, cause) {
  const { admin } = cloud;
  await admin.prepareBoots();
  await admin.compute.ok('PUT', `/os-quota-sets/${admin.projectId}`, {
    quota_set: { instances: -1, cores: -1 },
  });
  const running = await admin.boot();
  await admin.stage('h1', { stalling: ['start'] });
  const building = await admin.create();
  await admin.untilStalled('h1', 'start');

  disk.fill();
  const { accepted, refusal } = await untilRefused(() =>
    admin.request({ user_data: randomBytes(30_000).toString('base64') }),
  );
  expect(refusal.status).toBe(507);
  expect(JSON.stringify(refusal.body)).toContain(cause);
  // These two take effect even if the log of changes has no room for them.
  await admin.berth.patch('/simulated-hosts/h1', { simulated_host: { stalling: [] } });
  await admin.berth.post(`/simulated-hosts/h1/guests/${running.id}/shutdown`);
  const listed = async () => (await admin.compute.ok('GET', '/servers/detail')).servers;
  const acknowledged = [running.id, building, ...accepted.map(({ server }) => server.id)].sort();
  expect((await listed()).map(({ id }) => id).sort()).toEqual(acknowledged);
  expect((await admin.root.get('/healthz')).status).toBe(200);

  disk.makeRoom();
  await recovers(async () => (await listed()).filter((server) => server['OS-EXT-STS:task_state'])).toEqual(
    [],
  );
  const [guest] = (await admin.guestsOn('h1')).filter(({ id }) => id === running.id);
  await recovers(async () => (await admin.show(running.id)).status).toBe(
    guest.state === 'running' ? 'ACTIVE' : 'SHUTOFF',
  );
  expect(await admin.boot()).toMatchObject({ status: 'ACTIVE' });
  await expectInOrder(cloud);
  for (const { id } of await listed()) await admin.destroy(id);
  await recovers(() => admin.guestsOn('h1')).toEqual([]);
}

test('SQLite and the log carry on once their disk has room again', async () => {
  const disk = await smallDisk(32);
  const cloud = await startOn(disk);
  await outlastFullDatabase(cloud, disk, 'The disk of the data directory is full');

  // Each refusal is logged, so these outgrow what is left of the log's last page.
  disk.fill();
  for (let count = 0; count < 20; count++) await untilRefused(() => cloud.admin.request());
  disk.makeRoom();
  const file = `/images/${await emptyImage(cloud.admin)}/file`;
  expect((await cloud.admin.image.put(file, Buffer.alloc(40 * MEGABYTE))).status).toBe(413);
  await recovers(() => readFileSync(path.join(disk.fromOutside, 'log'), 'utf8')).toMatch(
    /\n\{.*"lostLines":[1-9]/,
  );

  await cloud.kill();
  await expectInOrder(await startOn(disk));
});

test('PostgreSQL carries on once its disk has room again', async () => {
  const { disk, database } = await startDatabase(32);
  await outlastFullDatabase(
    await startOn(await smallDisk(8), database),
    disk,
    'The disk of the PostgreSQL server is full',
  );
});

test('uploads, snapshots and simulated hardware fail with the cause, and work again', async () => {
  const disk = await smallDisk(4);
  const { database } = await startDatabase();
  const cloud = await startOn(disk, database);
  const { admin } = cloud;
  const rack = new Rack(admin);
  await admin.prepareBoots();
  const [server, imageId] = [await admin.boot(), await emptyImage(admin)];
  const upload = () => admin.image.put(`/images/${imageId}/file`, Buffer.alloc(10_000));
  const snapshot = async () => {
    await admin.perform(server.id, { createImage: { name: 'snapshot' } });
    return (await admin.image.ok('GET', '/images?name=snapshot')).images.map(({ status }) => status);
  };

  disk.fill();
  expect(await upload()).toMatchObject({
    status: 413,
    body: { error: { message: 'Image storage media is full.' } },
  });
  expect(await snapshot()).toEqual([]);
  expect((await admin.lastAction(server.id)).traceback).toMatch(/is full|no space left/);
  // The journal's last page has room for a few lines.
  let failed;
  do failed = await admin.boot();
  while (failed.status === 'ACTIVE');
  expect(JSON.stringify(failed.fault)).toContain('no space left');
  expect(readdirSync(path.join(disk.fromOutside, 'data/images'))).toEqual([admin.usual.imageRef]);

  disk.makeRoom();
  expect((await upload()).status).toBe(204);
  expect(await snapshot()).toEqual(['active']);
  expect(await rack.power('n1', 'power on')).toMatchObject({ power_state: 'power on' });
  await admin.destroy(failed.id);
  const later = await admin.boot();
  await cloud.kill();
  const next = await startOn(disk, database);
  for (const { id } of [server, later]) {
    expect(await next.admin.perform(id, { 'os-stop': null })).toMatchObject({ status: 'SHUTOFF' });
  }
  await expectInOrder(next);
});

test('a backup, a restore or a copy that does not fit says so in one line, and leaves nothing', async () => {
  const home = await smallDisk(32);
  const cloud = await startOn(home);
  await cloud.admin.makeImage({}, Buffer.alloc(3 * MEGABYTE));
  const refusal = (pattern) => ({ status: 1, stdout: '', stderr: expect.stringMatching(pattern) });
  const backup = path.join(home.dir, 'backup');
  expect(await cloud.run('backup', backup)).toMatchObject({ status: 0 });

  home.fill();
  expect(await cloud.run('backup', `${backup}2`)).toEqual(
    refusal(/^berth: No backup was made: .*no space left.*\n$/),
  );
  expect(readdirSync(home.fromOutside).sort()).toEqual(['backup', 'data', 'filler', 'log']);
  await cloud.kill();
  expect(await cloud.run('serve')).toEqual(refusal(/^berth: .*(is full|no space left).*\n$/));
  home.makeRoom();

  // The first has no room for the image, and the second none for the database.
  for (const megabytes of [2, 4]) {
    const disk = await smallDisk(megabytes);
    const restored = await disk.berth([
      'restore',
      '--data-dir',
      disk.dir,
      path.join(home.fromOutside, 'backup'),
    ]).ended;
    expect(restored).toEqual(refusal(/^berth: Nothing was restored: .*(is full|no space left).*\n$/));
    expect(readdirSync(disk.fromOutside)).toEqual([]);
  }

  const { disk, database } = await startDatabase(32);
  // PostgreSQL needs room for the first connection to a database, and would refuse that instead.
  await readSnapshot('', database, async () => undefined);
  disk.fill();
  expect(await cloud.run('db', 'copy', '--database', database)).toEqual(
    refusal(/^berth: .*No space left.*\n$/),
  );
  disk.makeRoom();
  expect(await cloud.run('db', 'copy', '--database', database)).toMatchObject({ status: 0 });
});
