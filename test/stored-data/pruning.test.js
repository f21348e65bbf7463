import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { RETENTION_SETTINGS } from '../../src/cli/retention-settings.ts';
import { DAY_MS, insertRows, migrate, openDatabase, Pruner } from '../../src/platform/index.ts';
import { named, Site } from '../reservation/support.js';
import { TestClock } from '../support/clock.js';
import { eventually } from '../support/cloud.js';
import { storageForTest } from '../support/storage.js';
import { query, startPlace } from './support.js';

async function startSite(retention) {
  const { place, cloud, admin } = await startPlace({ retention, simulate: { hosts: 3, delayMs: 0 } });
  const site = new Site({ ...cloud, admin });
  await site.enrol('h3');
  const passes = vi.spyOn(Pruner.prototype, 'pass');
  onTestFinished(() => passes.mockRestore());
  return {
    site,
    admin,
    audit: cloud.audit,
    column: async (statement) => (await query(place, statement)).map((row) => Object.values(row)[0]),
    /** Moves the clock, and waits for the pass that falls due. */
    async wait(days) {
      passes.mockClear();
      cloud.clock.advance(days * DAY_MS);
      await eventually(() => passes.mock.settledResults[0]?.type).toBe('fulfilled');
      expect(await query(place, 'select hash from auth_tokens')).toEqual([]);
      await site.logInAgain();
    },
  };
}

test('by default history goes after 90 days, and usage reports stay as they were', async () => {
  const { site, admin, audit, column, wait } = await startSite();
  const [living, deleted] = [await admin.boot(), await admin.boot()];
  const lease = await site.admin.start(1, named('h3'));
  await wait(1);
  for (const action of [{ migrate: null }, { resize: { flavorRef: await admin.makeFlavor({ vcpus: 4 }) } }]) {
    await admin.perform(deleted.id, action);
    await admin.perform(deleted.id, { confirmResize: null });
  }
  await admin.destroy(deleted.id);
  await site.admin.until(lease, 'TERMINATED');
  const period = `start=2000-01-01T00:00:00&end=${new Date(site.clock.now()).toISOString().slice(0, 19)}`;
  const reports = async () => [
    (await admin.compute.ok('GET', `/os-simple-tenant-usage?${period}`)).tenant_usages,
    (await admin.berth.ok('GET', '/lease-usage')).lease_usage.machine_hours,
  ];
  const before = await reports();
  expect(before[1]).toBeGreaterThan(1);

  await wait(88);
  expect(await column('select subject from operations')).toContain(living.id);
  expect(await column('select path from changes')).toContain('/compute/v2.1/servers');
  await wait(3);
  expect(await column('select path from changes')).not.toContain('/compute/v2.1/servers');
  expect(await column('select id from operations')).toEqual([]);
  expect(await column('select server_id from server_actions')).toEqual([living.id]);
  expect(await column('select kind from server_migrations')).toEqual(['resize']);
  expect(await reports()).toEqual(before);
  expect(await audit()).toEqual([]);
});

test('deleted servers and ended leases go when told to, unless something living needs them', async () => {
  const { site, admin, audit, column, wait } = await startSite({ history: Infinity, usage: 10 * DAY_MS });
  const booker = site.admin;
  const end = async (lease) => {
    await booker.api.ok('DELETE', `/leases/${lease.id}`);
    await eventually(() => column("select id from leases where status = 'TERMINATED'")).toContain(lease.id);
  };
  const plain = await booker.start(1, named('h3'));
  await booker.bootOn(plain, { tags: ['a'] });
  await end(plain);
  const withShelved = await booker.start(1, named('h3'));
  const shelved = await booker.bootOn(withShelved);
  await admin.perform(shelved.id, { shelve: null });
  await end(withShelved);
  const withTeardown = await booker.start(1, named('h3'));
  const stranded = await booker.bootOn(withTeardown);
  const coming = await booker.book(24 * 50, 24 * 51, named('h3'));
  await admin.stage('h3', { online: false });
  await admin.setService('h3', { forced_down: true });
  await end(withTeardown);
  const ids = (...objects) => objects.map(({ id }) => id);
  const servers = () => column('select id from servers order by number');
  const leases = () => column('select id from leases order by number');

  await wait(9);
  expect([await servers(), await leases()].map(({ length }) => length)).toEqual([3, 4]);
  await wait(2);
  expect(await servers()).toEqual(ids(shelved, stranded));
  expect(await leases()).toEqual(ids(withShelved, withTeardown, coming));
  expect(await audit()).toEqual([]);

  await admin.destroy(shelved.id);
  await admin.stage('h3', { online: true });
  await admin.setService('h3', { forced_down: false });
  await eventually(() => column('select id from teardowns')).toEqual([]);
  await wait(11);
  expect([await servers(), await leases()]).toEqual([[], ids(coming)]);
  expect(await column('select id from operations')).not.toEqual([]);
  expect(await audit()).toEqual([]);
});

test('a pass is made of small transactions, and a table that fails does not hold up the next', async () => {
  const { dataDir, database } = await storageForTest();
  const log = pino({ level: 'silent' });
  const db = await openDatabase(dataDir, database, log);
  onTestFinished(() => db.close());
  const sql = 'create table notes (id serial primary key, ended_at bigint)';
  await migrate(db, [{ module: 'notes', migrations: [{ number: 1, sql }] }]);
  const rows = Array.from({ length: 1000 }, (_, index) => [index < 450 ? null : 1]);
  await db.write((tx) => insertRows(tx, 'insert into notes (ended_at)', rows));
  const notes = { table: 'notes', key: 'id', endedAt: 'ended_at' };
  const [writes, warnings] = [vi.spyOn(db, 'write'), vi.spyOn(log, 'warn')];

  await new Pruner({ db, clock: new TestClock(), log }, [{ ...notes, table: 'absent' }, notes]).pass();
  expect(writes.mock.settledResults.map(({ value }) => value)).toEqual([150, 200, 200]);
  expect(warnings).toHaveBeenCalledOnce();
  expect(await query({ dataDir, database }, 'select max(id) as last from notes')).toEqual([{ last: 450 }]);
});

test('a retention is a day or more, or forever', () => {
  const { parse } = RETENTION_SETTINGS['keep-usage'];
  expect(['1d', '52w', 'Forever'].map(parse)).toEqual([DAY_MS, 364 * DAY_MS, Infinity]);
  for (const text of ['0', '6m']) expect(() => parse(text)).toThrow('less than a day');
  for (const text of ['', '90', '1y', '-1d']) expect(() => parse(text)).toThrow('is not forever, nor');
});
