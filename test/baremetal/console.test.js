import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually, openCloud } from '../support/cloud.js';
import { connect } from '../support/console.js';
import { Rack, startRack } from './support.js';

let cloud;
let rack;
let lessee;
let nodesUsed = 0;
beforeAll(async () => {
  cloud = await openCloud({ simulate: { hosts: 0, nodes: 12, delayMs: 0 } });
  rack = new Rack(cloud.admin);
  lessee = new Rack(await cloud.admin.addTenant('lessee'));
});
afterAll(() => cloud.stop());

const ask = (user, name) => user.api.get(`/nodes/${name}/states/console`);
const enable = (user, name, enabled = true) => user.api.put(`/nodes/${name}/states/console`, { enabled });
const urlFor = async (user, name) => (await ask(user, name)).body.console_info.url;

async function expectEcho({ socket, received }) {
  socket.send('hello');
  await eventually(received).toMatch(/hello$/);
}

/** A node that runs its lessee's system, with its console enabled. */
async function leasedNode() {
  const name = `n${++nodesUsed}`;
  const instance_info = { image_source: cloud.admin.usual.imageRef };
  await rack.edit(name, { lessee: lessee.tenant.projectId, instance_info });
  expect((await rack.provision(name, 'active')).provision_state).toBe('active');
  expect((await enable(lessee, name, 'True')).status).toBe(202);
  return name;
}

test('those who watch a node share one line, which outlasts each of them', async () => {
  const name = await leasedNode();
  const [first, second] = [
    await connect(await urlFor(lessee, name)),
    await connect(await urlFor(rack, name)),
  ];
  await expectEcho(first);
  await eventually(second.received).toBe('hello');
  first.socket.close();
  await first.closed;
  second.socket.send(' again');
  await eventually(second.received).toBe('hello again');
  second.socket.close();
  await second.closed;
  await expectEcho(await connect(await urlFor(lessee, name)));
});

test('a viewer that does not read is dropped, and holds up no other', async () => {
  const url = await urlFor(lessee, await leasedNode());
  const [stuck, reading] = [await connect(url), await connect(url)];
  stuck.socket.pause();
  const block = Buffer.alloc(128 * 1024, 'x');
  let echoedBytes = 0;
  reading.socket.removeAllListeners('message');
  while (echoedBytes < 16e6) {
    reading.socket.send(block);
    echoedBytes += await new Promise((resolve) =>
      reading.socket.once('message', (data) => resolve(data.length)),
    );
  }
  stuck.socket.resume();
  await stuck.closed;
  expect(stuck.received().length).toBeLessThan(echoedBytes);
});

test('a node has a limited number of viewers, and a token lasts ten minutes', async () => {
  const url = await urlFor(lessee, await leasedNode());
  const viewers = await Promise.all(Array.from({ length: 8 }, () => connect(url)));
  await expect(connect(url)).rejects.toThrow('429');
  await expect(connect(`${url}0`)).rejects.toThrow('401');
  cloud.clock.advance(600_000);
  await expect(connect(url)).rejects.toThrow('401');
  await expectEcho(viewers[0]);
});

test.each([
  ['the console is disabled', (name) => enable(rack, name, false), (name) => enable(rack, name)],
  [
    'the lessee changes',
    (name) => rack.edit(name, { lessee: null }),
    (name) => rack.edit(name, { lessee: lessee.tenant.projectId }),
  ],
  [
    'the owner changes',
    (name) => rack.edit(name, { owner: 'another' }),
    (name) => rack.edit(name, { owner: null }),
  ],
  ['the node is rebuilt', (name) => rack.provision(name, 'rebuild'), () => undefined],
])('sessions and tokens end for good when %s', async (_, change, changeBack) => {
  const name = await leasedNode();
  const url = await urlFor(lessee, name);
  const viewer = await connect(url);
  await rack.edit(name, { description: 'No reason to end it' });
  await expectEcho(viewer);

  await change(name);
  await viewer.closed;
  await changeBack(name);
  await expect(connect(url)).rejects.toThrow('401');
  await expectEcho(await connect(await urlFor(lessee, name)));
});

test('only an admin watches the ramdisk', async () => {
  const name = await leasedNode();
  const viewer = await connect(await urlFor(lessee, name));
  await rack.stage(name, { stalling: ['erase'] });
  await rack.askProvision(name, 'deleted');
  await viewer.closed;
  await rack.untilStalled(name, 'erase');
  expect((await ask(rack, name)).body).toEqual({ console_enabled: false, console_info: null });

  await enable(rack, name);
  const refused = await ask(lessee, name);
  expect([refused.status, refused.body.error_message]).toEqual([
    409,
    expect.stringContaining('for admins only'),
  ]);
  await expectEcho(await connect(await urlFor(rack, name)));
});

test('a reader gets no console, and a stranger learns nothing', async () => {
  const name = await leasedNode();
  const reader = new Rack(await cloud.admin.addTenant('reader', 'reader'));
  await rack.edit(name, { owner: reader.tenant.projectId, lessee: null });
  const replies = [
    await ask(reader, name),
    await enable(reader, name),
    await ask(lessee, name),
    await enable(lessee, name),
  ];
  expect(replies.map(({ status }) => status)).toEqual([403, 403, 404, 404]);
});

test.each([
  [{}, 'console_interface is no-console'],
  [{ console_interface: 'ipmitool-socat' }, 'needs an ipmi_address'],
])('a Redfish node with %j has none', async (fields, words) => {
  const driver_info = { redfish_address: '127.0.0.1:1' };
  const { uuid } = await rack.api.ok('POST', '/nodes', { driver: 'redfish', driver_info, ...fields });
  const { status, body } = await enable(rack, uuid);
  expect([status, body.error_message]).toEqual([400, expect.stringContaining(words)]);
});

test('deleting a node ends its session', async () => {
  const { uuid } = await rack.api.ok('POST', '/nodes', { driver: 'fake-hardware' });
  await enable(rack, uuid);
  const viewer = await connect(await urlFor(rack, uuid));
  await rack.api.ok('DELETE', `/nodes/${uuid}`);
  expect(await viewer.closed).toBe(1000);
});

test('the user of a server gets its console from the compute API, until the server is deleted', async () => {
  const { admin, rack: own } = await startRack();
  await own.prepareBoots();
  const user = await admin.addTenant('user');
  const { id } = await user.boot();
  const remote_console = { protocol: 'serial', type: 'serial' };
  const askAs = ({ compute }) => compute.post(`/servers/${id}/remote-consoles`, { remote_console });
  const { url } = (await askAs(user)).body.remote_console;
  const viewer = await connect(url);
  await expectEcho(viewer);
  const lookUp = () => admin.compute.get(`/os-console-auth-tokens/${new URL(url).searchParams.get('token')}`);
  expect((await lookUp()).body.console.instance_uuid).toBe(id);
  expect((await askAs(await admin.addTenant('stranger'))).status).toBe(404);

  await user.perform(id, { reboot: { type: 'HARD' } });
  viewer.socket.send(' again');
  await eventually(viewer.received).toBe('hello again');

  await user.destroy(id);
  await viewer.closed;
  await own.settled('n1');
  expect((await admin.boot()).status).toBe('ACTIVE');
  await expect(connect(url)).rejects.toThrow('401');
  expect((await lookUp()).status).toBe(404);
});
