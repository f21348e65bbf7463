import { readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { startRack } from './support.js';

const OFTEN = { baremetal: { powerCheckMs: 20 } };

test('the target shows from the 202 until the BMC confirms, and holds off other requests', async () => {
  const { rack, clock } = await startRack(1, { delayMs: 30_000 });
  expect((await rack.askPower('n1', 'power on')).status).toBe(202);
  expect(await rack.show('n1')).toMatchObject({ power_state: 'power off', target_power_state: 'power on' });
  expect((await rack.askPower('n1', 'power off')).status).toBe(409);
  expect((await rack.askProvision('n1', 'active')).status).toBe(409);

  await rack.untilPending('n1');
  clock.advance(30_000);
  expect(await rack.settled('n1')).toMatchObject({ power_state: 'power on', last_error: null });
});

test('a reboot with a slow BMC is done only after off and then on', async () => {
  const { rack, clock } = await startRack();
  await rack.power('n1', 'power on');
  await rack.stage('n1', { delay_ms: 30_000 });
  await rack.askPower('n1', 'rebooting');
  await rack.untilPending('n1');
  // The BMC reads "on", which is the target, and yet nothing has happened.
  expect(await rack.show('n1')).toMatchObject({ power_state: 'power on', target_power_state: 'power on' });

  clock.advance(30_000);
  await eventually(() => rack.show('n1')).toMatchObject({
    power_state: 'power off',
    target_power_state: 'power on',
  });
  await rack.untilPending('n1');
  clock.advance(30_000);
  expect(await rack.settled('n1')).toMatchObject({ power_state: 'power on', last_error: null });
  expect((await rack.machine('n1')).boots).toBe(2);
});

test('a reboot that the BMC takes and never carries out fails, although the power is on', async () => {
  const { rack, clock } = await startRack();
  await rack.power('n1', 'power on');
  await rack.stage('n1', { ignoring: ['off'], stalling: ['off'] });
  await rack.askPower('n1', 'rebooting', { timeout: 5 });
  await rack.untilStalled('n1', 'off');
  await rack.stage('n1', { stalling: [] });
  clock.advance(5000);
  expect(await rack.settled('n1')).toMatchObject({
    power_state: 'power on',
    last_error: "Failed to change power state to 'rebooting'. The BMC did not confirm power off within 5 s.",
  });
});

test('a reboot that gets no further than off says so', async () => {
  const { rack } = await startRack();
  await rack.power('n1', 'power on');
  await rack.stage('n1', { failing: ['on'] });
  expect(await rack.power('n1', 'soft rebooting')).toMatchObject({
    power_state: 'power off',
    last_error: expect.stringContaining("refuse 'on'"),
  });
  await rack.stage('n1', { failing: [] });
  expect(await rack.power('n1', 'power on')).toMatchObject({ power_state: 'power on', last_error: null });
});

test('commands whose replies are lost still reboot the machine once', async () => {
  const { rack } = await startRack();
  await rack.power('n1', 'power on');
  await rack.stage('n1', { replies_to_lose: 2 });
  expect(await rack.power('n1', 'rebooting')).toMatchObject({ power_state: 'power on', last_error: null });
  expect((await rack.machine('n1')).boots).toBe(2);
});

test('a reading that began before a power change does not overwrite it', async () => {
  const { rack } = await startRack(1, OFTEN);
  await rack.stage('n1', { stalling: ['read'] });
  await rack.untilStalled('n1', 'read');
  // The check has read "off", and its answer is on the way until the stall is lifted.
  await rack.stage('n1', { stalling: [], holding: true });
  await rack.power('n1', 'power on');
  await rack.stage('n1', { holding: false, online: false });

  // These checks start only once the old one has ended, and read nothing that could mend its damage.
  await eventually(() => rack.show('n1')).toMatchObject({ fault: 'power failure' });
  expect((await rack.show('n1')).power_state).toBe('power on');
});

test('a silent BMC delays no other node, ends in maintenance, and comes out when it answers', async () => {
  const { rack, clock } = await startRack(2, OFTEN);
  await rack.stage('n1', { stalling: ['read'] });
  await rack.untilStalled('n1', 'read');
  await rack.stage('n2', { power: 'power on' });
  await eventually(() => rack.show('n2')).toMatchObject({ power_state: 'power on' });
  expect((await rack.power('n2', 'power off')).power_state).toBe('power off');

  for (let misses = 0; misses < 3; misses++) {
    await rack.untilStalled('n1', 'read');
    expect((await rack.show('n1')).maintenance).toBe(false);
    clock.advance(20_000);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
  await eventually(() => rack.show('n1')).toMatchObject({
    maintenance: true,
    fault: 'power failure',
    maintenance_reason: 'The BMC failed 3 power checks in a row: The BMC did not answer.',
  });
  expect(await rack.candidates()).toEqual([(await rack.show('n2')).uuid]);

  await rack.stage('n1', { stalling: [] });
  await eventually(() => rack.show('n1')).toMatchObject({ maintenance: false, fault: null });
  expect(await rack.candidates()).toHaveLength(2);
});

test("an operator's maintenance outlasts the BMC's return", async () => {
  const { rack } = await startRack(2, OFTEN);
  await rack.stage('n1', { online: false });
  await eventually(() => rack.show('n1')).toMatchObject({ fault: 'power failure' });
  await rack.api.ok('PUT', '/nodes/n1/maintenance', { reason: 'new fan' });
  await rack.stage('n1', { online: true });
  for (const power of ['power on', 'power off']) {
    await rack.stage('n2', { power });
    await eventually(() => rack.show('n2')).toMatchObject({ power_state: power });
  }
  expect(await rack.show('n1')).toMatchObject({ maintenance: true, maintenance_reason: 'new fan' });
});

test('a lost key is named, and a new password mends the node', async () => {
  const { rack, dataDir, restart } = await startRack(0);
  const driver_info = { ipmi_address: '127.0.0.1', ipmi_username: 'root', ipmi_password: 'hunter2' };
  await rack.api.ok('POST', '/nodes', { name: 'a', driver: 'ipmi', driver_info });
  const keyFile = path.join(dataDir, 'bmc.key');
  expect(readFileSync(keyFile, 'utf8')).toHaveLength(64);
  await restart(() => rmSync(keyFile));

  const validation = async () => (await rack.api.ok('GET', '/nodes/a/validate')).power;
  expect(await validation()).toMatchObject({ result: false, reason: expect.stringContaining('bmc.key') });
  await rack.edit('a', { 'driver_info/ipmi_password': 'hunter3' });
  expect(await validation()).toMatchObject({ result: true });
});

test('a password inside an address is refused, as it would be shown', async () => {
  const { rack } = await startRack(0);
  const driver_info = { redfish_address: 'https://root:hunter2@127.0.0.1' };
  const { status, body } = await rack.api.post('/nodes', { driver: 'redfish', driver_info });
  expect(status).toBe(400);
  expect(JSON.stringify(body)).not.toContain('hunter2');
});
