import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { outcomeOf, sharedRack } from './api-support.js';

const site = sharedRack(2);

test('a node with a fault in any field is not made', async () => {
  const { rack } = site;
  const taken = await rack.enrol({ name: 'taken' });
  const before = await rack.list();
  const faults = [
    [{ driver: 'idrac' }, /^400 .*no driver 'idrac'/],
    [{ driver: 'simulated' }, /^400 .*--simulate/],
    [{ power_interface: 'ipmitool' }, /^400 .*no power interface 'ipmitool'/],
    [{ name: 'two words' }, /^400 .*name/],
    [{ name: 'detail' }, /^400 .*reserved/],
    [{ name: randomUUID() }, /^400 .*taken for a UUID/],
    [{ name: 'taken' }, /^409 .*name taken/],
    [{ uuid: taken.toUpperCase() }, /^409 .*UUID/],
    [{ chassis_uuid: randomUUID() }, /^400 .*chassis/],
    [{ retired_reason: 'old' }, /^400 .*retired_reason/],
    [{ instance_info: { configdrive: 'H4sI' } }, /^400 .*config drive/],
    [{ driver_info: { redfish_address: 'https://admin:a/b c@localhost' } }, /^400 .*has a login in it/],
    [{ driver_info: { login: { password: 'x' } } }, /^400 .*has a login in it/],
    [{ driver_info: { ipmi_password: '******' } }, /^400 .*is the mask/],
    [{ properties: { capabilities: { boot_mode: { toString: 1 } } } }, /^400 .*toString/],
  ];
  for (const [fields, refusal] of faults) {
    expect(outcomeOf(await rack.api.post('/nodes', { driver: 'fake-hardware', ...fields }))).toMatch(refusal);
  }
  expect(await rack.list()).toEqual(before);
});

test('no answer shows a password or a config drive', async () => {
  const { rack } = site;
  const secret = 'aHVudGVyMg==';
  const id = await rack.available({
    driver_info: { ipmi_password: secret, ipmi_pwd: secret },
    instance_info: { api_token: secret },
  });
  await rack.provision(id, 'active', { configdrive: { user_data: secret } });
  const replies = [
    await rack.api.get(`/nodes/${id}`),
    await rack.api.get('/nodes/detail'),
    await rack.edit(id, { 'driver_info/ipmi_username': 'root' }),
    await rack.edit(id, { 'driver_info/absent/ipmi_password': secret }),
  ];
  for (const { bytes } of replies) expect(bytes.includes(secret)).toBe(false);
  expect(replies[2].body.driver_info).toEqual({
    ipmi_password: '******',
    ipmi_pwd: '******',
    ipmi_username: 'root',
  });
});

test('a driver changes only with interfaces that it has, and never to or from simulated', async () => {
  const { rack } = site;
  const id = await rack.enrol();
  const toIpmi = [{ op: 'replace', path: '/driver', value: 'ipmi' }];
  expect(outcomeOf(await rack.api.patch(`/nodes/${id}`, toIpmi))).toMatch(/^400 .*no boot interface 'fake'/);
  const reset = await rack.api.ok('PATCH', `/nodes/${id}?reset_interfaces=True`, toIpmi);
  expect(reset).toMatchObject({ driver: 'ipmi', boot_interface: 'ipxe' });
  const { power, raid } = await rack.api.ok('GET', `/nodes/${id}/validate`);
  expect([power, raid]).toMatchObject([
    { result: false, reason: expect.stringContaining('ipmi_address') },
    { result: false },
  ]);

  const neverCleaned = `/nodes/${await rack.available()}?reset_interfaces=True`;
  expect(outcomeOf(await rack.api.patch(neverCleaned, toIpmi))).toMatch(/^409 .*no machine was ever cleaned/);
  expect(outcomeOf(await rack.edit(id, { driver: 'simulated' }))).toMatch(/^400 .*--simulate/);
  expect(outcomeOf(await rack.api.patch('/nodes/n1?reset_interfaces=true', toIpmi))).toMatch(
    /^400 .*simulated/,
  );
});

test('a deployed node keeps its class, its interfaces and its life', async () => {
  const { rack } = site;
  const id = await rack.active({ resource_class: 'kept' });
  expect((await rack.edit(id, { resource_class: 'other' })).status).toBe(409);
  expect((await rack.edit(id, { inspect_interface: 'no-inspect' })).status).toBe(409);
  expect((await rack.api.delete(`/nodes/${id}`)).status).toBe(409);

  await rack.edit(id, { protected: 'True', protected_reason: 'database' });
  expect((await rack.api.put(`/nodes/${id}/maintenance`)).status).toBe(202);
  expect((await rack.api.delete(`/nodes/${id}`)).status).toBe(403);
  expect((await rack.edit(id, { protected: null })).body).toMatchObject({
    protected: false,
    protected_reason: null,
  });
  expect((await rack.api.delete(`/nodes/${id}`)).status).toBe(204);
  expect((await site.cloud.admin.placement.get(`/resource_providers/${id}`)).status).toBe(404);
});

test('maintenance, retirement and an instance each take a node off offer', async () => {
  const { rack } = site;
  const id = await rack.available({ resource_class: 'offered' });
  const offered = () => rack.candidates('CUSTOM_OFFERED');
  await rack.api.ok('PUT', `/nodes/${id}/maintenance`, { reason: 'new fans' });
  expect([(await rack.show(id)).maintenance_reason, await offered()]).toEqual(['new fans', []]);
  await rack.api.ok('DELETE', `/nodes/${id}/maintenance`);
  expect([(await rack.show(id)).maintenance_reason, await offered()]).toEqual([null, [id]]);

  const instance = randomUUID();
  await rack.edit(id, { instance_uuid: instance });
  expect([await rack.holders(id), await offered()]).toEqual([[instance], []]);
  expect((await rack.edit(id, { instance_uuid: randomUUID() })).status).toBe(409);
  expect((await rack.edit(await rack.enrol(), { instance_uuid: instance })).status).toBe(409);
  await rack.edit(id, { instance_uuid: null });
  expect(await offered()).toEqual([id]);

  expect((await rack.edit(id, { retired: true })).status).toBe(409);
  await rack.provision(id, 'manage');
  await rack.edit(id, { retired: true });
  expect([(await rack.askProvision(id, 'provide')).status, await offered()]).toEqual([400, []]);
});

test("a node's traits are those of its provider", async () => {
  const { rack, cloud } = site;
  const id = await rack.enrol();
  await rack.api.ok('PUT', `/nodes/${id}/traits`, { traits: ['HW_CPU_X86_VMX', 'CUSTOM_A', 'CUSTOM_A'] });
  await rack.api.ok('PUT', `/nodes/${id}/traits/CUSTOM_B`);
  await rack.api.ok('DELETE', `/nodes/${id}/traits/CUSTOM_A`);
  expect((await rack.api.put(`/nodes/${id}/traits/fast`)).status).toBe(400);
  const headers = { 'openstack-api-version': 'placement 1.39' };
  const { traits } = await cloud.admin.placement.ok(
    'GET',
    `/resource_providers/${id}/traits`,
    undefined,
    headers,
  );
  expect(traits.sort()).toEqual(['CUSTOM_B', 'HW_CPU_X86_VMX']);
});

test('a chassis with nodes cannot be deleted', async () => {
  const { rack } = site;
  const { uuid } = await rack.api.ok('POST', '/chassis', { description: 'row 1' });
  const id = await rack.enrol({ chassis_uuid: uuid });
  expect((await rack.api.ok('GET', `/chassis/${uuid}/nodes`)).nodes).toMatchObject([{ uuid: id }]);
  expect(outcomeOf(await rack.api.delete(`/chassis/${uuid}`))).toMatch(/^400 .*contains nodes/);
  await rack.edit(id, { chassis_uuid: null });
  expect((await rack.api.delete(`/chassis/${uuid}`)).status).toBe(204);
});

test('a provision request takes only what goes with its target', async () => {
  const { rack } = site;
  const id = await rack.available();
  const refused = [
    await rack.askProvision(id, 'manage', { configdrive: 'H4sI' }),
    await rack.askProvision(id, 'active', { configdrive: 'file:///etc/hosts' }),
    await rack.at('1.55').askProvision(id, 'active', { configdrive: { meta_data: {} } }),
    await rack.askProvision(id, 'active', { clean_steps: [{ interface: 'deploy', step: 'erase_devices' }] }),
    await rack.askProvision(id, 'active', { rescue_password: 'open' }),
    await rack.askProvision(id, 'explode'),
  ];
  expect(refused.map(({ status }) => status)).toEqual(refused.map(() => 400));
  expect((await rack.show(id)).provision_state).toBe('available');
});

test('the boot device is that of the BMC', async () => {
  const path = '/nodes/n1/management/boot_device';
  const { api } = site.rack;
  await api.ok('PUT', path, { boot_device: 'disk', persistent: 'True' });
  expect(await api.ok('GET', path)).toEqual({ boot_device: 'disk', persistent: true });
  expect((await api.ok('GET', `${path}/supported`)).supported_boot_devices).toContain('pxe');
  expect((await api.put(path, { boot_device: 'floppy' })).status).toBe(400);

  await site.rack.stage('n1', { online: false });
  const unanswered = await api.get(path);
  await site.rack.stage('n1', { online: true });
  expect(outcomeOf(unanswered)).toMatch(/^502 The BMC of node n1 cannot be reached/);
});

test('validation looks at the image that a deploy would write', async () => {
  const { rack, cloud } = site;
  const verdictWith = async (image) => {
    await rack.edit('n2', { instance_info: { image_source: image } });
    return (await rack.api.ok('GET', '/nodes/n2/validate')).deploy;
  };
  const missing = randomUUID();
  expect(await verdictWith(missing)).toEqual({ result: false, reason: expect.stringContaining(missing) });
  expect(await verdictWith(cloud.admin.usual.imageRef)).toEqual({ result: true });
});

test("a server's node refuses what would pull it from under the server", async () => {
  const { rack, cloud } = site;
  await rack.prepareBoots();
  const server = await cloud.admin.boot();
  const [{ uuid: id }] = (await rack.api.ok('GET', `/nodes?instance_uuid=${server.id}`)).nodes;
  await rack.api.ok('PUT', `/nodes/${id}/maintenance`);
  const refused = [
    await rack.edit(id, { instance_uuid: null }),
    await rack.edit(id, { 'instance_info/image_source': randomUUID() }),
    await rack.edit(id, { resource_class: 'other' }),
    await rack.api.delete(`/nodes/${id}`),
    await rack.api.post('/allocations', { node: id }),
    await rack.api.post(`/nodes/${id}/vifs`, { id: randomUUID() }),
    await rack.api.delete(`/nodes/${id}/vifs/${(await cloud.admin.ports(`?device_id=${server.id}`))[0].id}`),
  ];
  for (const reply of refused) expect(outcomeOf(reply)).toMatch(new RegExp(`^409 .*server ${server.id}`));
  expect((await rack.edit(id, { description: 'in use' })).status).toBe(200);
});
