import { expect, test } from 'vitest';
import { RedfishEmulator } from '../baremetal/redfish-emulator.js';
import { eventually } from '../support/cloud.js';
import { storageForTest } from '../support/storage.js';
import { adminsAt, connectTo, healthOf, startAgent, startReplica, untilHealthy } from './support.js';

/** Lets a test cut the connections to its own database, and refuse new ones. */
async function switchFor({ database }) {
  const name = new URL(database).pathname.slice(1);
  const client = await connectTo(database.replace(name, 'postgres'));
  return {
    allow: (allowed) => client.query(`alter database ${name} allow_connections ${allowed}`),
    cut: () =>
      client.query('select pg_terminate_backend(pid) from pg_stat_activity where datname = $1', [name]),
  };
}

test('an outage gives 503, guests keep running, and what a host did meanwhile shows afterwards', async () => {
  const storage = await storageForTest();
  const replica = await startReplica(storage, { simulate: { hosts: 0, delayMs: 0 } });
  const [admin] = await adminsAt([replica]);
  const { driver } = await startAgent(admin, replica.origin, 'rack-1');
  const [{ id }, other] = [await admin.boot(), await admin.boot()];

  const database = await switchFor(storage);
  await database.allow(false);
  await database.cut();
  await eventually(async () => (await admin.compute.get('/servers')).status).toBe(503);
  expect(await healthOf(replica)).toBe(503);
  driver.shutDownFromInside(id);

  await database.allow(true);
  await untilHealthy([replica]);
  await eventually(async () => (await admin.show(id)).status).toBe('SHUTOFF');
  expect((await admin.show(other.id)).status).toBe('ACTIVE');
});
