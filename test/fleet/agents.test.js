import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { request } from 'node:http';
import path from 'node:path';
import { expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { SIMULATED_HOST } from '../../src/agent/index.ts';
import { reach } from '../network/agent.js';
import { Client } from '../support/client.js';
import { eventually, startCloud } from '../support/cloud.js';
import { machine, tokenFor, twoMachines } from './machine.js';

test('an agent joins, is given a whole guest, and may fetch only the images of its own servers', async () => {
  const { admin, origin } = await startCloud({ hosts: 0 });
  const host = await machine(origin);
  expect(await host.start(await tokenFor(admin, 'rack-1'))).toBe('rack-1');
  expect(statSync(path.join(host.stateDir, 'credential.json')).mode & 0o777).toBe(0o600);

  const bytes = Buffer.concat([Buffer.alloc(1024), randomBytes(300_000)]);
  const imageRef = await admin.makeImage({}, bytes);
  const { keypair } = await admin.compute.ok('POST', '/os-keypairs', { keypair: { name: 'key' } });
  const server = await admin.boot({
    imageRef,
    key_name: 'key',
    user_data: btoa('hello'),
    metadata: { a: 'b' },
  });
  expect(server.status).toBe('ACTIVE');
  expect(host.downloads[0].equals(bytes)).toBe(true);
  expect(host.spec).toMatchObject({
    image: { sha512: createHash('sha512').update(bytes).digest('hex') },
    keys: [{ name: 'key', data: keypair.public_key }],
    userData: btoa('hello'),
    metadata: { a: 'b' },
    nics: [{ addresses: [{ address: server.addresses.lab[0].addr, prefixLength: 24 }] }],
  });
  const agent = new Client(origin, { authorization: `Bearer ${host.secret()}` });
  expect((await agent.get(`/berth/v1/agent/images/${admin.usual.imageRef}`)).status).toBe(404);
});

test('guests and snapshots travel through the control plane, whose pipes open only to their two hosts', async () => {
  const { admin, origin, first, second } = await twoMachines();
  const { id } = await admin.boot({ host: 'rack-1' });
  await admin.perform(id, { 'os-migrateLive': { host: null, block_migration: 'auto' } });
  expect([first.guests.entries.get(id), second.guests.entries.get(id)?.state]).toEqual([
    undefined,
    'running',
  ]);

  second.disk = Buffer.concat([Buffer.alloc(1024), randomBytes(5_000_000)]);
  const { image_id: imageId } = (await admin.act(id, { createImage: { name: 'large' } })).body;
  await admin.settled(id);
  const image = await admin.image.ok('GET', `/images/${imageId}`);
  expect(image.os_hash_value).toBe(createHash('sha512').update(second.disk).digest('hex'));

  const url = `${origin.replace('http', 'ws')}/berth/v1/agent/pipe?id=${id}&channel=image`;
  for (const [secret, status] of [
    ['wrong', 401],
    [first.secret(), 404],
  ]) {
    const [error] = await once(
      new WebSocket(url, { headers: { authorization: `Bearer ${secret}` } }),
      'error',
    );
    expect(error.message).toContain(String(status));
  }
});

test('a host that restarts destroys its evacuated guest unstarted, and brings back the rest', async () => {
  const { admin, first } = await twoMachines();
  const [moved, kept] = [await admin.boot({ host: 'rack-1' }), await admin.boot({ host: 'rack-1' })];
  await first.stop();
  for (const [id, guest] of first.guests.entries) first.guests.set(id, { ...guest, state: 'off' });
  await admin.setService('rack-1', { forced_down: true });
  expect((await admin.perform(moved.id, { evacuate: {} }))['OS-EXT-SRV-ATTR:host']).toBe('rack-2');

  first.starts = [];
  await first.start();
  await eventually(() => first.guests.entries.get(kept.id).state).toBe('running');
  expect([first.starts, first.guests.entries.has(moved.id)]).toEqual([[kept.id], false]);
});

test('a machine whose service was deleted destroys what it had when it joins again', async () => {
  const { admin, first, second } = await twoMachines();
  const { id } = await admin.boot({ host: 'rack-1' });
  await first.stop();
  await admin.setService('rack-1', { forced_down: true });
  await admin.perform(id, { evacuate: {} });
  await admin.compute.ok('DELETE', `/os-services/${(await admin.serviceOf('rack-1')).id}`);

  await first.start(await tokenFor(admin, 'rack-3'));
  await second.stop();
  await second.start();
  expect([first.guests.entries.has(id), second.guests.entries.get(id).state]).toEqual([false, 'running']);
});

test('if that destroy fails, the machine tries again', async () => {
  const { admin, first } = await twoMachines();
  const { id } = await admin.boot({ host: 'rack-1' });
  await first.stop();
  await admin.setService('rack-1', { forced_down: true });
  await admin.destroy(id);
  await admin.compute.ok('DELETE', `/os-services/${(await admin.serviceOf('rack-1')).id}`);

  first.failsDestroys = true;
  await first.start(await tokenFor(admin, 'rack-3'));
  expect(first.guests.entries.has(id)).toBe(true);
  first.failsDestroys = false;
  await eventually(() => first.guests.entries.has(id)).toBe(false);
});

test('a join token works for one agent, for an hour, and never for a simulated host', async () => {
  const { admin, origin, clock } = await startCloud({ hosts: 1 });
  const [first, second] = [await machine(origin), await machine(origin)];
  const token = await tokenFor(admin, 'rack-1');
  await first.start(token);
  await expect(second.start(token)).rejects.toThrow('unknown, used or expired');
  await expect(second.start(undefined)).rejects.toThrow('has not joined yet');
  expect((await admin.berth.post('/join-tokens', { join_token: { host: 'h1' } })).status).toBe(409);

  const late = await tokenFor(admin, 'rack-2');
  clock.advance(3_600_000);
  await expect(second.start(late)).rejects.toThrow('unknown, used or expired');
  await first.stop();
  expect(await first.start(token)).toBe('rack-1');
});

test('guests outlive both ends, and after a restart of the host only the running ones come back', async () => {
  const { admin, origin, restart } = await startCloud({ hosts: 0 });
  const host = await machine(origin);
  await host.start(await tokenFor(admin, 'rack-1'));
  const [running, stopped, halted, lost] = await Promise.all([1, 2, 3, 4].map(() => admin.boot()));
  await restart();
  await admin.act(stopped.id, { 'os-stop': null });
  expect((await admin.settled(stopped.id)).status).toBe('SHUTOFF');

  await host.stop();
  const set = (id, state) => host.guests.set(id, { ...host.guests.entries.get(id), state });
  set(running.id, 'off');
  set(halted.id, 'halted');
  host.guests.set(lost.id, null);
  await host.start();

  const statuses = () =>
    Promise.all([running, stopped, halted, lost].map(async ({ id }) => (await admin.show(id)).status));
  await eventually(statuses).toEqual(['ACTIVE', 'SHUTOFF', 'SHUTOFF', 'ERROR']);
  expect(host.guests.entries.get(running.id)).toMatchObject({ state: 'running', boots: 2 });
  await admin.destroy(lost.id);
});

test("new hardware changes the totals, and leaves an operator's reserve and ratio", async () => {
  const { admin, origin } = await startCloud({ hosts: 0 });
  const host = await machine(origin);
  await host.start(await tokenFor(admin, 'rack-1'));
  const [{ uuid, generation }] = (await admin.placement.ok('GET', '/resource_providers')).resource_providers;
  const inventory = `/resource_providers/${uuid}/inventories/VCPU`;
  const settings = { reserved: 2, allocation_ratio: 4 };
  await admin.placement.ok('PUT', inventory, {
    resource_provider_generation: generation,
    total: 64,
    ...settings,
  });

  await host.stop();
  host.report = { ...SIMULATED_HOST, vcpus: 128 };
  await host.start();
  await eventually(() => admin.placement.ok('GET', inventory)).toMatchObject({ total: 128, ...settings });
});

test('a host that cannot reach the network is not chosen', async () => {
  const { admin, origin } = await startCloud({ hosts: 0 });
  const host = await machine(origin);
  host.report = { ...SIMULATED_HOST, networks: reach({ bridge: ['lab'], overlay: 'local' }) };
  await host.start(await tokenFor(admin, 'rack-1'));
  const bootOn = async (physical) => {
    const uuid = await admin.makeNetwork({
      'provider:network_type': 'flat',
      'provider:physical_network': physical,
    });
    return admin.boot({ networks: [{ uuid }] });
  };
  expect((await bootOn('lab')).status).toBe('ACTIVE');
  expect((await bootOn('campus')).fault.message).toBe(
    'No valid host was found. 1 host: 1 cannot reach campus.',
  );
});

test('a failure ends the build, whatever bytes its text holds', async () => {
  const { admin, origin } = await startCloud({ hosts: 0 });
  const host = Object.assign(await machine(origin), { failure: 'bad \0byte' });
  await host.start(await tokenFor(admin, 'rack-1'));
  expect((await admin.boot()).fault.details).toBe('rack-1: bad byte');
});

test('deleting the service revokes the agent', async () => {
  const { admin, origin } = await startCloud({ hosts: 0 });
  const host = await machine(origin);
  await host.start(await tokenFor(admin, 'rack-1'));
  await admin.compute.ok('DELETE', `/os-services/${(await admin.serviceOf('rack-1')).id}`);
  expect((await host.ended).message).toContain('refused this host');
});

test("an agent cannot speak for another host's server, and a malformed message only closes its socket", async () => {
  const { admin, origin } = await startCloud({ hosts: 1 });
  const { id } = await admin.boot();
  const host = await machine(origin);
  await host.start(await tokenFor(admin, 'rack-1'));
  await host.stop();

  const url = `${origin.replace('http', 'ws')}/berth/v1/agent/socket`;
  await expect(once(new WebSocket(url), 'open')).rejects.toThrow('401');
  const socket = new WebSocket(url, { headers: { authorization: `Bearer ${host.secret()}` } });
  await once(socket, 'open');
  const guest = { guestId: id, epoch: 99, power: 'off' };
  for (const message of [
    { type: 'hello', protocol: 1, host: SIMULATED_HOST, guests: [guest] },
    { type: 'report', guest },
    { type: 'report' },
  ]) {
    socket.send(JSON.stringify(message));
  }
  await once(socket, 'close');
  await admin.makeFlavor();
  expect((await admin.show(id)).status).toBe('ACTIVE');
});

test('a client that offers HTTP/2 is served over HTTP/1.1, not taken for an agent', async () => {
  const { admin, origin } = await startCloud({ hosts: 0 });
  const offer = { connection: 'Upgrade, HTTP2-Settings', upgrade: 'h2c', 'http2-settings': 'AAMAAABk' };
  const headers = { ...admin.root.headers, ...offer, 'content-type': 'application/json' };
  const outgoing = request(`${origin}/placement/resource_providers`, { method: 'POST', headers });
  const [response] = await once(outgoing.end(JSON.stringify({ name: 'spare' })), 'response');
  expect(response.resume().statusCode).toBe(201);
});
