import { expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { startRack } from './support.js';

const placementOf = (admin) => admin.placement.with({ 'openstack-api-version': 'placement 1.39' });

/** Each tries to take `n1`, and says whether it got it. */
const CLAIMS = {
  async boot({ admin }) {
    return (await admin.boot()).status === 'ACTIVE';
  },
  async allocation({ rack }) {
    const { uuid } = await rack.api.ok('POST', '/allocations', { resource_class: 'baremetal' });
    const state = async () => (await rack.api.ok('GET', `/allocations/${uuid}`)).state;
    await eventually(state).not.toBe('allocating');
    return (await state()) === 'active';
  },
  async instance({ rack }) {
    return (await rack.edit('n1', { instance_uuid: crypto.randomUUID() })).status === 200;
  },
  async placement({ admin, rack }) {
    const { uuid } = await rack.show('n1');
    const allocations = { [uuid]: { resources: { CUSTOM_BAREMETAL: 1 } } };
    const owner = { project_id: 'p', user_id: 'u', consumer_generation: null, consumer_type: 'OTHER' };
    return (
      (await placementOf(admin).put(`/allocations/${crypto.randomUUID()}`, { allocations, ...owner }))
        .status === 204
    );
  },
};

test('a boot, an allocation, an instance_uuid and a Placement consumer race for the one unit', async () => {
  const cloud = await startRack();
  await cloud.rack.prepareBoots();
  const won = await Promise.all(
    [...Object.values(CLAIMS), ...Object.values(CLAIMS)].map((claim) => claim(cloud)),
  );
  expect(won.filter(Boolean)).toHaveLength(1);
  expect(await cloud.rack.holders('n1')).toHaveLength(1);
});

test.each(Object.keys(CLAIMS))('a node that is taken by %s is taken for all', async (first) => {
  const cloud = await startRack();
  await cloud.rack.prepareBoots();
  expect(await CLAIMS[first](cloud)).toBe(true);
  for (const [name, claim] of Object.entries(CLAIMS)) expect(await claim(cloud), name).toBe(false);
  expect(await cloud.rack.candidates()).toEqual([]);
  // Whoever set the instance goes on to deploy it.
  const isOwn = first === 'allocation' || first === 'instance';
  expect((await cloud.rack.askProvision('n1', 'active')).status === 202).toBe(isOwn);
  expect(await cloud.rack.holders('n1')).toHaveLength(1);
});

test('a direct deploy holds the unit until its teardown', async () => {
  const cloud = await startRack();
  const { rack } = cloud;
  await rack.prepareBoots();
  const { uuid } = await rack.provision('n1', 'active');
  expect(await rack.holders('n1')).toEqual([uuid]);
  for (const name of ['boot', 'allocation', 'placement']) expect(await CLAIMS[name](cloud), name).toBe(false);
  expect((await placementOf(cloud.admin).delete(`/allocations/${uuid}`)).status).toBe(409);

  await rack.provision('n1', 'deleted');
  expect(await rack.holders('n1')).toEqual([]);
  expect(await CLAIMS.boot(cloud)).toBe(true);
});

test("the provider follows the node's class, traits, state and life", async () => {
  const { rack, admin } = await startRack(0);
  const placement = placementOf(admin);
  const { uuid } = await rack.api.ok('POST', '/nodes', { name: 'a', driver: 'fake-hardware' });
  const provider = `/resource_providers/${uuid}`;
  const inventories = async () => (await placement.ok('GET', `${provider}/inventories`)).inventories;
  expect(await inventories()).toEqual({});

  await rack.edit('a', { resource_class: 'gpu.large' });
  expect(await inventories()).toEqual({
    CUSTOM_GPU_LARGE: expect.objectContaining({ total: 1, reserved: 1 }),
  });
  await rack.provision('a', 'manage');
  expect(await rack.candidates('CUSTOM_GPU_LARGE')).toEqual([]);
  await rack.provision('a', 'provide');
  expect(await rack.candidates('CUSTOM_GPU_LARGE')).toEqual([uuid]);

  await rack.api.ok('PUT', '/nodes/a/traits', { traits: ['CUSTOM_FAST', 'HW_CPU_X86_AVX2'] });
  const { traits, resource_provider_generation } = await placement.ok('GET', `${provider}/traits`);
  expect(traits.sort()).toEqual(['CUSTOM_FAST', 'HW_CPU_X86_AVX2']);
  const doubled = { resource_provider_generation, inventories: { CUSTOM_GPU_LARGE: { total: 2 } } };
  expect((await placement.put(`${provider}/inventories`, doubled)).status).toBe(409);
  expect((await placement.delete(`${provider}/traits`)).status).toBe(409);
  expect((await placement.delete(provider)).status).toBe(409);

  await rack.edit('a', { resource_class: null });
  expect(await inventories()).toEqual({});
  await rack.provision('a', 'manage');
  await rack.api.ok('DELETE', '/nodes/a');
  expect((await placement.get(provider)).status).toBe(404);
});

test('an instance_uuid cannot take over the claim of a virtual machine or another node', async () => {
  const { rack, admin } = await startRack(2, { hosts: 1 });
  const { id } = await admin.boot();
  expect((await rack.edit('n1', { instance_uuid: id })).status).toBe(409);
  await admin.perform(id, { shelve: null });
  expect((await rack.api.post('/allocations', { uuid: id, resource_class: 'baremetal' })).status).toBe(409);
  expect((await rack.edit('n1', { instance_uuid: (await rack.show('n2')).uuid })).status).toBe(409);
  expect((await rack.edit('n1', { instance_uuid: id })).status).toBe(409);
  expect(await rack.holders('n1')).toEqual([]);
});
