import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { eventually } from '../../support/cloud.js';
import { A, B, cleanable, ONE_TIME_CLASS, oneTime, reusable, sharedLab } from './support.js';

const H100 = { vendor_id: '10de', product_id: '2330' };
const aliases = new Map([['h100', { vendorId: '10de', productId: '2330' }]]);
const lab = sharedLab({ hosts: 3, compute: { devices: { aliases } } });

const providerNames = async () =>
  (await lab.placement.ok('GET', '/resource_providers')).resource_providers.map(({ name }) => name).sort();

test('a device is a child of its host, named and classed as in Nova', async () => {
  await lab.fit('h1', { ...oneTime(B), ...H100 }, reusable(A));
  const path = await lab.pathOf('h1', B);
  const [root] = (await lab.placement.ok('GET', '/resource_providers?name=h1')).resource_providers;
  expect(await lab.placement.ok('GET', path)).toMatchObject({
    name: 'h1_0000:D8:1F.7',
    parent_provider_uuid: root.uuid,
  });
  expect((await lab.placement.ok('GET', `${path}/inventories`)).inventories).toEqual({
    CUSTOM_PCI_10DE_2330: {
      total: 1,
      reserved: 0,
      min_unit: 1,
      max_unit: 1,
      step_size: 1,
      allocation_ratio: 1,
    },
  });
  expect((await lab.placement.ok('GET', `${path}/traits`)).traits).toEqual([
    'COMPUTE_MANAGED_PCI_DEVICE',
    'HW_PCI_ONE_TIME_USE',
  ]);
  expect(await lab.list()).toMatchObject([
    { host: 'h1', address: A, one_time_use: false, state: 'available', holder: null },
    { host: 'h1', address: B, ...H100, one_time_use: true, state: 'available', needs_cleaning: false },
  ]);
  expect((await lab.placement.delete(path)).status).toBe(409);
});

test('a guest gets the devices that its flavor names, and gives reusable ones back', async () => {
  const third = '0000:af:00.1';
  await lab.fit('h1', reusable(A));
  await lab.fit('h2', reusable(B), reusable(A), { address: third, ...H100 });
  const { id, status } = await lab.boot('simulated:2, h100:1');
  expect(status).toBe('ACTIVE');
  expect(await lab.admin.guestsOn('h2')).toMatchObject([{ id, devices: [A, third, B] }]);
  expect(await lab.device('h2')).toMatchObject({
    state: 'in-use',
    holder: { server_id: id, type: 'INSTANCE' },
  });
  expect(await lab.stock('h2')).toEqual({ used: 1, reserved: 0 });
  expect((await lab.boot('simulated:2')).status).toBe('ERROR');

  await lab.admin.destroy(id);
  expect((await lab.list()).map((device) => device.state)).toEqual(Array(4).fill('available'));
});

test('a flavor can also ask by resource class', async () => {
  await lab.fit('h2', oneTime(A));
  const { id } = await lab.admin.boot({
    flavorRef: await lab.flavorWith({ [`resources:${ONE_TIME_CLASS}`]: '1' }),
  });
  expect(await lab.admin.guestsOn('h2')).toMatchObject([{ id, devices: [A] }]);
  expect(await lab.stock('h2')).toEqual({ used: 1, reserved: 1 });
});

test.each([
  ['a100:1', 'PCI alias a100 is not defined.'],
  ['constructor:1', 'PCI alias constructor is not defined.'],
  ['h100', "has 'h100', which is not ALIAS:COUNT"],
  ['h100:1,', "has '', which is not ALIAS:COUNT"],
  ['h100:-1', "has 'h100:-1', which is not ALIAS:COUNT"],
  ['h100:9,simulated:99999999999', 'asks for more than 16 devices'],
])('a boot with the aliases %s is refused', async (spec, message) => {
  const reply = await lab.admin.request({ flavorRef: await lab.flavor(spec) });
  expect(reply.status).toBe(400);
  expect(reply.body.badRequest.message).toContain(message);
});

test('of many who want the last device, one gets it', async () => {
  for (const [device, alias] of [
    [reusable(A), 'simulated:1'],
    [oneTime(B), 'simulated-one-time:1'],
  ]) {
    await lab.fit('h1', device);
    const flavorRef = await lab.flavor(alias);
    const boots = Array.from({ length: 5 }, () => lab.admin.boot({ flavorRef, networks: 'none' }));
    const servers = await Promise.all(boots);
    expect(servers.map((server) => server.status).sort()).toEqual(['ACTIVE', ...Array(4).fill('ERROR')]);
    const winner = servers.find((server) => server.status === 'ACTIVE');
    expect((await lab.device('h1', device.address)).holder.server_id).toBe(winner.id);
  }
});

test('nothing that an operator writes makes two devices of one', async () => {
  await lab.fit('h1', oneTime(A));
  const path = await lab.pathOf('h1');
  const before = await lab.placement.ok('GET', `${path}/inventories`);
  const generation = { resource_provider_generation: before.resource_provider_generation };
  const reshape = {
    inventories: { [path.split('/')[2]]: { ...generation, inventories: { [ONE_TIME_CLASS]: { total: 2 } } } },
    allocations: {},
  };
  const renamer = lab.placement.with({ 'openstack-api-version': 'placement 1.6' });
  const replies = [
    await lab.writeInventory('h1', { total: 2 }),
    await lab.writeInventory('h1', { allocation_ratio: 2 }),
    await lab.placement.post(`${path}/inventories`, { resource_class: 'VGPU', total: 1 }),
    await lab.placement.delete(`${path}/inventories`),
    await lab.placement.post('/reshaper', reshape),
    await renamer.put(`/resource_classes/${ONE_TIME_CLASS}`, { name: 'CUSTOM_OTHER' }),
    await lab.writeTraits('h1', () => ['COMPUTE_MANAGED_PCI_DEVICE']),
    await lab.placement.delete(`${path}/traits`),
  ];
  expect(replies.map((reply) => reply.status)).toEqual(replies.map(() => 409));
  expect(replies[0].body.errors[0].detail).toContain('only reserved is yours to change');
  expect(await lab.placement.ok('GET', `${path}/inventories`)).toEqual(before);
});

test("reports leave an operator's reservation and traits alone, also while the device is missing", async () => {
  await lab.fit('h1', reusable(A));
  await lab.placement.ok('PUT', '/traits/CUSTOM_FAST');
  expect((await lab.writeTraits('h1', (traits) => [...traits, 'CUSTOM_FAST'])).status).toBe(200);
  await lab.writeInventory('h1', { reserved: 1 });
  await lab.fit('h1', reusable(A), reusable(B));
  await lab.fit('h1');
  expect(await lab.list()).toMatchObject([{ address: A, state: 'reserved', missing: true }]);

  await lab.fit('h1', { ...oneTime(A), product_id: '0001' });
  expect(await lab.stock('h1')).toEqual({ used: 0, reserved: 1 });
  expect((await lab.placement.ok('GET', `${await lab.pathOf('h1')}/traits`)).traits).toEqual([
    'COMPUTE_MANAGED_PCI_DEVICE',
    'HW_PCI_ONE_TIME_USE',
    'CUSTOM_FAST',
  ]);
});

test('a device that vanishes in use is kept track of, given to nobody, and comes back dirty', async () => {
  await lab.fit('h1', oneTime(A));
  const { id } = await lab.boot();
  await lab.fit('h1');
  expect(await lab.device('h1')).toMatchObject({ state: 'in-use', missing: true, holder: { server_id: id } });
  await lab.admin.destroy(id);
  expect(await lab.device('h1')).toMatchObject({ state: 'needs-cleaning', missing: true });
  expect((await lab.writeInventory('h1', { reserved: 0, allocation_ratio: 1 })).status).toBe(409);

  await lab.fit('h1', oneTime(A));
  expect(await lab.device('h1')).toMatchObject({ state: 'needs-cleaning', missing: false });
  await lab.fit('h1');
  expect((await lab.writeInventory('h1', { reserved: 0 })).status).toBe(200);
  expect((await lab.boot()).status).toBe('ERROR');
});

test('a dirty device that turns up at another address is dirty there', async () => {
  await lab.fit('h1', oneTime(A));
  await lab.admin.destroy((await lab.boot()).id);
  await lab.fit('h1', oneTime(B));
  expect(await lab.device('h1', B)).toMatchObject({ state: 'needs-cleaning' });
  await lab.ask('release', 'h1', A);
  expect(await providerNames()).toEqual(['h1', 'h1_0000:D8:1F.7', 'h2', 'h3']);
});

test.each([
  [reusable, 'available'],
  [oneTime, 'needs-cleaning'],
])(
  'another card in the slot of a held one is taken in once the holder has gone (%#)',
  async (kind, state) => {
    await lab.fit('h1', reusable(A));
    const { id } = await lab.boot('simulated:1');
    await lab.fit('h1', { ...kind(A), ...H100 });
    expect(await lab.device('h1')).toMatchObject({ vendor_id: 'be27', missing: true });
    await lab.admin.destroy(id);
    await lab.becomes('h1', { ...H100, state });
  },
);

test('a device that becomes one-time-use while it is held comes out dirty', async () => {
  await lab.fit('h1', reusable(A));
  const { id } = await lab.boot('simulated:1');
  await lab.fit('h1', { ...oneTime(A), product_id: '0001' });
  await lab.admin.destroy(id);
  expect(await lab.stock('h1')).toEqual({ used: 0, reserved: 1 });
});

test("a claim through Placement reserves a host's device, but no provider of another Nova", async () => {
  await lab.fit('h1', oneTime(A));
  const { uuid: foreign } = await lab.placement.ok('POST', '/resource_providers', { name: 'foreign' });
  const path = `/resource_providers/${foreign}`;
  await lab.placement.ok('POST', `${path}/inventories`, { resource_class: ONE_TIME_CLASS, total: 1 });
  await lab.placement.ok('PUT', `${path}/traits`, {
    traits: ['HW_PCI_ONE_TIME_USE'],
    resource_provider_generation: 1,
  });
  const consumer = randomUUID();
  const resources = { [ONE_TIME_CLASS]: 1 };
  await lab.admin.placement.ok('PUT', `/allocations/${consumer}`, {
    allocations: [foreign, (await lab.device('h1')).resource_provider_uuid].map((uuid) => ({
      resource_provider: { uuid },
      resources,
    })),
  });
  expect((await lab.device('h1')).holder).toEqual({ consumer_uuid: consumer, type: null, server_id: null });

  await lab.placement.ok('DELETE', `/allocations/${consumer}`);
  expect(await lab.stock('h1')).toEqual({ used: 0, reserved: 1 });
  expect((await lab.placement.ok('GET', `${path}/inventories/${ONE_TIME_CLASS}`)).reserved).toBe(0);
  await lab.placement.ok('DELETE', path);
});

test('a simulated host refuses two devices at one address', async () => {
  const simulated_host = { devices: [reusable(A), oneTime(A)], delay_ms: 5 };
  expect((await lab.admin.berth.patch('/simulated-hosts/h1', { simulated_host })).status).toBe(400);
  expect((await lab.admin.stage('h1', {})).simulated_host).toMatchObject({ devices: [], delay_ms: 0 });
});

test('a host goes with its devices, also one that a teardown holds', async () => {
  await lab.fit('h3', cleanable(A), reusable(B));
  const { id } = await lab.boot();
  const service = await lab.admin.serviceOf('h3');
  await lab.admin.stage('h3', { online: false });
  await lab.admin.compute.ok('PUT', `/os-services/${service.id}`, { forced_down: true });
  await lab.admin.destroy(id);
  expect((await lab.device('h3')).holder).toMatchObject({ type: 'TEARDOWN', server_id: id });

  await lab.admin.compute.ok('DELETE', `/os-services/${service.id}`);
  await eventually(providerNames).toEqual(['h1', 'h2']);
});

test('a server whose alias has been removed is refused a move with that reason', async () => {
  aliases.set('gone', aliases.get('h100'));
  await lab.cloud.restart();
  await lab.fit('h1', { address: A, vendor_id: '10de', product_id: '2330' });
  const { id, status } = await lab.boot('gone:1');
  aliases.delete('gone');
  await lab.cloud.restart();
  expect([status, (await lab.admin.perform(id, { migrate: null })).status]).toEqual(['ACTIVE', 'ACTIVE']);
  expect((await lab.admin.lastAction(id)).details).toContain('PCI alias gone is not defined.');
});
