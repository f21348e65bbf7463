import { expect, onTestFinished, test } from 'vitest';
import { callBerth } from '../support/in-process.js';
import { HOST, lose, twoHosts } from './moving.js';

const lab = twoHosts();
const drain = (...args) => callBerth(['host', 'drain', '--data-dir', lab.cloud.dataDir, ...args]);

async function serverOnH1(name, action) {
  const { id } = await lab.admin.boot({ name, host: 'h1' });
  if (action) await lab.admin.perform(id, action);
  return id;
}

async function whereAndHow(id) {
  const server = await lab.admin.show(id);
  return `${server[HOST]} ${server.status}`;
}

test('a drain disables the host and moves each server as its state allows', async () => {
  const ids = [
    await serverOnH1('running'),
    await serverOnH1('paused', { pause: null }),
    await serverOnH1('stopped', { 'os-stop': null }),
  ];
  const { status, stdout } = await drain('h1');
  expect([status, stdout]).toEqual([0, expect.stringMatching(/has 3 servers.*\[3\/3\].*h1 is empty/s)]);
  expect(stdout).toContain(`running (${ids[0]}) moved live to h2`);
  expect(await Promise.all(ids.map(whereAndHow))).toEqual(['h2 ACTIVE', 'h2 PAUSED', 'h2 SHUTOFF']);
  expect((await lab.admin.serviceOf('h1')).status).toBe('disabled');
  expect(await lab.admin.guestsOn('h1')).toEqual([]);
});

test('a drain says what could not move, and why', async () => {
  const broken = await serverOnH1('broken');
  await serverOnH1('asleep', { suspend: null });
  const unconfirmed = await serverOnH1('unconfirmed', { migrate: null });
  await lab.admin.stage('h2', { failing: ['receive'] });
  const { status, stdout, stderr } = await drain('h1');
  expect([status, stderr]).toEqual([1, 'berth: 3 servers could not leave h1, which stays disabled.\n']);
  expect(stdout).toContain('h2: The simulated host was told to fail every receive.');
  expect(stdout).toContain('Resume it first.');
  expect(stdout).toContain(`${unconfirmed}\n    Its old disks are kept here`);
  expect(await lab.admin.migrations(broken)).toMatchObject([{ migration_type: 'live-migration' }]);
});

test('a server that cannot move live is restarted, unless that is forbidden', async () => {
  const setFeatures = async (features) => {
    await lab.admin.stage('h1', { cpu_features: features, online: false });
    await lab.admin.stage('h1', { online: true });
  };
  await setFeatures(['amx']);
  onTestFinished(() => setFeatures([]));
  const id = await serverOnH1('modern');
  expect(await drain('h1', '--live-only')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('CPU features amx'),
  });
  expect(await drain('h1')).toMatchObject({ status: 0, stdout: expect.stringContaining('was restarted') });
  expect(await whereAndHow(id)).toBe('h2 ACTIVE');
});

test('a dead host is evacuated only on request, and an unknown one is named', async () => {
  const id = await serverOnH1('stranded');
  await lose(lab.admin, 'h1');
  expect(await drain('h1')).toMatchObject({ status: 1, stdout: expect.stringContaining('--evacuate') });
  expect((await drain('h1', '--evacuate')).status).toBe(0);
  expect(await whereAndHow(id)).toBe('h2 ACTIVE');
  expect(await drain('h9')).toMatchObject({ status: 1, stderr: 'berth: There is no host h9.\n' });
});
