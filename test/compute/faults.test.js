import { describe, expect, test } from 'vitest';
import { RECONNECT_GRACE_MS } from '../../src/fleet/index.ts';
import { eventually, startCloud } from '../support/cloud.js';

const hostOf = (server) => server['OS-EXT-SRV-ATTR:host'];

/** The emptier host is tried first, so a server on h2 makes that h1. */
async function cloudThatTriesH1First() {
  const cloud = await startCloud();
  await cloud.admin.boot({ host: 'h2', networks: 'none' });
  return cloud;
}

async function lastEvent(admin, id) {
  const [action] = (await admin.compute.ok('GET', `/servers/${id}/os-instance-actions`)).instanceActions;
  const path = `/servers/${id}/os-instance-actions/${action.request_id}`;
  return (await admin.compute.ok('GET', path)).instanceAction.events[0];
}

describe('a build that fails on a host (LP 1160442)', () => {
  test('moves to another with the same one port', async () => {
    const { admin } = await cloudThatTriesH1First();
    await admin.stage('h1', { failing: ['start'], delay_ms: 300 });
    const id = await admin.create();
    const [first] = await admin.ports();
    expect(first['binding:host_id']).toBe('h1');

    expect(await admin.settled(id)).toMatchObject({ status: 'ACTIVE', 'OS-EXT-SRV-ATTR:host': 'h2' });
    const same = { id: first.id, mac_address: first.mac_address, fixed_ips: first.fixed_ips };
    expect(await admin.ports()).toMatchObject([
      { ...same, device_id: id, status: 'ACTIVE', 'binding:host_id': 'h2' },
    ]);
    expect(await admin.usage()).toEqual({ h1: 0, h2: 2 });
    expect(await admin.guestsOn('h1')).toEqual([]);
  });

  test("and on all others removes the ports made for it, and leaves the user's unbound", async () => {
    const { admin } = await startCloud();
    const { port } = await admin.network.ok('POST', '/ports', { port: { network_id: admin.networkId } });
    for (const host of ['h1', 'h2']) await admin.stage(host, { failing: ['create'] });

    const server = await admin.boot({ networks: [{ uuid: admin.networkId }, { port: port.id }] });
    expect(server).toMatchObject({ status: 'ERROR', addresses: {}, 'OS-EXT-SRV-ATTR:host': null });
    expect(server.fault.message).toBe('No valid host was found. 2 hosts: 2 failed this build already.');
    expect(server.fault.details).toContain('h1: The simulated host was told to fail every create.');
    const unbound = { device_id: '', device_owner: '', 'binding:host_id': '', 'binding:vif_type': 'unbound' };
    expect(await admin.ports()).toMatchObject([{ id: port.id, status: 'DOWN', ...unbound }]);
    expect(await admin.usage()).toEqual({ h1: 0, h2: 0 });

    await admin.destroy(server.id);
    await admin.network.ok('DELETE', `/ports/${port.id}`);
    await admin.expectNothingLeft();
  });

  test('gives up after three hosts, and names them to an admin only', async () => {
    const { admin } = await startCloud({ hosts: 4 });
    for (const host of ['h1', 'h2', 'h3', 'h4']) await admin.stage(host, { failing: ['create'] });
    const member = await admin.addTenant('lab');
    const server = await member.boot();
    expect(server.fault).toEqual({
      code: 500,
      created: expect.any(String),
      message: expect.stringContaining('3 hosts'),
    });
    expect((await admin.show(server.id)).fault.details.split('\n')).toHaveLength(3);
  });

  test('keeps its claim there until the host has cleaned up', async () => {
    const { admin } = await cloudThatTriesH1First();
    await admin.stage('h1', { failing: ['start', 'destroy'] });
    expect(hostOf(await admin.boot())).toBe('h2');
    expect(await admin.usage()).toEqual({ h1: 1, h2: 2 });

    await admin.stage('h1', { failing: [] });
    await eventually(() => admin.usage()).toEqual({ h1: 0, h2: 2 });
    expect(await admin.guestsOn('h1')).toEqual([]);
  });

  test('that falls silent moves on, and the stray guest goes when the host is back', async () => {
    const { admin, clock } = await cloudThatTriesH1First();
    await admin.stage('h1', { replies_to_lose: 100 });
    const id = await admin.create();
    await eventually(() => admin.guestsOn('h1')).toMatchObject([{ state: 'running' }]);
    await admin.stage('h1', { online: false, replies_to_lose: 0 });
    clock.advance(RECONNECT_GRACE_MS);

    expect(hostOf(await admin.settled(id))).toBe('h2');
    expect(await admin.usage()).toEqual({ h1: 1, h2: 2 });
    await admin.stage('h1', { online: true });
    await eventually(() => admin.usage()).toEqual({ h1: 0, h2: 2 });
    expect(await admin.guestsOn('h1')).toEqual([]);
    expect((await admin.show(id)).status).toBe('ACTIVE');
  });
});

test('a host that does the work and loses its reply does it once', async () => {
  const { admin, clock } = await startCloud();
  const withReplyLost = async (request, doneOnHost) => {
    await admin.stage('h1', { replies_to_lose: 1 });
    const result = await request();
    await eventually(() => admin.guestsOn('h1')).toMatchObject(doneOnHost);
    return result;
  };

  const id = await withReplyLost(() => admin.create({ host: 'h1' }), [{ state: 'running' }]);
  expect((await admin.show(id)).status).toBe('BUILD');
  clock.advance(5000);
  expect((await admin.settled(id)).status).toBe('ACTIVE');
  expect(await admin.ports()).toMatchObject([{ device_id: id, status: 'ACTIVE' }]);
  expect(await admin.guestsOn('h1')).toEqual([{ id, state: 'running', boots: 1 }]);
  expect(await admin.usage()).toEqual({ h1: 1, h2: 0 });

  await withReplyLost(() => admin.act(id, { reboot: { type: 'HARD' } }), [{ boots: 2 }]);
  clock.advance(5000);
  expect((await admin.settled(id)).status).toBe('ACTIVE');
  expect(await admin.guestsOn('h1')).toEqual([{ id, state: 'running', boots: 2 }]);

  await withReplyLost(() => admin.compute.delete(`/servers/${id}`), []);
  clock.advance(5000);
  await eventually(async () => (await admin.compute.get(`/servers/${id}`)).status).toBe(404);
  await admin.expectNothingLeft();
});

describe('power', () => {
  test('never changes before the host confirms it', async () => {
    const { admin } = await startCloud({ hosts: 1 });
    const { id } = await admin.boot();
    await admin.stage('h1', { delay_ms: 60_000 });
    await admin.act(id, { 'os-stop': null });
    const pending = {
      status: 'ACTIVE',
      'OS-EXT-STS:power_state': 1,
      'OS-EXT-STS:task_state': 'powering-off',
    };
    expect(await admin.show(id)).toMatchObject(pending);
    expect((await admin.act(id, { 'os-stop': null })).status).toBe(409);
  });

  test('reads SHUTOFF when the guest shuts itself down, also while its host is away', async () => {
    const { admin } = await startCloud({ hosts: 1 });
    const [seen, unseen] = [await admin.boot(), await admin.boot()];
    const off = { status: 'SHUTOFF', 'OS-EXT-STS:power_state': 4 };
    await admin.berth.ok('POST', `/simulated-hosts/h1/guests/${seen.id}/shutdown`);
    await eventually(() => admin.show(seen.id)).toMatchObject(off);

    await admin.stage('h1', { online: false });
    await admin.berth.ok('POST', `/simulated-hosts/h1/guests/${unseen.id}/shutdown`);
    expect(await admin.show(unseen.id)).toMatchObject({ status: 'ACTIVE', host_status: 'UNKNOWN' });
    await admin.stage('h1', { online: true });
    await eventually(() => admin.show(unseen.id)).toMatchObject(off);
    expect(await admin.ports()).toMatchObject([{ status: 'DOWN' }, { status: 'DOWN' }]);
  });

  test('that a host fails to switch stays true, and the history says why', async () => {
    const { admin } = await startCloud({ hosts: 1 });
    const { id } = await admin.boot();
    await admin.stage('h1', { failing: ['start'] });
    await admin.act(id, { reboot: { type: 'SOFT' } });
    expect(await admin.settled(id)).toMatchObject({ status: 'SHUTOFF', 'OS-EXT-STS:power_state': 4 });
    expect(await lastEvent(admin, id)).toMatchObject({
      result: 'Error',
      traceback: expect.stringContaining('fail every start'),
    });
  });

  test('work ends when its host stays away, and what the host did shows when it is back', async () => {
    const { admin, clock } = await startCloud({ hosts: 1 });
    const { id } = await admin.boot();
    await admin.stage('h1', { replies_to_lose: 100 });
    await admin.act(id, { 'os-stop': null });
    await eventually(() => admin.guestsOn('h1')).toMatchObject([{ state: 'off' }]);
    await admin.stage('h1', { online: false, replies_to_lose: 0 });
    clock.advance(RECONNECT_GRACE_MS);

    expect((await admin.settled(id)).status).toBe('ACTIVE');
    expect((await admin.act(id, { 'os-stop': null })).body.conflictingRequest.message).toContain(
      'host is down',
    );
    await admin.stage('h1', { online: true });
    await eventually(async () => (await admin.show(id)).status).toBe('SHUTOFF');
  });
});

describe('delete', () => {
  test('overtakes a build', async () => {
    const { admin } = await startCloud({ hosts: 1 });
    await admin.stage('h1', { delay_ms: 60_000 });
    const id = await admin.create();
    await eventually(() => admin.guestsOn('h1')).toHaveLength(1);
    await admin.stage('h1', { delay_ms: 0 });
    await admin.destroy(id);
    await admin.expectNothingLeft();
  });

  test('on a host that is down keeps the capacity until the host confirms, through a restart', async () => {
    const { admin, clock, restart } = await startCloud({ hosts: 1 });
    const { id } = await admin.boot();
    await admin.stage('h1', { online: false });
    clock.advance(RECONNECT_GRACE_MS);
    await admin.destroy(id);
    expect(await admin.ports()).toEqual([]);
    expect(await admin.usage()).toEqual({ h1: 1 });

    await restart();
    await eventually(() => admin.usage()).toEqual({ h1: 0 });
    await admin.expectNothingLeft();
  });

  test('that the host fails leaves the server whole, to be deleted again', async () => {
    const { admin } = await startCloud({ hosts: 1 });
    const { id } = await admin.boot();
    await admin.stage('h1', { failing: ['destroy'] });
    await admin.compute.ok('DELETE', `/servers/${id}`);
    expect(await admin.settled(id)).toMatchObject({ status: 'ERROR', 'OS-EXT-STS:power_state': 1 });
    expect(await admin.ports()).toHaveLength(1);

    await admin.stage('h1', { failing: [] });
    await admin.destroy(id);
    await admin.expectNothingLeft();
  });

  test("of a dead host's service drops its teardowns and its provider, but never its servers", async () => {
    const { admin, clock } = await startCloud();
    const { id } = await admin.boot({ host: 'h1' });
    await admin.stage('h1', { online: false });
    clock.advance(RECONNECT_GRACE_MS);
    const path = `/os-services/${(await admin.serviceOf('h1')).id}`;
    expect((await admin.compute.delete(path)).status).toBe(409);

    await admin.destroy(id);
    expect((await admin.compute.delete(path)).status).toBe(204);
    expect(await admin.usage()).toEqual({ h2: 0 });
  });
});

test('the control plane stops without waiting for a slow host, even in an action that cannot be interrupted', async () => {
  const { admin, restart } = await startCloud({ hosts: 1 });
  const { id } = await admin.boot();
  await admin.stage('h1', { delay_ms: 120_000, stalling: ['pause'] });
  await admin.act(id, { pause: null });
  await admin.untilStalled('h1', 'pause');
  await admin.stage('h1', { stalling: [] });

  await restart();
  expect(await admin.settled(id)).toMatchObject({ status: 'PAUSED' });
});
