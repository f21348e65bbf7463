import { expect, test } from 'vitest';
import { qcow2 } from '../image/support.js';
import { eventually } from '../support/cloud.js';
import { consumers, copies, expectWholeOn, HOST, heal, lose, twoHosts, untilTornDown } from './moving.js';

const lab = twoHosts();
const POWER = 'OS-EXT-STS:power_state';
const bootOnH1 = async (fields) => (await lab.admin.boot({ host: 'h1', ...fields })).id;
const imagesNamed = async (name) => (await lab.admin.image.ok('GET', `/images?name=${name}`)).images;

test('pause and suspend keep the guest, and status and power change together', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  const steps = [
    ['pause', 'PAUSED', 3],
    ['unpause', 'ACTIVE', 1],
    ['suspend', 'SUSPENDED', 7],
    ['resume', 'ACTIVE', 1],
    ['trigger_crash_dump', 'ACTIVE', 1],
  ];
  for (const [action, status, power] of steps) {
    expect(await admin.perform(id, { [action]: null })).toMatchObject({ status, [POWER]: power });
    expect(await admin.lastAction(id)).toMatchObject({ action, result: 'Success' });
  }
  expect(await admin.guestsOn('h1')).toMatchObject([{ state: 'running', boots: 1 }]);
});

const ALLOWED = {
  ACTIVE: [
    'os-stop',
    'pause',
    'suspend',
    'rescue',
    'shelve',
    'rebuild',
    'createImage',
    'migrate',
    'changePassword',
  ],
  SHUTOFF: ['os-start', 'rescue', 'shelve', 'rebuild', 'createImage', 'migrate'],
  PAUSED: ['unpause', 'shelve', 'createImage'],
  SUSPENDED: ['resume', 'shelve', 'createImage'],
  RESCUE: ['unrescue'],
  SHELVED_OFFLOADED: ['unshelve'],
  VERIFY_RESIZE: ['confirmResize', 'revertResize'],
};

test.each([
  ['ACTIVE', 'unlock'],
  ['SHUTOFF', 'os-stop'],
  ['PAUSED', 'pause'],
  ['SUSPENDED', 'suspend'],
  ['RESCUE', 'rescue'],
  ['SHELVED_OFFLOADED', 'shelve'],
  ['VERIFY_RESIZE', 'migrate'],
])('a server that is %s refuses the wrong actions unchanged, and can be deleted', async (status, cause) => {
  const { admin } = lab;
  const id = await bootOnH1({ name: 'strict' });
  const before = await admin.perform(id, { [cause]: null });
  expect(before.status).toBe(status);
  const values = {
    rebuild: { imageRef: admin.usual.imageRef },
    createImage: { name: 'x' },
    changePassword: { adminPass: 'x' },
  };
  for (const action of new Set([...Object.values(ALLOWED).flat(), 'shelveOffload', 'restore'])) {
    if (ALLOWED[status].includes(action)) continue;
    expect([action, (await admin.act(id, { [action]: values[action] ?? null })).status]).toEqual([
      action,
      409,
    ]);
  }
  expect(await admin.show(id)).toEqual(before);
  await admin.destroy(id);
  expect(await imagesNamed('strict-shelved')).toEqual([]);
});

test('a rebuild gives a new disk and settings, and keeps the host and addresses', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  const { addresses } = await admin.show(id);
  const imageRef = await admin.makeImage();
  const rebuild = { imageRef, name: 'second', hostname: 'second', metadata: { a: 'b' }, user_data: 'aGk=' };
  const reply = await admin.computeAt('2.91').ok('POST', `/servers/${id}/action`, { rebuild });
  expect(reply.server).toMatchObject({
    status: 'REBUILD',
    name: 'second',
    user_data: 'aGk=',
    adminPass: expect.any(String),
  });
  expect(await admin.settled(id)).toMatchObject({
    status: 'ACTIVE',
    image: { id: imageRef },
    metadata: { a: 'b' },
    addresses,
  });
  expect(await lab.admin.consoleLog(id)).toMatch(new RegExp(`Image: ${imageRef}.*second login`, 's'));
  await expectWholeOn(admin, id, 'h1');
});

test('a rebuild that fails keeps the old disk and says so', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  await admin.stage('h1', { failing: ['rebuild'] });
  const server = await admin.perform(id, { rebuild: { imageRef: await admin.makeImage(), name: 'other' } });
  expect(server).toMatchObject({ status: 'ERROR', name: 'vm', image: { id: admin.usual.imageRef } });
  expect(server.fault.details).toContain('fail every rebuild');
  expect((await admin.perform(id, { reboot: { type: 'HARD' } })).status).toBe('ACTIVE');
});

test('a rebuild is refused if the image needs what the host lacks', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  const imageRef = await admin.makeImage({ 'trait:HW_CPU_X86_AVX2': 'required' });
  const { status, body } = await admin.act(id, { rebuild: { imageRef } });
  expect([status, body.badRequest.message]).toEqual([400, expect.stringContaining('HW_CPU_X86_AVX2')]);
  await expectWholeOn(admin, id, 'h1');
});

test('a rescue boots another image until it is ended, and one that fails leaves the server running', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  const rescue = { rescue_image_ref: await admin.makeImage() };
  await admin.stage('h1', { failing: ['rescue'] });
  expect((await admin.perform(id, { rescue })).status).toBe('ACTIVE');
  await heal(admin);
  expect(await admin.perform(id, { rescue })).toMatchObject({ status: 'RESCUE', [POWER]: 1 });
  expect(await lab.admin.consoleLog(id)).toContain(rescue.rescue_image_ref);
  await admin.berth.ok('POST', `/simulated-hosts/h1/guests/${id}/shutdown`);
  await eventually(() => admin.show(id)).toMatchObject({ status: 'RESCUE', [POWER]: 4 });
  expect((await admin.perform(id, { unrescue: null })).status).toBe('ACTIVE');
  expect(await lab.admin.consoleLog(id)).not.toContain(rescue.rescue_image_ref);
});

test('a rescue image may not be larger than its allowance', async () => {
  const id = await bootOnH1();
  const header = qcow2({ virtualSize: 11 * 2 ** 30, l1Entries: 22 });
  const rescue = { rescue_image_ref: await lab.admin.makeImage({ disk_format: 'qcow2' }, header) };
  expect((await lab.admin.act(id, { rescue })).body.badRequest.message).toContain('the most is 10 GB');
});

test('a snapshot is a private image that boots, also across a restart', async () => {
  const { admin, cloud } = lab;
  const id = await bootOnH1();
  await admin.stage('h1', { stalling: ['snapshot'] });
  const { image_id: imageRef } = (
    await admin.act(id, { createImage: { name: 'kept', metadata: { a: 'b' } } })
  ).body;
  await admin.untilStalled('h1', 'snapshot');
  await cloud.restart();
  await admin.settled(id);
  expect(await imagesNamed('kept')).toMatchObject([
    {
      id: imageRef,
      status: 'active',
      visibility: 'private',
      size: 4096,
      min_disk: 1,
      a: 'b',
      instance_uuid: id,
    },
  ]);
  expect((await admin.boot({ imageRef })).status).toBe('ACTIVE');
});

test('a snapshot that breaks off, or whose server is deleted, leaves no image', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  await admin.stage('h1', { failing: ['snapshot'] });
  expect((await admin.perform(id, { createImage: { name: 'broken' } })).status).toBe('ACTIVE');
  expect((await admin.lastAction(id)).traceback).toContain('fail every snapshot');
  await admin.stage('h1', { failing: [], stalling: ['snapshot'] });
  await admin.act(id, { createImage: { name: 'broken' } });
  await admin.untilStalled('h1', 'snapshot');
  await admin.destroy(id);
  expect(await imagesNamed('broken')).toEqual([]);
});

test('backups rotate within their type', async () => {
  const { admin, cloud } = lab;
  const id = await bootOnH1();
  for (const [type, day] of [
    ['weekly', '1'],
    ['daily', '2'],
    ['daily', '3'],
    ['daily', '4'],
  ]) {
    cloud.clock.advance(10);
    await admin.perform(id, {
      createBackup: { name: 'backup', backup_type: type, rotation: 2, metadata: { day } },
    });
  }
  expect((await imagesNamed('backup')).map(({ day }) => day).sort()).toEqual(['1', '3', '4']);
});

test('a shelved server keeps its addresses and frees its host, and comes back wherever it starts', async () => {
  const { admin } = lab;
  const id = await bootOnH1({ name: 'stored' });
  const { addresses } = await admin.show(id);
  expect(await admin.perform(id, { shelve: null })).toMatchObject({
    status: 'SHELVED_OFFLOADED',
    [HOST]: null,
    addresses,
  });
  expect([await consumers(admin), await copies(admin, id)]).toEqual([[], []]);
  const [image] = await imagesNamed('stored-shelved');
  expect((await admin.image.delete(`/images/${image.id}`)).status).toBe(403);

  for (const host of ['h1', 'h2']) await admin.stage(host, { failing: ['start'] });
  expect((await admin.perform(id, { unshelve: null })).status).toBe('SHELVED_OFFLOADED');
  expect([await consumers(admin), await copies(admin, id)]).toEqual([[], []]);
  expect((await admin.ports())[0]['binding:host_id']).toBe('');

  await heal(admin);
  expect(await admin.perform(id, { unshelve: { host: 'h2' } })).toMatchObject({
    status: 'ACTIVE',
    addresses,
  });
  await expectWholeOn(admin, id, 'h2');
  expect(await lab.admin.consoleLog(id)).toContain(image.id);
  expect(await imagesNamed('stored-shelved')).toEqual([]);
});

test('nobody but its host can fill the image of a server', async () => {
  const { admin } = lab;
  const id = await bootOnH1({ name: 'guarded' });
  await admin.stage('h1', { stalling: ['stop'] });
  await admin.act(id, { shelve: null });
  const [image] = await imagesNamed('guarded-shelved');
  expect((await admin.image.put(`/images/${image.id}/file`, new Uint8Array(512))).status).toBe(409);
});

test('shelving that fails leaves the server running, or shelved on its host', async () => {
  const { admin } = lab;
  const id = await bootOnH1({ name: 'stuck' });
  await admin.stage('h1', { failing: ['snapshot'] });
  expect((await admin.perform(id, { shelve: null })).status).toBe('ACTIVE');
  expect(await imagesNamed('stuck-shelved')).toEqual([]);
  await admin.stage('h1', { failing: ['destroy'] });
  expect((await admin.perform(id, { shelve: null })).status).toBe('SHELVED');
  expect((await admin.perform(id, { unshelve: null })).status).toBe('ACTIVE');
  await expectWholeOn(admin, id, 'h1');
  await admin.perform(id, { shelve: null });
  await lose(admin, 'h1');
  expect((await admin.perform(id, { shelveOffload: null })).status).toBe('SHELVED_OFFLOADED');
  expect((await admin.perform(id, { unshelve: null }))[HOST]).toBe('h2');
  await heal(admin);
  await untilTornDown(lab.cloud);
  await expectWholeOn(admin, id, 'h2');
});

test("a lock stops the owner but not an admin, and only an admin lifts an admin's", async () => {
  const { admin } = lab;
  const member = await admin.addTenant('locksmith');
  const { id } = await member.boot();
  expect(await member.perform(id, { lock: { locked_reason: 'demo' } })).toMatchObject({
    locked: true,
    locked_reason: 'demo',
  });
  expect((await member.act(id, { 'os-stop': null })).status).toBe(409);
  expect((await member.compute.delete(`/servers/${id}`)).status).toBe(409);
  expect((await admin.perform(id, { 'os-stop': null })).status).toBe('SHUTOFF');
  await admin.perform(id, { lock: null });
  await member.perform(id, { lock: null });
  expect((await member.act(id, { unlock: null })).status).toBe(403);
  expect((await admin.perform(id, { unlock: null })).locked).toBe(false);
});

test('interfaces come and go, several at once, and a supplied port outlives its use', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  const path = `/servers/${id}/os-interface`;
  const attach = (interfaceAttachment) => admin.compute.post(path, { interfaceAttachment });
  const { port } = await admin.network.ok('POST', '/ports', { port: { network_id: admin.networkId } });
  const fixed = { net_id: admin.networkId, fixed_ips: [{ ip_address: '192.0.2.77' }] };
  const replies = await Promise.all([attach({ port_id: port.id }), attach(fixed), attach({})]);
  const added = replies.map(({ body }) => body.interfaceAttachment);
  expect(added).toMatchObject([
    { port_id: port.id },
    { fixed_ips: fixed.fixed_ips },
    { net_id: admin.networkId },
  ]);
  for (const { mac_addr: mac, port_state: state } of added) {
    expect([state, await lab.admin.consoleLog(id)]).toEqual(['ACTIVE', expect.stringContaining(mac)]);
  }
  const unknown = crypto.randomUUID();
  const refused = [
    [{ port_id: port.id }, 409],
    [fixed, 409],
    [{ port_id: unknown }, 404],
    [{ net_id: unknown }, 404],
    [{ net_id: unknown, port_id: unknown }, 400],
  ];
  for (const [body, status] of refused) expect([body, (await attach(body)).status]).toEqual([body, status]);
  expect((await admin.compute.delete(`${path}/${unknown}`)).status).toBe(404);

  await Promise.all(added.map(({ port_id: portId }) => admin.compute.ok('DELETE', `${path}/${portId}`)));
  await admin.settled(id);
  expect((await admin.compute.ok('GET', path)).interfaceAttachments).toHaveLength(1);
  expect(await lab.admin.consoleLog(id)).not.toContain(port.mac_address);
  expect(await admin.ports('?device_id=')).toMatchObject([
    { id: port.id, 'binding:host_id': '', status: 'DOWN' },
  ]);
  await admin.network.ok('DELETE', `/ports/${port.id}`);
});

test('an interface that the host cannot plug is not left behind, and one that it cannot unplug stays', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  const path = `/servers/${id}/os-interface`;
  const ports = await admin.ports();
  await admin.stage('h1', { failing: ['plug'] });
  expect((await admin.compute.post(path, {})).status).toBe(500);
  await admin.compute.ok('DELETE', `${path}/${ports[0].id}`);
  await admin.settled(id);
  expect(await admin.ports()).toEqual(ports);
});

test('an interface that a lost host plugged after all is gone at the next boot', async () => {
  const { admin } = lab;
  const id = await bootOnH1();
  await admin.stage('h1', { stalling: ['plug'] });
  const attaching = admin.compute.post(`/servers/${id}/os-interface`, {});
  await admin.untilStalled('h1', 'plug');
  // The command can overtake its port. Ports reach a host in order, so a later boot shows that this one has come.
  await bootOnH1();
  await lose(admin, 'h1');
  expect((await attaching).status).toBe(500);
  await admin.stage('h1', { stalling: [] });
  await heal(admin);
  expect(await lab.admin.consoleLog(id)).toContain('eth1');
  await admin.perform(id, { reboot: { type: 'HARD' } });
  expect(await lab.admin.consoleLog(id)).not.toContain('eth1');
});
