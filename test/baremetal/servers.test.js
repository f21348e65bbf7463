import { expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { startRack } from './support.js';

const NODE = 'OS-EXT-SRV-ATTR:hypervisor_hostname';

const stateOf = (server) => [
  server.status,
  server['OS-EXT-STS:power_state'],
  server['OS-EXT-STS:task_state'],
];

async function prepared(nodes, options) {
  const cloud = await startRack(nodes, options);
  await cloud.rack.prepareBoots();
  return cloud;
}

async function withServer(options) {
  const cloud = await prepared(1, options);
  const { id } = await cloud.admin.boot();
  return { ...cloud, id, state: async () => stateOf(await cloud.admin.show(id)) };
}

test("a server takes a node and its NIC's MAC, and gives both back", async () => {
  const { admin, rack } = await prepared(2, { hosts: 1 });
  const server = await admin.boot({ hypervisor_hostname: 'n2' });
  const node = await rack.show('n2');
  expect(stateOf(server)).toEqual(['ACTIVE', 1, null]);
  expect(server).toMatchObject({
    [NODE]: node.uuid,
    'OS-EXT-AZ:availability_zone': 'nova',
    host_status: 'UP',
  });
  expect(node).toMatchObject({ instance_uuid: server.id, provision_state: 'active' });
  expect(await rack.holders('n2')).toEqual([server.id]);
  const [nic] = (await rack.api.ok('GET', '/nodes/n2/ports')).ports;
  expect(await admin.ports()).toMatchObject([
    { mac_address: nic.address, device_id: server.id, status: 'ACTIVE' },
  ]);
  const listed = await admin.compute.ok('GET', `/servers?node=${node.uuid}`);
  expect(listed.servers).toMatchObject([{ id: server.id }]);
  const { hypervisors } = await admin.compute.ok('GET', '/os-hypervisors/detail?with_servers=1');
  expect(hypervisors.map((each) => each.hypervisor_type)).toEqual(['simulated', 'ironic', 'ironic']);
  expect(hypervisors[2]).toMatchObject({ hypervisor_hostname: node.uuid, servers: [{ uuid: server.id }] });

  await admin.destroy(server.id);
  expect(await rack.settled('n2')).toMatchObject({ provision_state: 'available', instance_uuid: null });
  expect(await admin.ports()).toEqual([]);
  expect(await rack.holders('n2')).toEqual([]);
  expect((await admin.compute.ok('GET', '/limits')).limits.absolute.totalInstancesUsed).toBe(0);
});

test('a stopped server keeps its task until the node is off, and is never SHUTOFF and running (LP 1310135)', async () => {
  const { admin, rack, clock, id, state } = await withServer();
  await rack.stage('n1', { delay_ms: 30_000 });
  await admin.act(id, { 'os-stop': null });
  expect(await rack.show('n1')).toMatchObject({
    power_state: 'power on',
    target_power_state: 'soft power off',
  });
  await rack.untilPending('n1');
  expect(await state()).toEqual(['ACTIVE', 1, 'powering-off']);

  clock.advance(30_000);
  // No wait of the server's own: it changed in the node's transaction.
  expect((await rack.settled('n1')).power_state).toBe('power off');
  expect(await state()).toEqual(['SHUTOFF', 4, null]);
});

test('a system that does not shut down has its power cut', async () => {
  const { admin, rack, id } = await withServer();
  await rack.stage('n1', { failing: ['shutdown'] });
  expect(stateOf(await admin.perform(id, { 'os-stop': null }))).toEqual(['SHUTOFF', 4, null]);
  expect(stateOf(await admin.perform(id, { 'os-start': null }))).toEqual(['ACTIVE', 1, null]);
});

test('a power change that fails leaves the server as it is, with the reason in its history', async () => {
  const { admin, rack, id } = await withServer();
  await rack.stage('n1', { online: false });
  expect(stateOf(await admin.perform(id, { 'os-stop': null }))).toEqual(['ACTIVE', 1, null]);
  expect(await admin.lastAction(id)).toMatchObject({
    result: 'Error',
    traceback: expect.stringContaining('n1: Failed'),
  });
});

test('a server reboots once, and a hard reboot overtakes a soft one', async () => {
  const { admin, rack, id, state } = await withServer();
  await rack.stage('n1', { stalling: ['shutdown', 'on'] });
  await admin.act(id, { reboot: { type: 'SOFT' } });
  await rack.untilStalled('n1', 'shutdown');
  expect(await state()).toEqual(['REBOOT', 1, 'rebooting']);
  expect((await admin.act(id, { reboot: { type: 'HARD' } })).status).toBe(202);
  await rack.untilStalled('n1', 'on');
  expect(await state()).toEqual(['HARD_REBOOT', 4, 'rebooting_hard']);
  await rack.stage('n1', { stalling: [] });
  expect(stateOf(await admin.settled(id))).toEqual(['ACTIVE', 1, null]);
  expect((await rack.machine('n1')).boots).toBe(3);
});

test('a change through the bare-metal API, or at the machine, reaches the server', async () => {
  const { admin, rack, id, state } = await withServer({ baremetal: { powerCheckMs: 20 } });
  await rack.stage('n1', { stalling: ['off'] });
  await rack.askPower('n1', 'power off');
  expect(await state()).toEqual(['ACTIVE', 1, 'powering-off']);
  expect((await admin.act(id, { reboot: { type: 'SOFT' } })).status).toBe(409);
  await rack.stage('n1', { stalling: [] });
  await rack.settled('n1');
  expect(await state()).toEqual(['SHUTOFF', 4, null]);
  expect(await admin.lastAction(id)).toMatchObject({
    action: 'stop',
    result: 'Success',
    user_id: admin.userId,
  });

  await rack.stage('n1', { power: 'power on' });
  await eventually(() => rack.show('n1')).toMatchObject({ power_state: 'power on' });
  expect(await state()).toEqual(['ACTIVE', 1, null]);
  expect(await admin.lastAction(id)).toMatchObject({ action: 'start', user_id: 'baremetal' });
});

test('fifty boots at once get fifty nodes, and none is offered while it is cleaned (LP 1341420)', async () => {
  const { admin, rack } = await prepared(50);
  const quota_set = { instances: -1, cores: -1, ram: -1 };
  await admin.compute.ok('PUT', `/os-quota-sets/${admin.projectId}`, { quota_set });
  const names = (await rack.list()).map(({ name }) => name);
  const each = (work) => Promise.all(names.map(work));
  const bootAll = async () => {
    const ids = await each(() => admin.create());
    await eventually(async () => (await admin.compute.ok('GET', '/servers?status=BUILD')).servers).toEqual(
      [],
    );
    return Promise.all(ids.map((id) => admin.show(id)));
  };
  const expectAllApart = (servers) => {
    expect(servers.filter(({ status }) => status === 'ACTIVE')).toHaveLength(50);
    expect(new Set(servers.map((server) => server[NODE])).size).toBe(50);
  };
  const first = await bootAll();
  expectAllApart(first);

  await each((name) => rack.stage(name, { stalling: ['erase'] }));
  await Promise.all(first.map(({ id }) => admin.destroy(id)));
  expect(await rack.candidates()).toEqual([]);
  for (const { status, fault } of await bootAll()) {
    expect([status, fault.message]).toEqual([
      'ERROR',
      'No valid host was found. 50 CUSTOM_BAREMETAL nodes: 50 are being cleaned.',
    ]);
  }

  await each((name) => rack.stage(name, { stalling: [] }));
  await eventually(() => rack.candidates()).toHaveLength(50);
  expectAllApart(await bootAll());
}, 120_000);

test('a deploy that fails goes on to another node with the same port', async () => {
  const { admin, rack } = await prepared(2);
  for (const name of ['n1', 'n2']) await rack.stage(name, { stalling: ['write'] });
  const id = await admin.create();
  const first = await rack.show((await admin.show(id))[NODE]);
  const other = first.name === 'n1' ? 'n2' : 'n1';
  const [port] = await admin.ports();
  await rack.stage(other, { stalling: [] });
  await rack.stage(first.name, { stalling: [], failing: ['write'] });

  expect(await admin.settled(id)).toMatchObject({ status: 'ACTIVE', [NODE]: (await rack.show(other)).uuid });
  const [nic] = (await rack.api.ok('GET', `/nodes/${other}/ports`)).ports;
  expect(await admin.ports()).toMatchObject([{ id: port.id, mac_address: nic.address }]);
  expect(await rack.settled(first.name)).toMatchObject({
    provision_state: 'available',
    last_error: expect.stringContaining('write_image'),
  });
  expect(await rack.holders(first.name)).toEqual([]);
});

test('a build that fails on every node names each, and leaves nothing', async () => {
  const { admin, rack } = await prepared(2);
  await rack.stage('n1', { failing: ['write'] });
  await rack.stage('n2', { online: false });
  const { status, fault } = await admin.boot();
  expect(status).toBe('ERROR');
  expect(fault.details).toContain('n1: The deploy failed at step deploy.write_image.');
  expect(fault.details).toContain('n2: The deploy failed at power off. The BMC did not answer.');
  expect(await admin.ports()).toEqual([]);
  expect((await rack.settled('n1')).provision_state).toBe('available');
  expect(await rack.settled('n2')).toMatchObject({ provision_state: 'error', instance_uuid: null });
});

test.each(['boot-device', 'write', 'off'])(
  'a server that is deleted at %s leaves a clean node',
  async (action) => {
    const { admin, rack } = await prepared(1);
    await rack.stage('n1', { stalling: [action] });
    const id = await admin.create();
    await rack.untilStalled('n1', action);
    await admin.compute.ok('DELETE', `/servers/${id}`);
    await rack.stage('n1', { stalling: [] });
    expect((await rack.settled('n1')).provision_state).toBe('available');
    expect((await admin.compute.get(`/servers/${id}`)).status).toBe(404);
    expect((await rack.machine('n1')).disk).toBeNull();
    expect(await admin.ports()).toEqual([]);
  },
);

test('a delete that overtakes a slow start does not take the old "off" for the end of it', async () => {
  const { admin, rack, clock, id } = await withServer();
  await admin.perform(id, { 'os-stop': null });
  await rack.stage('n1', { delay_ms: 30_000 });
  await admin.act(id, { 'os-start': null });
  await rack.untilPending('n1');
  await rack.stage('n1', { delay_ms: 0 });
  await admin.compute.ok('DELETE', `/servers/${id}`);
  clock.advance(10_000);
  expect((await rack.show('n1')).provision_state).toBe('deleting');

  clock.advance(20_000);
  expect(await rack.settled('n1')).toMatchObject({ provision_state: 'available', last_error: null });
  expect(await rack.machine('n1')).toMatchObject({
    power: 'power off',
    pending_power: null,
    disk: null,
    boots: 4,
  });
});

test('a boot passes over a node whose power is changing', async () => {
  const { admin, rack } = await prepared(1);
  await rack.stage('n1', { stalling: ['on'] });
  await rack.askPower('n1', 'power on');
  expect((await admin.boot()).fault.message).toContain('1 is in a power change');
});

test('a server can be deleted while its BMC is away, and its node stays out of use', async () => {
  const { admin, rack, id } = await withServer();
  await rack.stage('n1', { online: false });
  await admin.destroy(id);
  const node = await rack.show('n1');
  expect(node).toMatchObject({ provision_state: 'error', instance_uuid: null });
  expect(await rack.holders('n1')).toEqual([node.uuid]);
  await rack.stage('n1', { online: true });
  expect((await rack.askProvision('n1', 'rebuild')).status).toBe(400);
});

test('a rebuild stays on the node, and one that fails can be repeated', async () => {
  const { admin, rack, id } = await withServer();
  const imageRef = await admin.makeImage();
  await rack.stage('n1', { failing: ['write'] });
  expect(stateOf(await admin.perform(id, { rebuild: { imageRef } }))).toEqual(['ERROR', 4, null]);
  expect((await admin.act(id, { reboot: { type: 'HARD' } })).status).toBe(409);
  await rack.stage('n1', { failing: [] });
  expect(stateOf(await admin.perform(id, { rebuild: { imageRef } }))).toEqual(['ACTIVE', 1, null]);
  expect((await rack.machine('n1')).disk).toBe(imageRef);

  await admin.perform(id, { 'os-stop': null });
  expect(stateOf(await admin.perform(id, { rebuild: { imageRef } }))).toEqual(['SHUTOFF', 4, null]);
  expect(await rack.holders('n1')).toEqual([id]);
});

test('what a node cannot do, and what would part it from its server, is refused', async () => {
  const { admin, rack, id, state } = await withServer();
  for (const action of [
    { pause: null },
    { shelve: null },
    { migrate: null },
    { 'os-getConsoleOutput': {} },
  ]) {
    const { status, body } = await admin.act(id, action);
    expect([status, body.badRequest?.message]).toEqual([
      400,
      expect.stringContaining('on a bare-metal server'),
    ]);
  }
  expect((await rack.askProvision('n1', 'deleted')).status).toBe(409);
  expect((await rack.askProvision('n1', 'rebuild')).status).toBe(409);
  expect((await rack.edit('n1', { instance_uuid: null })).status).toBe(409);
  expect((await rack.edit('n1', { protected: true })).status).toBe(409);
  expect(await state()).toEqual(['ACTIVE', 1, null]);
});

test('a boot is matched by traits and capabilities, all or nothing, and a refusal says why', async () => {
  const { admin, rack } = await prepared(3);
  await rack.api.ok('PUT', '/nodes/n1/traits/CUSTOM_FAST');
  await rack.api.ok('PUT', '/nodes/n2/traits/CUSTOM_FAST');
  await rack.edit('n2', { 'properties/capabilities': 'boot_mode:uefi' });
  const flavorRef = await rack.makeFlavor({
    'trait:CUSTOM_FAST': 'required',
    'capabilities:boot_mode': 'uefi',
  });

  const dryRun = (fields) =>
    admin.berth.ok('POST', '/servers/dry-run', { server: { ...admin.usual, ...fields } });
  expect(await dryRun({ flavorRef })).toMatchObject({ fits: true, hosts: ['n2'] });
  expect((await admin.boot({ flavorRef, min_count: 2 })).fault.message).toBe(
    'No valid host was found. 3 CUSTOM_BAREMETAL nodes: 1 lacks the capability boot_mode=uefi, ' +
      '1 is needed by the same request, 1 lacks the trait CUSTOM_FAST. Only 1 of the 2 servers that min_count asks for fits.',
  );
  expect(await rack.candidates()).toHaveLength(3);
  expect((await admin.boot({ min_count: 3 })).status).toBe('ACTIVE');
  expect(await rack.candidates()).toEqual([]);
});

test("a leased node takes only its lessee's servers", async () => {
  const { admin, rack } = await prepared(1);
  const lessee = await admin.addTenant('lab');
  await rack.edit('n1', { lessee: lessee.projectId });
  expect((await admin.boot()).fault.message).toContain('1 is leased to another project');
  expect((await lessee.boot()).status).toBe('ACTIVE');
  expect((await rack.edit('n1', { lessee: admin.projectId })).status).toBe(409);
});

test('a boot that no node could ever take is a 400', async () => {
  const { admin, rack } = await prepared(1);
  const cases = [
    [{ networks: [{ uuid: admin.networkId }] }, 'VXLAN'],
    [{ hypervisor_hostname: 'n9' }, 'n9 could not be found'],
    [{ flavorRef: await rack.makeFlavor({ 'resources:CUSTOM_BAREMETAL': '2' }) }, 'exactly one node'],
    [{ flavorRef: await rack.makeFlavor({ 'hw:cpu_policy': 'dedicated' }) }, 'hw:cpu_policy'],
  ];
  for (const [fields, cause] of cases) {
    const { status, body } = await admin.request(fields);
    expect([status, body.badRequest?.message]).toEqual([400, expect.stringContaining(cause)]);
  }
  expect(await admin.ports()).toEqual([]);
});
