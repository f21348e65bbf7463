import { expect, test } from 'vitest';
import { eventually } from '../../support/cloud.js';
import { A, B, cleanable, oneTime, sharedLab } from './support.js';

const lab = sharedLab({ hosts: 2 });

const HELD = { used: 1, reserved: 1 };
const DIRTY = { used: 0, reserved: 1 };
const CLEAN = { used: 0, reserved: 0 };

/** The server's status and host, once the action has ended. */
async function after(id, action) {
  await lab.admin.compute.ok('POST', `/servers/${id}/action`, action);
  const server = await lab.admin.settled(id);
  return [server.status, server['OS-EXT-SRV-ATTR:host']];
}

/** Each host has a device, at an address of its own, and a server holds the first. */
async function bootOnFirst(kind = oneTime) {
  await lab.fit('h1', kind(A));
  await lab.fit('h2', kind(B));
  return (await lab.boot('simulated-one-time:1', { host: 'h1' })).id;
}

const stocks = async () => [await lab.stock('h1', A), await lab.stock('h2', B)];

test('a server moves cold off its one-time-use device, which nobody gets until an operator releases it', async () => {
  const id = await bootOnFirst();
  expect(await after(id, { migrate: null })).toEqual(['VERIFY_RESIZE', 'h2']);
  expect(await stocks()).toEqual([HELD, HELD]);
  expect((await lab.device('h1')).holder).toMatchObject({ type: 'MIGRATION', server_id: id });
  expect(await after(id, { confirmResize: null })).toEqual(['ACTIVE', 'h2']);
  expect(await stocks()).toEqual([DIRTY, HELD]);
  expect(await lab.admin.guestsOn('h2')).toMatchObject([{ id, state: 'running', devices: [B] }]);

  const refused = await lab.boot();
  expect(refused.status).toBe('ERROR');
  expect(refused.fault.message).toContain('No valid host');
  await lab.writeInventory('h1', { reserved: 0 });
  const second = await lab.boot();
  expect(await lab.admin.guestsOn('h1')).toMatchObject([{ id: second.id, state: 'running', devices: [A] }]);
});

test('a revert gives the server its old device, uncleaned, and the other is cleaned', async () => {
  const id = await bootOnFirst(cleanable);
  await after(id, { migrate: null });
  expect(await after(id, { revertResize: null })).toEqual(['ACTIVE', 'h1']);
  expect(await lab.admin.guestsOn('h1')).toMatchObject([{ id, state: 'running', devices: [A] }]);
  await eventually(stocks).toEqual([HELD, CLEAN]);
});

test('a move that fails leaves the server with its device', async () => {
  const id = await bootOnFirst();
  await lab.admin.stage('h2', { failing: ['receive'] });
  expect(await after(id, { migrate: null })).toEqual(['ACTIVE', 'h1']);
  expect(await lab.admin.guestsOn('h1')).toMatchObject([{ id, state: 'running', devices: [A] }]);
  expect(await stocks()).toEqual([HELD, DIRTY]);
});

test('a resize on the same host keeps the device, and spoils no other', async () => {
  await lab.fit('h1', oneTime(B));
  const { id } = await lab.boot();
  await lab.fit('h1', oneTime(A), oneTime(B));
  const resize = { flavorRef: await lab.flavor('simulated-one-time:1', { vcpus: 2 }) };
  for (const ending of [{ revertResize: null }, { confirmResize: null }]) {
    expect(await after(id, { resize })).toEqual(['VERIFY_RESIZE', 'h1']);
    expect(await after(id, ending)).toEqual(['ACTIVE', 'h1']);
    expect([await lab.stock('h1', A), await lab.stock('h1', B)]).toEqual([CLEAN, HELD]);
    expect(await lab.admin.guestsOn('h1')).toMatchObject([{ id, state: 'running', devices: [B] }]);
  }
});

test('a resize can add a device, and drop them all', async () => {
  await lab.fit('h1', oneTime(A), oneTime(B));
  const { id } = await lab.boot();
  await after(id, { resize: { flavorRef: await lab.flavor('simulated-one-time:2') } });
  await after(id, { confirmResize: null });
  expect((await lab.admin.guestsOn('h1'))[0].devices).toEqual([A, B]);

  await after(id, { resize: { flavorRef: await lab.admin.makeFlavor() } });
  expect((await lab.list()).map((device) => device.state)).toEqual(['in-use', 'in-use']);
  await after(id, { confirmResize: null });
  expect((await lab.admin.guestsOn('h1'))[0].devices).toBeUndefined();
  expect([await lab.stock('h1', A), await lab.stock('h1', B)]).toEqual([DIRTY, DIRTY]);
});

test('a rebuild keeps the device, and a shelved server comes back to a clean one', async () => {
  const id = await bootOnFirst();
  expect(await after(id, { rebuild: { imageRef: await lab.admin.makeImage() } })).toEqual(['ACTIVE', 'h1']);
  expect(await stocks()).toEqual([HELD, CLEAN]);
  await after(id, { shelve: null });
  await eventually(stocks).toEqual([DIRTY, CLEAN]);
  expect(await after(id, { unshelve: null })).toEqual(['ACTIVE', 'h2']);
  expect(await lab.admin.guestsOn('h2')).toMatchObject([{ id, devices: [B] }]);
});

test('a live migration is refused, and spoils nothing', async () => {
  const id = await bootOnFirst();
  await lab.admin.act(id, { 'os-migrateLive': { host: null, block_migration: 'auto' } });
  expect((await lab.admin.settled(id))['OS-EXT-SRV-ATTR:host']).toBe('h1');
  expect(await stocks()).toEqual([HELD, CLEAN]);
});

test('after an evacuation, the old device is cleaned only once its host has destroyed the stale guest', async () => {
  const id = await bootOnFirst(cleanable);
  const service = `/os-services/${(await lab.admin.serviceOf('h1')).id}`;
  await lab.admin.stage('h1', { online: false });
  await lab.admin.compute.ok('PUT', service, { forced_down: true });
  expect(await after(id, { evacuate: {} })).toEqual(['ACTIVE', 'h2']);
  expect(await lab.admin.guestsOn('h2')).toMatchObject([{ id, devices: [B] }]);
  expect(await lab.device('h1')).toMatchObject({ state: 'in-use', holder: { server_id: id } });

  await lab.admin.stage('h1', { online: true, stalling: ['clean'] });
  await lab.admin.compute.ok('PUT', service, { forced_down: false });
  await eventually(() => lab.stalledOn('h1')).toEqual(['clean']);
  expect(await lab.admin.guestsOn('h1')).toEqual([]);
  expect(await stocks()).toEqual([DIRTY, HELD]);
  await lab.admin.stage('h1', { stalling: [] });
  await eventually(stocks).toEqual([CLEAN, HELD]);
});
