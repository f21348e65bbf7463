// A host that fails a delete still has the guest, in whatever state it was.
import { expect, test } from 'vitest';
import { eventually, startCloud } from '../support/cloud.js';

const HARD_REBOOT = { reboot: { type: 'HARD' } };

async function bootOne() {
  const { admin } = await startCloud({ hosts: 1 });
  return { admin, id: (await admin.boot()).id };
}

async function failDelete(admin, id) {
  await admin.stage('h1', { failing: ['destroy'] });
  await admin.compute.ok('DELETE', `/servers/${id}`);
  const server = await admin.settled(id);
  await admin.stage('h1', { failing: [], stalling: [] });
  expect(await admin.lastAction(id)).toMatchObject({ action: 'delete', result: 'Error' });
  return server;
}

async function expectActiveWith(admin, id, vcpus) {
  await eventually(() => admin.show(id)).toMatchObject({ status: 'ACTIVE', flavor: { vcpus } });
  expect(await admin.consoleLog(id)).toContain(`Processors: ${vcpus}\n`);
  expect(await admin.usage()).toEqual({ h1: vcpus });
  expect((await admin.compute.ok('GET', '/limits')).limits.absolute.totalCoresUsed).toBe(vcpus);
  await admin.destroy(id);
  await admin.expectNothingLeft();
}

test('a resize that it overtook is undone by a hard reboot', async () => {
  const { admin, id } = await bootOne();
  await admin.stage('h1', { stalling: ['resize'] });
  await admin.act(id, { resize: { flavorRef: await admin.makeFlavor({ vcpus: 4 }) } });
  await admin.untilStalled('h1', 'resize');
  expect((await failDelete(admin, id)).status).toBe('ERROR');

  await admin.perform(id, HARD_REBOOT);
  await expectActiveWith(admin, id, 1);
});

test.each([
  ['confirmResize', 4],
  ['revertResize', 1],
])('a resize that awaited its end still takes a %s', async (ending, vcpus) => {
  const { admin, id } = await bootOne();
  await admin.perform(id, { resize: { flavorRef: await admin.makeFlavor({ vcpus: 4 }) } });
  expect((await failDelete(admin, id)).status).toBe('VERIFY_RESIZE');

  await admin.perform(id, { [ending]: null });
  await expectActiveWith(admin, id, vcpus);
});

test.each([
  ['a hard reboot', [HARD_REBOOT]],
  ['a stop and a start', [{ 'os-stop': null }, { 'os-start': null }]],
])('a rescued server is on its own disk after %s', async (_name, actions) => {
  const { admin, id } = await bootOne();
  const rescueImage = await admin.makeImage();
  await admin.perform(id, { rescue: { rescue_image_ref: rescueImage } });
  expect((await failDelete(admin, id)).status).toBe('ERROR');
  expect(await admin.consoleLog(id)).toContain(rescueImage);

  for (const action of actions) await admin.perform(id, action);
  expect(await admin.consoleLog(id)).not.toContain(rescueImage);
  await expectActiveWith(admin, id, 1);
});

test('a rescued server reads RESCUE again once its host has reconnected', async () => {
  const { admin, id } = await bootOne();
  await admin.perform(id, { rescue: {} });
  expect((await failDelete(admin, id)).status).toBe('ERROR');

  await admin.stage('h1', { online: false });
  await admin.stage('h1', { online: true });
  await eventually(() => admin.show(id)).toMatchObject({ status: 'RESCUE' });
});
