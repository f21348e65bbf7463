import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { Client } from '../support/client.js';
import { ADMIN_PASSWORD, eventually, Tenant } from '../support/cloud.js';
import { serve } from '../support/command.js';
import { storageForTest } from '../support/storage.js';

/** Lets a test cut the connections to its own database, and refuse new ones. */
async function switchFor({ database }) {
  const name = new URL(database).pathname.slice(1);
  const client = new pg.Client(database.replace(name, 'postgres'));
  await client.connect();
  onTestFinished(() => client.end());
  return {
    allow: (allowed) => client.query(`alter database ${name} allow_connections ${allowed}`),
    cut: () =>
      client.query('select pg_terminate_backend(pid) from pg_stat_activity where datname = $1', [name]),
  };
}

test('an outage gives 503, and what a host did meanwhile shows afterwards', async () => {
  const storage = await storageForTest();
  const { origin } = await serve(storage, ['--simulate', 'hosts=1']);
  const health = async () => (await new Client(origin).get('/healthz')).status;
  const admin = await Tenant.logIn(origin, 'admin', ADMIN_PASSWORD, 'admin');
  await admin.prepareBoots();
  const { id } = await admin.boot();

  const database = await switchFor(storage);
  await database.allow(false);
  await database.cut();
  await eventually(async () => (await admin.compute.get('/servers')).status).toBe(503);
  expect(await health()).toBe(503);
  await admin.berth.ok('POST', `/simulated-hosts/h1/guests/${id}/shutdown`);

  await database.allow(true);
  await eventually(health).toBe(200);
  await eventually(async () => (await admin.show(id)).status).toBe('SHUTOFF');
});

test('a control plane that was replaced during an outage exits', async () => {
  const storage = await storageForTest();
  const first = await serve(storage);
  void first.kill('SIGSTOP');
  await (await switchFor(storage)).cut();
  await (await serve(storage)).kill('SIGTERM');

  const { status, stderr } = await first.kill('SIGCONT');
  expect(status).toBe(1);
  expect(stderr).toContain('berth: Another berth serve has taken over the database.\n');
});
