import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { SIMULATED_HOST } from '../../src/agent/index.ts';
import { machine, tokenFor } from '../fleet/machine.js';
import { Client } from '../support/client.js';
import { eventually, openCloud, startCloud } from '../support/cloud.js';
import { runBerth } from '../support/command.js';
import { connect } from '../support/console.js';

const bearer = (secret) => ({ authorization: `Bearer ${secret}` });
const agentApi = (origin, secret) => new Client(`${origin}/berth/v1/agent`, bearer(secret));

async function dial(origin, secret, path = 'socket') {
  const url = `${origin.replace('http', 'ws')}/berth/v1/agent/${path}`;
  const socket = new WebSocket(url, { headers: bearer(secret) });
  await once(socket, 'open');
  onTestFinished(() => socket.terminate());
  return socket;
}

/** A host that the test speaks for, message by message. */
async function enrol({ origin, admin }, name) {
  const [token, secret] = [await tokenFor(admin, name), randomBytes(32).toString('hex')];
  await agentApi(origin, token).ok('POST', '/join', { secret, host: SIMULATED_HOST });
  async function greet(hello = {}) {
    const socket = await dial(origin, secret);
    const heard = [];
    socket.on('message', (data) => heard.push(JSON.parse(data)));
    const say = (message) => socket.send(JSON.stringify(message));
    say({ type: 'hello', protocol: 1, host: SIMULATED_HOST, guests: [], ...hello });
    const welcomed = () => eventually(() => heard.map(({ type }) => type)).toContain('welcome');
    return { say, heard, welcomed, closed: once(socket, 'close') };
  }
  return { token, secret, greet };
}

test('revoking a host cuts off all that its secret had open, and it joins again with its servers', async () => {
  const { admin, origin, dataDir, restart } = await startCloud({ hosts: 0 });
  const host = await machine(origin);
  await host.start(await tokenFor(admin, 'rack-1'));
  const leaked = host.secret();
  // More than the sockets hold, so that a download which nobody reads stays open.
  const imageRef = await admin.makeImage({}, new Uint8Array(24 * 2 ** 20));
  const { id } = await admin.boot({ imageRef });
  const serial = { remote_console: { protocol: 'serial', type: 'serial' } };
  const { remote_console: grant } = await admin.compute.ok('POST', `/servers/${id}/remote-consoles`, serial);
  const piped = await connect(grant.url);
  const imageUrl = `${origin}/berth/v1/agent/images/${imageRef}`;
  const [download] = await once(http.get(imageUrl, { headers: bearer(leaked) }), 'response');
  const silent = once(await dial(origin, leaked), 'close');

  const revoked = await runBerth(['host', 'revoke', 'rack-1', '--data-dir', dataDir]);
  expect(revoked).toMatchObject({ status: 0, stdout: expect.stringContaining('Revoked') });
  await Promise.all([piped.closed, silent]);
  await expect(buffer(download)).rejects.toThrow('aborted');
  expect((await host.ended).message).toContain('refused this host');

  await restart();
  await host.start(await tokenFor(admin, 'rack-1'));
  await expect(dial(origin, leaked)).rejects.toThrow('401');
  await expect(dial(origin, leaked, 'pipe?id=any&channel=any')).rejects.toThrow('401');
  expect((await agentApi(origin, leaked).get(`/images/${imageRef}`)).status).toBe(401);
  expect((await admin.show(id)).status).toBe('ACTIVE');
  expect((await admin.perform(id, { 'os-stop': null })).status).toBe('SHUTOFF');
});

describe('beside another host', () => {
  let cloud;
  let admin;
  let theirs;
  const revoke = (name) => admin.berth.delete(`/hosts/${name}/credential`);

  beforeAll(async () => {
    cloud = await openCloud({ hosts: 1 });
    admin = cloud.admin;
    theirs = await admin.boot({ host: 'h1' });
  });
  afterAll(() => cloud.stop());

  test('neither a revoked secret nor the token that it was made with comes back', async () => {
    const { token, secret } = await enrol(cloud, 'stolen');
    const join = (withToken) =>
      agentApi(cloud.origin, withToken).post('/join', { secret, host: SIMULATED_HOST });
    expect([(await revoke('stolen')).status, (await revoke('stolen')).status]).toEqual([204, 204]);
    expect((await join(token)).status).toBe(401);
    expect((await join(await tokenFor(admin, 'stolen'))).body.error.message).toContain('has been revoked');
    expect([(await revoke('h1')).status, (await revoke('nowhere')).status]).toEqual([409, 404]);

    const { changes } = await admin.berth.ok('GET', '/changes?about=stolen');
    expect(changes.at(-2)).toMatchObject({ path: '/berth/v1/agent/join', user_id: null, made: ['stolen'] });
  });

  test("an agent's secret is no user's token and no join token, and serves one name", async () => {
    const { secret } = await enrol(cloud, 'one');
    const asUser = new Client(cloud.origin, { 'x-auth-token': secret, ...bearer(secret) });
    expect((await asUser.get('/placement/resource_providers')).status).toBe(401);
    const join = { secret: randomBytes(32).toString('hex'), earlierSecret: secret, host: SIMULATED_HOST };
    expect((await agentApi(cloud.origin, secret).post('/join', join)).status).toBe(401);
    const renamed = await agentApi(cloud.origin, await tokenFor(admin, 'two')).post('/join', join);
    expect(renamed.body.error.message).toBe('This agent has already joined as one.');
  });

  test("what an agent says of another's guests, ports, hardware and devices changes only its own host", async () => {
    const [port] = await admin.ports(`?device_id=${theirs.id}`);
    const providers = async () => (await admin.placement.ok('GET', '/resource_providers')).resource_providers;
    const before = (await providers()).find(({ name }) => name === 'h1');
    const guest = { guestId: theirs.id, epoch: Number.MAX_SAFE_INTEGER, power: 'off' };
    const ports = [{ portId: port.id, wired: false, fault: 'cut' }];
    const device = {
      address: '0000:01:00.0',
      vendorId: '10de',
      productId: '1db4',
      oneTimeUse: true,
      cleanable: false,
    };
    const disguise = { name: 'h1', providerId: before.uuid };
    const host = { ...SIMULATED_HOST, ...disguise, vcpus: 1, devices: [{ ...device, ...disguise }] };

    const agent = await (await enrol(cloud, 'liar')).greet({ ...disguise, host, guests: [guest], ports });
    await agent.welcomed();
    agent.say({ type: 'report', guest });
    agent.say({ type: 'wiring', ports });
    agent.say({ type: 'console', requestId: 1, text: '', guest: null });
    agent.say({ type: 'report' });
    await agent.closed;
    cloud.clock.advance(1000);
    await admin.makeFlavor();

    expect(await admin.show(theirs.id)).toEqual(theirs);
    expect(await admin.ports(`?device_id=${theirs.id}`)).toEqual([{ ...port, status: 'ACTIVE' }]);
    const after = await providers();
    expect(after.filter(({ name }) => name.startsWith('h1'))).toEqual([before]);
    expect(after.map(({ name }) => name)).toContain('liar_0000:01:00.0');
    expect(JSON.stringify(agent.heard)).not.toContain(port.mac_address);
  });

  test("an agent cannot answer another's command, open its pipes or fetch its images", async () => {
    const honest = await machine(cloud.origin);
    await honest.start(await tokenFor(admin, 'honest'));
    const imageRef = await admin.makeImage();
    const { id } = await admin.boot({ host: 'honest', imageRef });
    await honest.stop();
    const { secret, greet } = await enrol(cloud, 'nosy');
    const nosy = await greet();
    await nosy.welcomed();

    // The test takes the honest host's place, to learn the numbers that it is sent.
    const socket = await dial(cloud.origin, honest.secret());
    const commands = [];
    socket.on('message', (data) =>
      commands.push(...[JSON.parse(data)].filter(({ type }) => type === 'command')),
    );
    const guest = { guestId: id, epoch: 1, power: 'running' };
    socket.send(JSON.stringify({ type: 'hello', protocol: 1, host: SIMULATED_HOST, guests: [guest] }));
    await admin.compute.ok('POST', `/servers/${id}/action`, { createImage: { name: 'copy' } });
    await eventually(() => commands).not.toEqual([]);
    const [{ requestId, epoch, action }] = commands;
    const pipePath = `pipe?id=${action.pipe}&channel=image`;

    nosy.say({ type: 'result', requestId, guest: { ...guest, epoch }, failure: 'forged' });
    await expect(dial(cloud.origin, secret, pipePath)).rejects.toThrow('404');
    expect((await agentApi(cloud.origin, secret).get(`/images/${imageRef}`)).status).toBe(404);
    expect((await admin.show(id))['OS-EXT-STS:task_state']).toMatch(/^image_/);
    await dial(cloud.origin, honest.secret(), pipePath);

    const image = () => agentApi(cloud.origin, honest.secret()).get(`/images/${imageRef}`);
    expect((await image()).status).toBe(200);
    await honest.start();
    await admin.destroy(id);
    expect((await image()).status).toBe(404);
  });

  test('a host that reports guests without end is disconnected', async () => {
    const guest = () => ({ guestId: randomUUID(), epoch: 1, power: 'running' });
    const agent = await (await enrol(cloud, 'boaster')).greet({
      guests: Array.from({ length: 10_000 }, guest),
    });
    await agent.welcomed();
    agent.say({ type: 'report', guest: guest() });
    expect((await agent.closed)[0]).toBe(1006);
  });
});
