import { describe, expect, onTestFinished, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import {
  bindings,
  CONFIRM,
  consumers,
  copies,
  editVcpus,
  expectWholeOn,
  HOST,
  heal,
  LIVE,
  lose,
  MOVES,
  REVERT,
  resizeInPlace,
  twoHosts,
  untilTornDown,
} from './moving.js';

const lab = twoHosts();
const bootOnH1 = async (fields) => (await lab.admin.boot({ host: 'h1', ...fields })).id;
const statusOf = async (id) => (await lab.admin.migrations(id))[0].status;

describe.each([
  ['reserved', { reserved: 64 }],
  ['allocation_ratio', { allocation_ratio: 0.01 }],
])('a host made over capacity by %s', (_, change) => {
  const overfill = async () => onTestFinished(await editVcpus(lab.admin, 'h1', change));

  test.each(Object.keys(MOVES))('is left by a %s', async (kind) => {
    const { admin } = lab;
    const id = await bootOnH1();
    await overfill();
    await MOVES[kind](lab, id);
    if ((await admin.settled(id)).status === 'VERIFY_RESIZE') await admin.perform(id, CONFIRM);
    await heal(admin);
    await untilTornDown(lab.cloud);
    await expectWholeOn(admin, id, 'h2', { vcpus: kind === 'resize' ? 4 : 1 });
    expect((await admin.show(id)).status).toBe('ACTIVE');
    expect(['confirmed', 'completed', 'done']).toContain(await statusOf(id));
  });

  test('takes a server back on a revert', async () => {
    const { admin } = lab;
    const id = await bootOnH1();
    await overfill();
    await resizeInPlace(lab, id);
    expect(await admin.settled(id)).toMatchObject({ status: 'VERIFY_RESIZE', [HOST]: 'h2' });
    expect((await admin.perform(id, REVERT)).status).toBe('ACTIVE');
    await expectWholeOn(admin, id, 'h1');
    expect(await statusOf(id)).toBe('reverted');
  });

  test('lets a server shrink where it is, even when disabled', async () => {
    const { admin } = lab;
    const id = await bootOnH1({ flavorRef: lab.large });
    await overfill();
    for (const host of ['h1', 'h2']) await admin.setService(host, { status: 'disabled' });
    await admin.perform(id, { resize: { flavorRef: await admin.makeFlavor({ vcpus: 2, disk: 2 }) } });
    expect(await consumers(admin)).toMatchObject([{ host: 'h1', type: 'MIGRATION', vcpus: 4 }]);
    await admin.perform(id, CONFIRM);
    await expectWholeOn(admin, id, 'h1', { vcpus: 2 });
  });
});

test('while it moves, the migration holds the source and the ports are ready on the destination', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  await admin.stage('h1', { stalling: ['send'] });
  await MOVES.resize(lab, id);
  await admin.untilStalled('h1', 'send');
  const [migration] = await admin.migrations(id);
  expect(migration).toMatchObject({
    migration_type: 'resize',
    status: 'migrating',
    source_compute: 'h1',
    dest_compute: 'h2',
  });
  expect(await consumers(admin)).toEqual([
    { host: 'h1', id: migration.uuid, type: 'MIGRATION', vcpus: 1 },
    { host: 'h2', id, type: 'INSTANCE', vcpus: 4 },
  ]);
  expect(await bindings(admin, id)).toEqual(['h1 ACTIVE', 'h2 INACTIVE']);
  expect(await admin.show(id)).toMatchObject({ status: 'RESIZE', [HOST]: 'h1' });
  expect((await admin.act(id, { 'os-stop': null })).status).toBe(409);
  expect((await admin.compute.delete(`/os-services/${(await admin.serviceOf('h2')).id}`)).status).toBe(409);
});

test('a resize in place claims only the increase', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  onTestFinished(await editVcpus(admin, 'h1', { reserved: 60 }));
  await resizeInPlace(lab, id);
  expect(await admin.settled(id)).toMatchObject({ status: 'VERIFY_RESIZE', [HOST]: 'h1' });
  const held = (await consumers(admin)).map(({ type, vcpus }) => `${type} ${vcpus}`);
  expect(held.sort()).toEqual(['INSTANCE 3', 'MIGRATION 1']);
  await admin.perform(id, REVERT);
  await expectWholeOn(admin, id, 'h1');
  await resizeInPlace(lab, id);
  await admin.settled(id);
  await admin.perform(id, CONFIRM);
  await expectWholeOn(admin, id, 'h1', { vcpus: 4 });
});

test('a stopped server stays stopped, and a paused one paused', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  await admin.perform(id, { pause: null });
  expect((await admin.perform(id, LIVE)).status).toBe('PAUSED');
  await expectWholeOn(admin, id, 'h2', { state: 'paused' });
  await admin.perform(id, { unpause: null });
  await admin.perform(id, { 'os-stop': null });
  await admin.perform(id, { migrate: { host: 'h1' } });
  expect((await admin.perform(id, CONFIRM)).status).toBe('SHUTOFF');
  await MOVES.evacuation(lab, id);
  expect((await admin.settled(id)).status).toBe('SHUTOFF');
  await heal(admin);
  await untilTornDown(lab.cloud);
  await expectWholeOn(admin, id, 'h2', { state: 'off' });
});

test('a failed live migration leaves no binding that blocks the next', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  await admin.stage('h2', { failing: ['receive'] });
  expect((await admin.perform(id, LIVE)).status).toBe('ACTIVE');
  expect(await bindings(admin, id)).toEqual(['h1 ACTIVE']);
  expect((await admin.lastAction(id)).traceback).toContain(
    'h2: The simulated host was told to fail every receive.',
  );
  await heal(admin);
  await admin.perform(id, LIVE);
  await expectWholeOn(admin, id, 'h2');
  expect((await admin.guestsOn('h2'))[0].boots).toBe(1);
});

test('a live migration shows its progress, and can be aborted or hurried', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  const begin = async () => {
    await admin.act(id, LIVE);
    await admin.untilStalled('h1', 'send');
    const [migration] = (await admin.compute.ok('GET', `/servers/${id}/migrations`)).migrations;
    expect(migration).toMatchObject({ status: 'running', memory_total_bytes: 512 * 1024 ** 2 });
    return `/servers/${id}/migrations/${migration.id}`;
  };
  await admin.stage('h1', { stalling: ['send'] });
  const aborted = await begin();
  expect((await admin.show(id)).status).toBe('MIGRATING');
  expect((await admin.compute.delete(`${aborted}0`)).status).toBe(404);
  expect((await admin.compute.delete(aborted)).status).toBe(202);
  expect((await admin.settled(id)).status).toBe('ACTIVE');
  await expectWholeOn(admin, id, 'h1');
  expect(await statusOf(id)).toBe('cancelled');
  expect((await admin.compute.delete(aborted)).status).toBe(409);

  await admin.compute.ok('POST', `${await begin()}/action`, { force_complete: null });
  await admin.settled(id);
  await expectWholeOn(admin, id, 'h2');
});

test('a live migration needs every feature of the source CPU, and a cold one does not', async () => {
  const { admin } = lab;
  const setFeatures = async (features) => {
    await admin.stage('h1', { cpu_features: features, online: false });
    await admin.stage('h1', { online: true });
  };
  await setFeatures(['avx512f']);
  onTestFinished(() => setFeatures([]));
  const id = await bootOnH1();
  await admin.perform(id, LIVE);
  expect((await admin.lastAction(id)).traceback).toContain('1 lacks the CPU features avx512f');
  expect(await admin.migrations(id)).toMatchObject([{ status: 'error', dest_compute: null }]);
  await expectWholeOn(admin, id, 'h1');
  const early = await admin.computeAt('2.33').post(`/servers/${id}/action`, LIVE);
  expect([early.status, early.body.badRequest.message]).toEqual([400, expect.stringContaining('avx512f')]);
  expect((await admin.perform(id, { migrate: null }))[HOST]).toBe('h2');
});

test('an evacuated guest keeps its claim until its host returns and destroys it', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  expect((await admin.act(id, { evacuate: {} })).status).toBe(400);
  await MOVES.evacuation(lab, id);
  expect(await admin.settled(id)).toMatchObject({ status: 'ACTIVE', [HOST]: 'h2' });
  expect(await consumers(admin)).toMatchObject([
    { host: 'h1', type: 'TEARDOWN' },
    { host: 'h2', type: 'INSTANCE' },
  ]);
  // The host is still forced down, so it is sent no command: its welcome alone clears it.
  await admin.stage('h1', { online: true });
  expect(await copies(admin, id)).toEqual(['h2 running']);
  await heal(admin);
  await untilTornDown(lab.cloud);
  await admin.perform(id, LIVE);
  await expectWholeOn(admin, id, 'h1');
});

test('an evacuation with nowhere to go says why, and the server recovers with its host', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  await admin.setService('h2', { status: 'disabled' });
  await MOVES.evacuation(lab, id);
  expect(await admin.show(id)).toMatchObject({
    status: 'ERROR',
    fault: { message: expect.stringContaining('disabled') },
  });
  await heal(admin);
  await eventually(async () => (await admin.show(id)).status).toBe('ACTIVE');
  await expectWholeOn(admin, id, 'h1');
});

test.each([
  ['os-stop', 'SHUTOFF'],
  ['rescue', 'RESCUE'],
])('a refused evacuation after %s ends when the host is no longer forced down', async (action, status) => {
  const { admin } = lab;
  const id = await bootOnH1();
  await admin.perform(id, { [action]: null });
  await admin.setService('h2', { status: 'disabled' });
  await admin.setService('h1', { forced_down: true });
  expect((await admin.perform(id, { evacuate: {} })).status).toBe('ERROR');
  await admin.setService('h1', { forced_down: false });
  await eventually(async () => (await admin.show(id)).status).toBe(status);
});

test('a resize can be confirmed without its source, and reverted without its destination', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  await admin.perform(id, { migrate: null });
  await lose(admin, 'h2');
  expect(await admin.perform(id, REVERT)).toMatchObject({ status: 'ACTIVE', [HOST]: 'h1' });
  await heal(admin);
  await untilTornDown(lab.cloud);

  await admin.perform(id, { migrate: null });
  await lose(admin, 'h1');
  expect((await admin.act(id, REVERT)).status).toBe(409);
  expect(await admin.perform(id, CONFIRM)).toMatchObject({ status: 'ACTIVE', [HOST]: 'h2' });
});

test('a refused move changes nothing', async () => {
  const { admin } = lab;
  const id = await bootOnH1({ flavorRef: lab.large });
  const member = await admin.addTenant('mover');
  const own = (await member.boot()).id;
  const refusals = [
    [admin, id, { resize: { flavorRef: lab.large } }, 400],
    [admin, id, { resize: { flavorRef: admin.usual.flavorRef } }, 400],
    [admin, id, { resize: { flavorRef: 'none' } }, 400],
    [admin, id, { resize: { flavorRef: await admin.makeFlavor({ vcpus: 21, disk: 2 }) } }, 403],
    [admin, id, { migrate: { host: 'h1' } }, 400],
    [admin, id, { migrate: { host: 'h9' } }, 400],
    [admin, id, { evacuate: { host: 'h9' } }, 404],
    [admin, id, CONFIRM, 409],
    [admin, id, REVERT, 409],
    [member, own, { migrate: null }, 403],
    [member, own, LIVE, 403],
    [member, own, { evacuate: {} }, 403],
  ];
  for (const [tenant, server, action, status] of refusals) {
    expect([action, (await tenant.act(server, action)).status]).toEqual([action, status]);
  }
  await member.destroy(own);
  expect(await admin.migrations(id)).toEqual([]);
  await expectWholeOn(admin, id, 'h1', { vcpus: 4 });
});

test('of many requests to move one server, one is accepted', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  await admin.stage('h1', { stalling: ['send'] });
  const actions = [LIVE, { migrate: null }, LIVE, { migrate: null }, LIVE, { migrate: null }];
  const replies = await Promise.all(actions.map((action) => admin.act(id, action)));
  expect(replies.map(({ status }) => status).sort()).toEqual([202, 409, 409, 409, 409, 409]);
  expect(await admin.migrations(id)).toHaveLength(1);
});
