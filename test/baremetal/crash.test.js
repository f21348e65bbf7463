import { expect, test } from 'vitest';
import { ADMIN_PASSWORD, Tenant } from '../support/cloud.js';
import { serve } from '../support/command.js';
import { storageForTest } from '../support/storage.js';
import { Rack } from './support.js';

test('kill -9 in a power change, a reboot, a deploy and a cleaning loses none of them (LP 1567255)', async () => {
  const storage = await storageForTest();
  const args = ['--simulate', 'nodes=5'];
  const first = await serve(storage, args);
  const admin = await Tenant.logIn(first.origin, 'admin', ADMIN_PASSWORD, 'admin');
  const rack = new Rack(admin);
  await admin.prepareBoots();
  await rack.prepareBoots();
  const on = (name) => ({ hypervisor_hostname: name });
  const [early, halfway, cleaned] = await Promise.all(['n2', 'n3', 'n5'].map((name) => admin.boot(on(name))));
  await rack.power('n1', 'power on');

  const stalls = { n1: 'off', n2: 'off', n3: 'on', n4: 'write', n5: 'erase' };
  for (const [name, action] of Object.entries(stalls)) await rack.stage(name, { stalling: [action] });
  await rack.askPower('n1', 'power off');
  for (const { id } of [early, halfway]) await admin.act(id, { reboot: { type: 'HARD' } });
  const building = await admin.create(on('n4'));
  await admin.destroy(cleaned.id);
  for (const [name, action] of Object.entries(stalls)) await rack.untilStalled(name, action);

  await first.kill('SIGKILL');
  await serve(storage, [...args, '--listen', new URL(first.origin).host]);

  expect(await rack.settled('n1')).toMatchObject({
    power_state: 'power off',
    last_error: null,
    reservation: null,
  });
  expect((await rack.askPower('n1', 'power on')).status).toBe(202);
  for (const id of [early.id, halfway.id, building]) expect((await admin.settled(id)).status).toBe('ACTIVE');
  // A deploy boots twice, and each reboot happened exactly once.
  expect((await rack.machine('n2')).boots).toBe(3);
  expect((await rack.machine('n3')).boots).toBe(3);
  expect((await rack.settled('n5')).provision_state).toBe('available');
  expect(await rack.list()).toHaveLength(5);
}, 120_000);
