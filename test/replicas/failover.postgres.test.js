import { setTimeout as delay } from 'node:timers/promises';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { addressForReplicas } from '../../src/cli/control-plane/addresses.ts';
import { nextRole } from '../../src/platform/index.ts';
import { blazarDate, HOUR, machines } from '../reservation/support.js';
import { Client } from '../support/client.js';
import { TestClock } from '../support/clock.js';
import { eventually } from '../support/cloud.js';
import { serve } from '../support/command.js';
import { startPostgres } from '../support/postgres-server.js';
import { storageForTest } from '../support/storage.js';
import {
  adminsAt,
  connectTo,
  expectCleanAudit,
  healthOf,
  leads,
  proxiedDatabase,
  startAgent,
  startBalancer,
  startReplica,
  untilHealthy,
} from './support.js';

const SLOW = { timeout: 120_000 };
const FLEET = ['--simulate', 'hosts=3,delay-ms=50'];
const IN_PROCESS_FLEET = { simulate: { hosts: 3, delayMs: 50 } };
const CLIENTS = 6;

/** Boots from several clients until `stop`, which gives the replies. A connection that fails has the status 0. */
function startBurst(admins) {
  const replies = [];
  let isRunning = true;
  const clients = Array.from({ length: CLIENTS }, async (_, n) => {
    while (isRunning) {
      const reply = await admins[n % admins.length].request().catch(() => ({ status: 0 }));
      replies.push(reply);
      await delay(reply.status === 202 ? 150 : 50);
    }
  });
  const accepted = () => replies.filter(({ status }) => status === 202).length;
  return {
    replies,
    acceptsMore: () => eventually(accepted).toBeGreaterThan(accepted() + 2 * CLIENTS),
    async stop() {
      isRunning = false;
      await Promise.all(clients);
      return replies;
    },
  };
}

/** Every server that was acknowledged runs, and the hosts, the ledger and the ports agree. */
async function expectWhole(admin, storage, replies) {
  const list = async () => (await admin.compute.ok('GET', '/servers/detail')).servers;
  await eventually(async () => (await list()).filter(({ status }) => status !== 'ACTIVE')).toEqual([]);
  const ids = (await list()).map(({ id }) => id).sort();
  const acknowledged = replies.filter(({ status }) => status === 202).map(({ body }) => body.server.id);
  expect(ids).toEqual(expect.arrayContaining(acknowledged));
  const guests = await Promise.all(['h1', 'h2', 'h3'].map((host) => admin.guestsOn(host)));
  expect(guests.flatMap((onHost) => onHost.map(({ id }) => id)).sort()).toEqual(ids);
  expect((await admin.ports()).map((port) => port.device_id).sort()).toEqual(ids);
  await expectCleanAudit(storage);
}

const statusesOf = (replies) => [...new Set(replies.map(({ status }) => status))].sort();

test(
  'a burst at three replicas survives kill -9 of the lead, and the next stops without a refusal',
  SLOW,
  async () => {
    const storage = await storageForTest();
    const first = await serve(storage, FLEET);
    const others = [
      await startReplica(storage, IN_PROCESS_FLEET),
      await startReplica(storage, IN_PROCESS_FLEET),
    ];
    const admins = await adminsAt([first, ...others]);
    const burst = startBurst(admins);
    await burst.acceptsMore();
    await first.kill();
    await burst.acceptsMore();
    const replies = await burst.stop();
    expect([0, 202, 503]).toEqual(expect.arrayContaining(statusesOf(replies)));
    await expectWhole(admins[1], storage, replies);

    const [lead, follower] = (await leads(admins[1])) ? [0, 1] : [1, 0];
    const survivor = admins[1 + follower];
    const second = startBurst([survivor]);
    await second.acceptsMore();
    await others[lead].stop();
    await second.acceptsMore();
    expect(statusesOf(await second.stop())).toEqual([202]);
    await expectWhole(survivor, storage, second.replies);
  },
);

test(
  'a burst at three replicas survives a crash of PostgreSQL, with 503 while it is away',
  SLOW,
  async () => {
    const postgres = await startPostgres();
    onTestFinished(postgres.remove);
    const { dataDir } = await storageForTest();
    const storage = { dataDir, database: `postgres://berth@localhost/postgres?host=${postgres.dir}` };
    const replicas = await Promise.all([1, 2, 3].map(() => startReplica(storage, IN_PROCESS_FLEET)));
    const admins = await adminsAt(replicas);
    const burst = startBurst(admins);
    await burst.acceptsMore();

    await postgres.crash();
    for (const [n, admin] of admins.entries()) {
      const { status, headers, body } = await admin.compute.get('/servers');
      expect({ status, body }).toEqual({
        status: 503,
        body: { serviceUnavailable: { code: 503, message: 'The database is not available.' } },
      });
      expect(headers.get('retry-after')).toBe('2');
      expect(await healthOf(replicas[n])).toBe(503);
    }
    await postgres.start();
    await untilHealthy(replicas);
    await burst.acceptsMore();
    expect(statusesOf(await burst.stop())).toEqual([202, 503]);
    await expectWhole(admins[0], storage, burst.replies);
  },
);

test('a lead that is paused in a transaction is deposed, and on waking only follows', SLOW, async () => {
  const storage = await storageForTest();
  const paused = await serve(storage, FLEET);
  const spare = await startReplica(storage, { ...IN_PROCESS_FLEET, takeoverMs: 2000 });
  const [atPaused, atSpare] = await adminsAt([paused, spare]);
  const burst = startBurst([atPaused, atSpare]);
  await burst.acceptsMore();

  // Its boots get as far as this table, with their locks, and go on only once it is paused.
  const [blocker, watcher] = [await connectTo(storage.database), await connectTo(storage.database)];
  await blocker.query('begin; lock table operations');
  const waiting =
    "select from pg_stat_activity where datname = current_database() and wait_event = 'relation'";
  await eventually(async () => (await watcher.query(waiting)).rowCount).toBeGreaterThan(0);
  void paused.kill('SIGSTOP');
  await blocker.query('rollback');

  const { id } = await atSpare.boot();
  expect(await leads(atSpare)).toBe(true);
  await atSpare.destroy(id);
  void paused.kill('SIGCONT');
  await untilHealthy([paused]);
  await eventually(() => leads(atPaused)).toBe(false);
  await burst.acceptsMore();
  const replies = await burst.stop();
  expect([202, 503]).toEqual(expect.arrayContaining(statusesOf(replies)));
  await expectWhole(atPaused, storage, replies);
});

test('the next lead takes over agents and lease events', SLOW, async () => {
  const storage = await storageForTest();
  const options = { simulate: { hosts: 0, nodes: 1, delayMs: 0 }, clock: new TestClock() };
  const replicas = [await startReplica(storage, options), await startReplica(storage, options)];
  const [, admin] = await adminsAt(replicas);
  const direct = await startAgent(admin, await startBalancer(replicas), 'direct');
  const relayed = await startAgent(admin, replicas[1].origin, 'relayed');
  const servers = [await admin.boot({ host: 'direct' }), await admin.boot({ host: 'relayed' })];
  const desk = admin.root.with({}, '/reservation/v1');
  await desk.ok('POST', '/os-hosts', { name: 'n1' });
  const dates = {
    start_date: blazarDate(Date.now() + HOUR / 4),
    end_date: blazarDate(Date.now() + 3 * HOUR),
  };
  const { lease } = await desk.ok('POST', '/leases', { name: 'soon', ...dates, reservations: [machines()] });

  await replicas[0].stop();
  for (const { id } of servers) expect((await admin.perform(id, { 'os-stop': null })).status).toBe('SHUTOFF');
  expect([direct, relayed].map(({ guests }) => guests.entries.size)).toEqual([1, 1]);
  options.clock.advance(HOUR / 4);
  await eventually(async () => (await desk.ok('GET', `/leases/${lease.id}`)).lease.status).toBe('ACTIVE');
});

test('a commit whose answer is lost shows in memory too, and its work is done', SLOW, async () => {
  const storage = await storageForTest();
  let fatalText;
  const database = await proxiedDatabase(storage.database, (client, upstream) => {
    let isMarked = false;
    client.on('data', (chunk) => {
      isMarked ||= fatalText !== undefined && chunk.includes(fatalText);
      if (!isMarked || !chunk.includes('commit')) return;
      fatalText = undefined;
      upstream
        .unpipe(client)
        .once('data', () => client.destroy())
        .resume();
    });
  });
  const replica = await startReplica({ ...storage, database }, IN_PROCESS_FLEET);
  const [admin] = await adminsAt([replica]);

  fatalText = 'in-doubt';
  const aggregate = { name: 'east', availability_zone: 'east' };
  const { body } = await admin.request({ name: 'in-doubt' });
  expect(body.serviceUnavailable.message).toContain('may or may not have been carried out');
  await expectWhole(admin, storage, []);
  expect((await admin.compute.ok('GET', '/servers')).servers).toMatchObject([{ name: 'in-doubt' }]);

  const { id } = (await admin.compute.ok('POST', '/os-aggregates', { aggregate })).aggregate;
  fatalText = 'insert into "aggregate_hosts"';
  expect((await admin.compute.post(`/os-aggregates/${id}/action`, { add_host: { host: 'h2' } })).status).toBe(
    503,
  );
  expect((await admin.boot({ availability_zone: 'east' }))['OS-EXT-SRV-ATTR:host']).toBe('h2');
});

test("a follower that finds nobody, or somebody else, at the lead's address says so in its health", async () => {
  const storage = await storageForTest();
  const stranger = await startReplica(await storageForTest());
  const advertise = { host: '127.0.0.1', port: Number(new URL(stranger.origin).port) };
  await startReplica(storage, { advertise });
  const follower = new Client((await startReplica(storage)).origin);
  const health = async () => (await follower.get('/healthz')).body.error;
  const lead = `Cannot reach the leading replica at 127.0.0.1:${advertise.port}`;
  expect(await health()).toMatchObject({
    status: 503,
    message: expect.stringContaining(`${lead}: something else`),
  });
  await stranger.stop();
  expect((await health()).message).toContain(`${lead}: connect ECONNREFUSED`);
});

test.each([
  ['192.0.2.1', '198.51.100.1', '192.0.2.1'],
  ['0.0.0.0', '198.51.100.1', '198.51.100.1'],
  ['0.0.0.0', '127.0.0.1', '203.0.113.1'],
  ['0.0.0.0', undefined, '203.0.113.1'],
  ['0.0.0.0', '2001:db8::1', '203.0.113.1'],
  ['::', '2001:db8::1', '2001:db8::1'],
])('a lead on %s, which reaches PostgreSQL from %s, names %s', (host, facingDatabase, named) => {
  const own = () => ['127.0.0.1', '::1', '2001:db8::2', '203.0.113.1'];
  expect(addressForReplicas({ host, port: 1 }, facingDatabase, own)).toEqual({ host: named, port: 1 });
});

test('a replica that still waits for a lead can be stopped', async () => {
  const storage = await storageForTest();
  const log = pino({ level: 'silent' });
  const starting = await nextRole({ ...storage, log }, new AbortController().signal);
  onTestFinished(() => starting.db.close());
  await expect(startReplica(storage, {}, AbortSignal.timeout(500))).rejects.toThrow('aborted');
});

test("a replica that finds a newer release's database stops, and does not stand by as a spare", async () => {
  const storage = await storageForTest();
  const [lead, follower] = [await startReplica(storage), await startReplica(storage)];
  await (await connectTo(storage.database)).query("insert into migrations values ('platform', 9999)");
  await expect(startReplica(storage)).rejects.toThrow('from a newer release');
  await lead.stop();
  await eventually(() => follower.failed.reason?.message).toContain('from a newer release');
});
