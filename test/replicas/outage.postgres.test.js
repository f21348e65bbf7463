import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { RedfishEmulator } from '../baremetal/redfish-emulator.js';
import { Rack } from '../baremetal/support.js';
import { eventually } from '../support/cloud.js';
import { serve } from '../support/command.js';
import { storageForTest } from '../support/storage.js';
import {
  adminsAt,
  connectTo,
  healthOf,
  leads,
  proxiedDatabase,
  startAgent,
  startReplica,
  untilHealthy,
} from './support.js';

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

test('a lead that is cut off from the database, and does not know it yet, sends nothing to a BMC', async () => {
  const [storage, bmc] = [await storageForTest(), await RedfishEmulator.start()];
  onTestFinished(() => bmc.stop());
  const sockets = [];
  const database = await proxiedDatabase(storage.database, (...pair) => sockets.push(pair));
  const cutOff = await startReplica({ ...storage, database });
  const spare = await serve(storage, ['--takeover-after', '2']);
  const [atCutOff, atSpare] = await adminsAt([cutOff, spare]);
  const rack = new Rack(atSpare);
  await rack.api.ok('POST', '/nodes', { name: 'real', driver: 'redfish', driver_info: bmc.driverInfo });

  // The lead's reading of the machine, on which it will decide to switch it on, is slow to arrive.
  let deliver;
  bmc.intercept = (request) => {
    if (deliver || request.url !== bmc.system.path) return undefined;
    const reading = bmc.system.answer(request);
    return new Promise((resolve) => {
      deliver = () => resolve(reading);
    });
  };
  expect((await rack.askPower('real', 'power on')).status).toBe(202);
  await eventually(() => deliver).toBeDefined();
  for (const [client, upstream] of sockets) {
    upstream.unpipe(client).removeAllListeners('close');
    client.unpipe(upstream);
  }

  await eventually(() => leads(atSpare)).toBe(true);
  expect((await rack.settled('real')).power_state).toBe('power on');
  expect((await rack.power('real', 'power off')).power_state).toBe('power off');
  const seen = bmc.requests.length;
  deliver();
  await eventually(() => bmc.requests.slice(seen).map(({ url }) => url)).toContain(bmc.system.path);
  await delay(300);
  for (const [client] of sockets) client.destroy();

  await eventually(() => leads(atCutOff)).toBe(false);
  await untilHealthy([cutOff]);
  expect(bmc.system.resets).toEqual(['On', 'ForceOff']);
});
