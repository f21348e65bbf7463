import { expect, test } from 'vitest';
import { ADMIN_PASSWORD, eventually, Tenant } from '../support/cloud.js';
import { serve } from '../support/command.js';
import { storageForTest } from '../support/storage.js';

/** A real `berth serve`, and a function that kills it with SIGKILL and starts it again. */
async function crashableCloud() {
  const storage = await storageForTest();
  const args = ['--simulate', 'hosts=2'];
  let server = await serve(storage, args);
  const { origin } = server;
  const admin = await Tenant.logIn(origin, 'admin', ADMIN_PASSWORD, 'admin');
  await admin.prepareBoots();
  const crash = async () => {
    await server.kill('SIGKILL');
    server = await serve(storage, [...args, '--listen', new URL(origin).host]);
  };
  return { admin, crash };
}

test('a build that a crash interrupts finishes by itself, and its delete frees everything (LP 1859496)', async () => {
  const { admin, crash } = await crashableCloud();
  await admin.stage('h1', { delay_ms: 60_000 });
  const id = await admin.create({ host: 'h1' });
  await eventually(() => admin.guestsOn('h1')).toMatchObject([{ id, state: 'off' }]);
  expect((await admin.show(id)).status).toBe('BUILD');
  expect(await admin.usage()).toEqual({ h1: 1, h2: 0 });

  await crash();
  expect((await admin.settled(id)).status).toBe('ACTIVE');
  expect(await admin.ports()).toMatchObject([{ device_id: id, status: 'ACTIVE' }]);
  expect(await admin.guestsOn('h1')).toEqual([{ id, state: 'running', boots: 1 }]);
  expect(await admin.usage()).toEqual({ h1: 1, h2: 0 });

  await admin.destroy(id);
  await admin.expectNothingLeft();
}, 60_000);

test('a crash interrupts a stop and a delete, which both end, and leaves other guests as they were', async () => {
  const { admin, crash } = await crashableCloud();
  const [running, stopping, deleting] = await Promise.all([1, 2, 3].map(() => admin.boot({ host: 'h1' })));
  await admin.stage('h1', { delay_ms: 60_000 });
  await admin.act(stopping.id, { 'os-stop': null });
  await admin.compute.ok('DELETE', `/servers/${deleting.id}`);

  await crash();
  expect((await admin.settled(stopping.id)).status).toBe('SHUTOFF');
  await eventually(async () => (await admin.compute.get(`/servers/${deleting.id}`)).status).toBe(404);
  expect((await admin.show(running.id)).status).toBe('ACTIVE');
  const guests = await admin.guestsOn('h1');
  expect(guests).toHaveLength(2);
  expect(guests).toContainEqual({ id: running.id, state: 'running', boots: 1 });
  expect(await admin.usage()).toEqual({ h1: 2, h2: 0 });
}, 60_000);
