import { expect, test } from 'vitest';
import { eventually } from '../../support/cloud.js';
import { callBerth } from '../../support/in-process.js';
import { A, B, cleanable, oneTime, reusable, sharedLab } from './support.js';

const lab = sharedLab({ hosts: 2 });

const berthDevice = (...args) => callBerth(['device', ...args, '--data-dir', lab.cloud.dataDir]);
const useOnce = async () => lab.admin.destroy((await lab.boot()).id);
const untilCleaning = () => eventually(() => lab.stalledOn('h1')).toContain('clean');

test('the claim reserves the device, and only an operator gives it back', async () => {
  await lab.fit('h1', oneTime(A));
  await lab.admin.stage('h1', { stalling: ['create'] });
  const id = await lab.admin.create({ flavorRef: await lab.flavor('simulated-one-time:1') });
  expect(await lab.stock('h1')).toEqual({ used: 1, reserved: 1 });
  await lab.admin.stage('h1', { stalling: [] });
  await lab.admin.destroy(id);
  expect(await lab.stock('h1')).toEqual({ used: 0, reserved: 1 });
  expect((await lab.boot()).status).toBe('ERROR');

  // As `openstack resource provider inventory set` writes it, with defaults for all else.
  const path = `${await lab.pathOf('h1')}/inventories`;
  const { resource_provider_generation } = await lab.placement.ok('GET', path);
  const inventories = { CUSTOM_PCI_BE27_0002: { total: 1, reserved: 0 } };
  await lab.placement.ok('PUT', path, { resource_provider_generation, inventories });
  expect((await lab.boot()).status).toBe('ACTIVE');
});

test('it cannot be released while it is held', async () => {
  await lab.fit('h1', oneTime(A));
  const { id } = await lab.boot();
  expect((await lab.ask('release', 'h1')).status).toBe(409);
  expect((await lab.writeInventory('h1', { reserved: 0 })).status).toBe(200);
  expect(await lab.stock('h1')).toEqual({ used: 1, reserved: 1 });
  await lab.admin.destroy(id);
  expect(await lab.stock('h1')).toEqual({ used: 0, reserved: 1 });
});

test("Berth's claim also reserves a one-time-use provider that an operator made", async () => {
  const { placement, admin } = lab;
  const [root] = (await placement.ok('GET', '/resource_providers?name=h1')).resource_providers;
  const { uuid } = await placement.ok('POST', '/resource_providers', {
    name: 'drive',
    parent_provider_uuid: root.uuid,
  });
  const path = `/resource_providers/${uuid}`;
  await placement.ok('PUT', '/resource_classes/CUSTOM_DRIVE');
  await placement.ok('PUT', `${path}/traits`, {
    traits: ['HW_PCI_ONE_TIME_USE'],
    resource_provider_generation: 0,
  });
  await placement.ok('POST', `${path}/inventories`, { resource_class: 'CUSTOM_DRIVE', total: 1 });
  const inventory = () => placement.ok('GET', `${path}/inventories/CUSTOM_DRIVE`);

  const { id } = await admin.boot({ flavorRef: await lab.flavorWith({ 'resources:CUSTOM_DRIVE': '1' }) });
  expect((await admin.guestsOn('h1'))[0].devices).toBeUndefined();
  expect((await inventory()).reserved).toBe(1);
  await placement.ok('PUT', `${path}/inventories/CUSTOM_DRIVE`, { ...(await inventory()), reserved: 0 });
  await admin.destroy(id);
  expect((await inventory()).reserved).toBe(1);
  await placement.ok('DELETE', path);
});

test('a dry run, and a min_count that fails as a whole, leave it clean', async () => {
  await lab.fit('h1', oneTime(A));
  const server = { ...lab.admin.usual, flavorRef: await lab.flavor('simulated-one-time:1') };
  expect((await lab.admin.berth.post('/servers/dry-run', { server })).status).toBe(200);
  expect(await lab.stock('h1')).toEqual({ used: 0, reserved: 0 });
  expect((await lab.admin.boot({ ...server, min_count: 2 })).status).toBe('ERROR');
  expect(await lab.stock('h1')).toEqual({ used: 0, reserved: 0 });
  expect((await lab.boot()).status).toBe('ACTIVE');
});

test('a build that failed on a host leaves its device dirty', async () => {
  await lab.fit('h1', oneTime(A));
  await lab.admin.stage('h1', { failing: ['start'] });
  expect((await lab.boot()).status).toBe('ERROR');
  expect(await lab.stock('h1')).toEqual({ used: 0, reserved: 1 });
});

test('the cleaning command releases it, and until then nobody gets it', async () => {
  await lab.fit('h1', cleanable(A));
  await lab.admin.stage('h1', { stalling: ['clean'] });
  await useOnce();
  expect(await lab.device('h1')).toMatchObject({ state: 'cleaning', needs_cleaning: true });
  expect((await lab.boot()).status).toBe('ERROR');
  await untilCleaning();
  expect((await lab.ask('clean', 'h1')).status).toBe(202);
  expect(await lab.stalledOn('h1')).toEqual(['clean']);

  await lab.admin.stage('h1', { stalling: [] });
  await lab.becomes('h1', { state: 'available', needs_cleaning: false });
  expect((await lab.boot()).status).toBe('ACTIVE');
});

test('a cleaning waits for a host that is down, and outlasts a restart', async () => {
  await lab.fit('h1', cleanable(A));
  await lab.admin.stage('h1', { stalling: ['clean'] });
  await useOnce();
  await untilCleaning();
  await lab.admin.stage('h1', { online: false });
  lab.cloud.clock.advance(120_000);
  await eventually(async () => (await lab.admin.serviceOf('h1')).state).toBe('down');
  expect(await lab.device('h1')).toMatchObject({ state: 'cleaning', cleaning_failure: null });

  await lab.cloud.restart();
  await lab.becomes('h1', { state: 'available', cleanable: true });
});

test('a late success does not release a device that has been used again', async () => {
  await lab.fit('h1', cleanable(A));
  await lab.admin.stage('h1', { stalling: ['clean'] });
  await useOnce();
  await untilCleaning();
  await lab.writeInventory('h1', { reserved: 0 });
  const { id } = await lab.boot();
  await lab.fit('h1', oneTime(A));
  await lab.admin.destroy(id);

  await lab.admin.stage('h1', { stalling: [] });
  await eventually(() => lab.stalledOn('h1')).toEqual([]);
  expect((await lab.boot()).status).toBe('ERROR');
  expect(await lab.device('h1')).toMatchObject({ state: 'needs-cleaning' });
});

test('berth device shows what needs cleaning and why, cleans it again, and releases', async () => {
  await lab.fit('h1', cleanable(A), reusable(B));
  await lab.admin.stage('h1', { failing: ['clean'] });
  await useOnce();
  await lab.fit('h2', oneTime(A));
  await useOnce();
  const { id } = await lab.boot('simulated:1');
  await lab.becomes('h1', { state: 'needs-cleaning' });
  expect((await berthDevice('list')).stdout.replace(id, 'ID')).toMatchInlineSnapshot(`
    "Host  Address       Ids        Use       State           Holder
    h1    0000:3b:00.0  be27:0002  one-time  needs-cleaning
    h1    0000:d8:1f.7  be27:0001  reusable  in-use          server ID
    h2    0000:3b:00.0  be27:0002  one-time  needs-cleaning

    Cleaning 0000:3b:00.0 of h1 failed: The simulated host was told to fail every clean.
    "
  `);

  await lab.admin.stage('h1', { failing: [] });
  expect(await berthDevice('clean', 'h1', '3B:00.0')).toMatchObject({
    status: 0,
    stdout: `Asked for the cleaning of ${A} of h1.\n`,
  });
  await lab.becomes('h1', { state: 'available', cleaning_failure: null });
  const dirty = JSON.parse((await berthDevice('list', '--needs-cleaning', '--json')).stdout);
  expect(dirty).toEqual({ devices: [await lab.device('h2')] });
  expect(await berthDevice('release', 'h2', A)).toMatchObject({
    status: 0,
    stdout: `Released ${A} of h2.\n`,
  });
  expect((await berthDevice('list', '--needs-cleaning')).stdout).toBe('No device needs cleaning.\n');
});

test('berth device says why it cannot', async () => {
  await lab.fit('h1', oneTime(A), reusable(B));
  await useOnce();
  for (const [args, reason] of [
    [['list', '--host', 'h9'], 'Host h9 could not be found.'],
    [['release', 'h2', A], `Host h2 has no device ${A}.`],
    [['release', 'h1', '3b'], "'3b' is not a PCI address"],
    [['clean', 'h1', A], 'has no cleaning command'],
    [['clean', 'h1', B], 'needs no cleaning'],
  ]) {
    expect(await berthDevice(...args)).toEqual({
      status: 1,
      stdout: '',
      stderr: expect.stringContaining(reason),
    });
  }
  expect((await lab.ask('release', 'h1', '0000:3b:0.0')).status).toBe(404);
});

test('only an admin sees or releases devices', async () => {
  await lab.fit('h1', oneTime(A));
  const { berth } = await lab.admin.addTenant('member');
  const replies = [
    await berth.get('/devices'),
    await berth.post(`/devices/h1/${A}/release`),
    await berth.post(`/devices/h1/${A}/clean`),
  ];
  expect(replies.map((reply) => reply.status)).toEqual([403, 403, 403]);
});
