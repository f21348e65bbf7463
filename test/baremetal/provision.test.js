import { expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { startRack } from './support.js';

const ERASE = { interface: 'deploy', step: 'erase_devices' };

async function withImage(options) {
  const cloud = await startRack(1, options);
  const image = cloud.admin.usual.imageRef;
  await cloud.rack.edit('n1', { instance_info: { image_source: image } });
  return { ...cloud, image };
}

test('a node is deployed, rebuilt, torn down and cleaned', async () => {
  const { rack, image } = await withImage();
  expect(await rack.provision('n1', 'active')).toMatchObject({
    provision_state: 'active',
    power_state: 'power on',
  });
  expect(await rack.machine('n1')).toMatchObject({ disk: image, boot_device: 'disk', power: 'power on' });
  expect((await rack.provision('n1', 'rebuild')).provision_state).toBe('active');

  await rack.stage('n1', { stalling: ['erase'] });
  await rack.askProvision('n1', 'deleted');
  await rack.untilStalled('n1', 'erase');
  expect(await rack.show('n1')).toMatchObject({
    provision_state: 'clean wait',
    target_provision_state: 'available',
    clean_step: { step: 'erase_devices_metadata' },
  });
  expect(await rack.candidates()).toEqual([]);
  expect((await rack.askPower('n1', 'power off')).status).toBe(400);

  await rack.stage('n1', { stalling: [] });
  const node = await rack.settled('n1');
  expect(node).toMatchObject({ provision_state: 'available', power_state: 'power off' });
  expect(node.instance_info).toEqual({});
  expect((await rack.machine('n1')).disk).toBeNull();
  expect(await rack.candidates()).toEqual([node.uuid]);
});

test.each([
  ['ramdisk', 'booting the ramdisk'],
  ['write', 'step deploy.write_image'],
])('a deploy that stalls at %s times out, names its step and leaves the node off', async (action, name) => {
  const { rack, clock } = await withImage({ baremetal: { stepTimeoutMs: 600_000 } });
  await rack.stage('n1', { stalling: [action] });
  await rack.askProvision('n1', 'active');
  await rack.untilStalled('n1', action);
  expect((await rack.show('n1')).provision_state).toBe('wait call-back');
  clock.advance(600_000);
  expect(await rack.settled('n1')).toMatchObject({
    provision_state: 'deploy failed',
    power_state: 'power off',
    last_error: `The deploy failed at ${name}. It timed out after 600 s.`,
  });
  expect(await rack.candidates()).toEqual([]);

  await rack.stage('n1', { stalling: [] });
  expect(await rack.provision('n1', 'active')).toMatchObject({ provision_state: 'active', last_error: null });
});

test('a cleaning that fails keeps the node out of use until it has been cleaned', async () => {
  const { rack, image } = await withImage({ baremetal: { erase: 'full' } });
  await rack.provision('n1', 'active');
  await rack.stage('n1', { failing: ['erase'] });
  expect(await rack.provision('n1', 'deleted')).toMatchObject({
    provision_state: 'clean failed',
    maintenance: true,
    fault: 'clean failure',
    last_error: expect.stringContaining('Cleaning failed at step deploy.erase_devices.'),
  });
  expect((await rack.machine('n1')).disk).toBe(image);
  await rack.api.ok('DELETE', '/nodes/n1/maintenance');
  expect(await rack.candidates()).toEqual([]);

  await rack.stage('n1', { failing: [] });
  await rack.provision('n1', 'manage');
  expect((await rack.provision('n1', 'provide')).provision_state).toBe('available');
  expect((await rack.machine('n1')).disk).toBeNull();
});

test('a teardown that cannot power the node off ends in error, and can be repeated', async () => {
  const { rack } = await withImage();
  const { uuid } = await rack.provision('n1', 'active');
  await rack.stage('n1', { online: false });
  expect(await rack.provision('n1', 'deleted')).toMatchObject({
    provision_state: 'error',
    last_error: 'The teardown failed at power off. The BMC did not answer.',
  });
  expect(await rack.holders('n1')).toEqual([uuid]);
  await rack.stage('n1', { online: true });
  expect((await rack.provision('n1', 'deleted')).provision_state).toBe('available');
});

test('a step that cannot run is refused before anything starts', async () => {
  const { rack } = await withImage();
  const steps = [{ interface: 'raid', step: 'create_configuration', args: {}, priority: 90 }];
  await rack.api.ok('POST', '/deploy_templates', { name: 'CUSTOM_MIRROR', steps });
  await rack.api.ok('PUT', '/nodes/n1/traits/CUSTOM_MIRROR');
  await rack.edit('n1', { 'instance_info/traits': ['CUSTOM_MIRROR'] });
  const deploy = await rack.askProvision('n1', 'active');
  expect([deploy.status, JSON.stringify(deploy.body)]).toEqual([
    400,
    expect.stringContaining('raid.create_conf'),
  ]);

  await rack.provision('n1', 'manage');
  const clean_steps = [ERASE, { interface: 'bios', step: 'factory_reset' }];
  const clean = await rack.askProvision('n1', 'clean', { clean_steps });
  expect([clean.status, JSON.stringify(clean.body)]).toEqual([
    400,
    expect.stringContaining('bios.factory_reset'),
  ]);
  expect((await rack.machine('n1')).boots).toBe(0);
  expect((await rack.provision('n1', 'clean', { clean_steps: [ERASE] })).provision_state).toBe('manageable');
});

test.each([
  ['inspect', 'inspect', 'inspect failed', 'power off'],
  ['provide', 'erase', 'clean failed', 'power off'],
])('%s can be aborted', async (verb, action, state, power) => {
  const { rack } = await startRack();
  await rack.provision('n1', 'manage');
  await rack.stage('n1', { stalling: [action] });
  await rack.askProvision('n1', verb);
  await rack.untilStalled('n1', action);
  expect(await rack.provision('n1', 'abort')).toMatchObject({
    provision_state: state,
    power_state: power,
    maintenance: false,
    last_error: expect.stringContaining('aborted'),
  });
  await eventually(async () => (await rack.machine('n1')).stalled).toEqual([]);
});

test('an inspection fills in properties and keeps the others', async () => {
  const { rack } = await startRack();
  await rack.provision('n1', 'manage');
  await rack.edit('n1', { properties: { rack: 'A3', cpus: 1 } });
  expect(await rack.provision('n1', 'inspect')).toMatchObject({
    provision_state: 'manageable',
    properties: { rack: 'A3', cpus: 64, cpu_arch: 'x86_64' },
    inspection_finished_at: expect.any(String),
  });
});

test('a retired node is cleaned and not handed out again', async () => {
  const { rack } = await withImage();
  await rack.provision('n1', 'active');
  await rack.edit('n1', { retired: true });
  expect((await rack.provision('n1', 'deleted')).provision_state).toBe('manageable');
  expect((await rack.machine('n1')).disk).toBeNull();
  expect((await rack.askProvision('n1', 'provide')).status).toBeGreaterThanOrEqual(400);
});

test.each(['boot-device', 'on', 'ramdisk', 'write', 'off'])(
  'a deploy that restarts at %s ends well',
  async (action) => {
    const { rack, restart, image } = await withImage();
    await rack.stage('n1', { stalling: [action] });
    await rack.askProvision('n1', 'active');
    await rack.untilStalled('n1', action);
    await restart();
    expect(await rack.settled('n1')).toMatchObject({ provision_state: 'active', last_error: null });
    expect(await rack.machine('n1')).toMatchObject({ disk: image, boots: 2 });
    expect(await rack.list()).toHaveLength(1);
  },
);
