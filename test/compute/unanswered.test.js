// A host that does not answer a command may have carried it out, or may do so later.
import { describe, expect, test } from 'vitest';
import { RECONNECT_GRACE_MS } from '../../src/fleet/index.ts';
import { eventually, startCloud } from '../support/cloud.js';
import { hostOf } from '../support/scheduling.js';

const COMMAND_TIMEOUT_MS = 5 * 60_000;

/** Moves a server from h1 to h2, and asks for an ending whose destroy stalls on `host`. */
async function stallEnding(ending, host) {
  const cloud = await startCloud();
  const { admin } = cloud;
  const { id } = await admin.boot({ host: 'h1' });
  await admin.perform(id, { migrate: null });
  await admin.stage(host, { stalling: ['destroy'] });
  await admin.act(id, { [ending]: null });
  await admin.untilStalled(host, 'destroy');
  return { ...cloud, id };
}

describe('a revert whose new host is too slow to destroy its copy', () => {
  async function halfReverted() {
    const { admin, clock, id } = await stallEnding('revertResize', 'h2');
    clock.advance(COMMAND_TIMEOUT_MS);
    expect(await admin.settled(id)).toMatchObject({ status: 'VERIFY_RESIZE' });
    return { admin, id };
  }

  test('cannot be followed by a confirm, which would destroy the other copy too', async () => {
    const { admin, id } = await halfReverted();
    expect((await admin.act(id, { confirmResize: null })).status).toBe(409);

    await admin.stage('h2', { stalling: [] });
    const server = await admin.perform(id, { revertResize: null });
    expect([server.status, hostOf(server)]).toEqual(['ACTIVE', 'h1']);
    expect(await admin.guestsOn('h1')).toMatchObject([{ id, state: 'running' }]);
  });

  test('can once the old host is forced down', async () => {
    const { admin, id } = await halfReverted();
    await admin.setService('h1', { forced_down: true });
    expect((await admin.act(id, { confirmResize: null })).status).toBe(204);
  });
});

test('a confirm that a restart cuts off, and that then finds its new host down, stays half done', async () => {
  const { admin, restart, id } = await stallEnding('confirmResize', 'h1');
  await admin.setService('h2', { forced_down: true });
  await restart();
  await admin.settled(id);
  expect(await admin.migrations(id)).toMatchObject([{ status: 'confirming' }]);

  await admin.setService('h2', { forced_down: false });
  expect((await admin.act(id, { revertResize: null })).body.conflictingRequest.message).toContain(
    'half done',
  );
  expect(await admin.perform(id, { confirmResize: null })).toMatchObject({ status: 'ACTIVE' });
});

describe('a detach that the host does after it was cut off', () => {
  async function lostDetach() {
    const { admin, clock } = await startCloud({ hosts: 1 });
    const { id } = await admin.boot();
    const [port] = await admin.ports();
    await admin.stage('h1', { stalling: ['plug'] });
    await admin.compute.ok('DELETE', `/servers/${id}/os-interface/${port.id}`);
    await admin.untilStalled('h1', 'plug');
    await admin.stage('h1', { online: false });
    await admin.stage('h1', { stalling: [] });
    clock.advance(RECONNECT_GRACE_MS);
    await admin.settled(id);
    expect(await admin.lastAction(id)).toMatchObject({ action: 'detach_interface', result: 'Error' });
    return { admin, id, port };
  }

  test('is undone when the host is back, as the server kept the port', async () => {
    const { admin, id, port } = await lostDetach();
    await admin.stage('h1', { online: true });
    await eventually(() => admin.consoleLog(id)).toContain(port.mac_address);
    await admin.settled(id);
    await eventually(() => admin.ports()).toMatchObject([{ id: port.id, status: 'ACTIVE' }]);
  });

  test('leaves no work behind a host that is deleted', async () => {
    const { admin, id } = await lostDetach();
    await admin.destroy(id);
    await admin.compute.ok('DELETE', `/os-services/${(await admin.serviceOf('h1')).id}`);
    expect((await admin.berth.ok('GET', '/operations?status=running')).operations).toEqual([]);
  });
});

describe('an evacuation that fails, of a server with a resize open on its host,', () => {
  async function failEvacuation({ admin, clock }, id) {
    await admin.stage('h1', { online: false });
    await admin.stage('h1', { stalling: [] });
    clock.advance(RECONNECT_GRACE_MS);
    await admin.settled(id);
    await admin.stage('h2', { failing: ['create'] });
    return admin.perform(id, { evacuate: {} });
  }

  async function expectOldSize(admin, id) {
    await eventually(() => admin.show(id)).toMatchObject({ status: 'ACTIVE', flavor: { vcpus: 1 } });
    expect(await admin.consoleLog(id)).toContain('Processors: 1\n');
    expect(await admin.usage()).toEqual({ h1: 1, h2: 0 });
    await admin.destroy(id);
    await admin.expectNothingLeft();
  }

  test('still undoes the resize that the host never answered', async () => {
    const cloud = await startCloud();
    const { admin } = cloud;
    const { id } = await admin.boot({ host: 'h1' });
    await admin.stage('h1', { stalling: ['resize'] });
    await admin.act(id, { resize: { flavorRef: await admin.makeFlavor({ vcpus: 4 }) } });
    await admin.untilStalled('h1', 'resize');
    expect(await failEvacuation(cloud, id)).toMatchObject({ status: 'ERROR' });

    await admin.stage('h1', { online: true });
    await expectOldSize(admin, id);
  });

  test('still lets the resize be reverted', async () => {
    const cloud = await startCloud();
    const { admin } = cloud;
    const { id } = await admin.boot({ host: 'h1' });
    await admin.perform(id, { resize: { flavorRef: await admin.makeFlavor({ vcpus: 4 }) } });
    expect(await failEvacuation(cloud, id)).toMatchObject({ status: 'VERIFY_RESIZE' });

    await admin.stage('h1', { online: true });
    await admin.perform(id, { revertResize: null });
    await expectOldSize(admin, id);
  });
});
