import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually, openCloud } from '../support/cloud.js';
import { connect } from '../support/console.js';

const SERIAL = { remote_console: { protocol: 'serial', type: 'serial' } };

let cloud;
let admin;
let id;
beforeAll(async () => {
  cloud = await openCloud();
  admin = cloud.admin;
  ({ id } = await admin.boot({ host: 'h1' }));
});
afterAll(() => cloud.stop());

async function urlFor(serverId) {
  return (await admin.compute.ok('POST', `/servers/${serverId}/remote-consoles`, SERIAL)).remote_console.url;
}

test.each([
  [[], '', (bytes) => bytes],
  [['base64', 'binary'], 'binary', (bytes) => bytes],
  [['base64'], 'base64', (bytes) => bytes.toString('base64')],
])('a client that offers %j types to the guest and reads its answer', async (offered, chosen, encode) => {
  const { socket, received } = await connect(await urlFor(id), offered);
  expect(socket.protocol).toBe(chosen);
  socket.send(encode(Buffer.from('root\xff\r', 'latin1')));
  await eventually(received).toBe('vm login: root\xff\r');
});

test('a client that does not read holds back the guest, and loses nothing', async () => {
  const { socket, received } = await connect(await urlFor(id));
  await eventually(received).toBe('vm login: ');
  socket.pause();
  // The guest echoes. Once every buffer on the way is full, nothing more is taken from the client.
  const block = Buffer.alloc(128 * 1024, 'x');
  let sentBytes = 0;
  while (socket.bufferedAmount < 16 * block.length) {
    expect(sentBytes).toBeLessThan(100e6);
    socket.send(block);
    sentBytes += block.length;
    await admin.root.get('/healthz');
  }
  let echoedBytes = 0;
  socket.removeAllListeners('message').on('message', (data) => {
    echoedBytes += data.length;
  });
  socket.resume();
  await eventually(() => echoedBytes).toBe(sentBytes);
});

test('the old action gives a console too, and other kinds are refused', async () => {
  const old = admin.computeAt('2.5');
  const path = `/servers/${id}`;
  const { console } = await old.ok('POST', `${path}/action`, { 'os-getSerialConsole': { type: 'serial' } });
  await eventually((await connect(console.url)).received).toBe('vm login: ');
  for (const { body } of [
    await old.post(`${path}/action`, { 'os-getVNCConsole': { type: 'novnc' } }),
    await admin.compute.post(`${path}/remote-consoles`, {
      remote_console: { protocol: 'vnc', type: 'novnc' },
    }),
  ]) {
    expect(body.badRequest.message).toContain('only the serial console');
  }
});

test('a token works for ten minutes, and a session outlasts it', async () => {
  const url = await urlFor(id);
  const lookUp = () => admin.compute.get(`/os-console-auth-tokens/${new URL(url).searchParams.get('token')}`);
  expect((await lookUp()).body.console).toMatchObject({ instance_uuid: id, host: 'h1' });
  const { socket, received } = await connect(url);
  await expect(connect(`${url}0`)).rejects.toThrow('401');

  cloud.clock.advance(600_000);
  await expect(connect(url)).rejects.toThrow('401');
  expect((await lookUp()).status).toBe(404);
  socket.send('still here');
  await eventually(received).toContain('still here');
});

test('a server has at most 16 tokens and 8 sessions', async () => {
  const server = await admin.boot();
  const oldest = await urlFor(server.id);
  const urls = await Promise.all(Array.from({ length: 16 }, () => urlFor(server.id)));
  await expect(connect(oldest)).rejects.toThrow('401');
  const [first] = await Promise.all(urls.slice(0, 8).map((url) => connect(url)));
  await expect(connect(urls[8])).rejects.toThrow('429');
  first.socket.close();
  await eventually(() => connect(urls[8]).then(() => 'open', String)).toBe('open');
});

test('a stopped server has no console', async () => {
  const server = await admin.boot();
  const url = await urlFor(server.id);
  await admin.act(server.id, { 'os-stop': null });
  await admin.settled(server.id);
  expect((await admin.compute.post(`/servers/${server.id}/remote-consoles`, SERIAL)).status).toBe(409);
  await expect(connect(url)).rejects.toThrow('409');
});

test('a console and its token end when the server moves', async () => {
  const server = await admin.boot();
  const url = await urlFor(server.id);
  const { closed } = await connect(url);
  await admin.act(server.id, { 'os-migrateLive': { host: null, block_migration: 'auto' } });
  await admin.settled(server.id);
  cloud.clock.advance(5000);
  expect(await closed).toBe(1000);
  await expect(connect(url)).rejects.toThrow('401');
  await eventually((await connect(await urlFor(server.id))).received).toBe('vm login: ');
});

test('a console closes when its server is deleted, even if the host is never told', async () => {
  const server = await admin.boot({ host: 'h2' });
  const url = await urlFor(server.id);
  const { closed } = await connect(url);
  await admin.compute.ok('PUT', `/os-services/${(await admin.serviceOf('h2')).id}`, { forced_down: true });
  await admin.destroy(server.id);
  cloud.clock.advance(5000);
  expect(await closed).toBe(1000);
  await expect(connect(url)).rejects.toThrow('401');
});

test('an open console does not hold up a restart', async () => {
  const { socket, closed } = await connect(await urlFor(id));
  socket.pause();
  await cloud.restart();
  socket.resume();
  expect(await closed).toBe(1000);
});
