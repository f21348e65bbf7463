import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { outcomeOf, sharedRack } from './api-support.js';

const site = sharedRack();

test("an allocation claims its node's unit, and gives it back in each way that it can end", async () => {
  const { rack } = site;
  const id = await rack.available({ resource_class: 'single' });
  const endings = [
    ({ uuid }) => rack.api.ok('DELETE', `/allocations/${uuid}`),
    () => rack.api.ok('DELETE', `/nodes/${id}/allocation`),
    () => rack.edit(id, { instance_uuid: null }),
    async ({ uuid }) => {
      await rack.provision(id, 'active');
      expect(outcomeOf(await rack.api.delete(`/allocations/${uuid}`))).toMatch(/^409 .*is active/);
      await rack.provision(id, 'deleted');
    },
  ];
  for (const end of endings) {
    const allocation = await rack.allocate({ resource_class: 'single' });
    expect(allocation).toMatchObject({ state: 'active', node_uuid: id });
    expect(await rack.holders(id)).toEqual([allocation.uuid]);
    await end(allocation);
    expect((await rack.api.get(`/allocations/${allocation.uuid}`)).status).toBe(404);
    expect(await rack.show(id)).toMatchObject({ instance_uuid: null, allocation_uuid: null });
    expect(await rack.candidates('CUSTOM_SINGLE')).toEqual([id]);
  }
});

test('it passes over nodes that are not ready, lack a trait, or are claimed in Placement', async () => {
  const { rack, cloud } = site;
  const fields = { resource_class: 'picky' };
  const [tended, claimed, plain, fit] = await Promise.all([1, 2, 3, 4].map(() => rack.available(fields)));
  const enrolled = await rack.enrol(fields);
  for (const id of [tended, claimed, fit, enrolled])
    await rack.api.ok('PUT', `/nodes/${id}/traits/CUSTOM_GPU`);
  await rack.api.ok('PUT', `/nodes/${tended}/maintenance`);
  const allocations = [{ resource_provider: { uuid: claimed }, resources: { CUSTOM_PICKY: 1 } }];
  await cloud.admin.placement.ok('PUT', `/allocations/${randomUUID()}`, { allocations });

  const order = { ...fields, traits: ['CUSTOM_GPU'] };
  expect((await rack.allocate({ ...order, candidate_nodes: [plain] })).state).toBe('error');
  expect((await rack.allocate(order)).node_uuid).toBe(fit);
  expect((await rack.show(fit)).instance_info).toEqual({ traits: ['CUSTOM_GPU'] });
  expect(await rack.allocate(order)).toMatchObject({
    state: 'error',
    node_uuid: null,
    last_error: expect.stringMatching(/picky.*CUSTOM_GPU/),
  });
});

test('a backfill takes a deployed node as it is', async () => {
  const { rack } = site;
  const instance = randomUUID();
  const id = await rack.available({ resource_class: 'old', instance_uuid: instance });
  const backfill = (fields) => rack.api.post('/allocations', { node: id, ...fields });
  expect(outcomeOf(await backfill())).toMatch(/^400 .*not active/);
  await rack.provision(id, 'active');
  expect(outcomeOf(await backfill({ resource_class: 'new' }))).toMatch(/^400 .*resource class/);
  expect((await backfill({ uuid: randomUUID() })).status).toBe(409);
  expect((await rack.api.post('/allocations', { resource_class: 'old', uuid: instance })).status).toBe(409);
  expect((await backfill()).body).toMatchObject({ uuid: instance, state: 'active', resource_class: 'old' });
  expect((await backfill()).status).toBe(409);
  expect(await rack.holders(id)).toEqual([instance]);
});

test('only its name and extra can change', async () => {
  const { api } = site.rack;
  const { uuid } = await api.ok('POST', '/allocations', { resource_class: 'none' });
  await api.ok('PATCH', `/allocations/${uuid}`, [{ op: 'add', path: '/name', value: 'renamed' }]);
  expect((await api.patch('/allocations/renamed', [{ op: 'add', path: '/owner', value: 'me' }])).status).toBe(
    400,
  );
  expect((await api.post('/allocations', { resource_class: 'none', name: 'renamed' })).status).toBe(409);
  expect((await api.post('/allocations', {})).status).toBe(400);
});
