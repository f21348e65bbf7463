import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { expectRefusal, holding, inventoriesOf, STALE, serviceForFile } from './support/service.js';

const service = serviceForFile();

async function newStock(provider, stock) {
  return { resource_provider_generation: await provider.generation(), inventories: inventoriesOf(stock) };
}

/** A host whose GPUs are to move to a child, and the request that does it. */
async function gpuMove() {
  const host = await service.addProvider({ VCPU: 8, VGPU: 4 });
  const card = await service.addProvider(undefined, host);
  const server = await host.addConsumer({ VCPU: 2, VGPU: 3 });
  const body = {
    inventories: {
      [host.uuid]: await newStock(host, { VCPU: 8 }),
      [card.uuid]: await newStock(card, { VGPU: 4 }),
    },
    allocations: {
      [server]: holding({ [host.uuid]: { VCPU: 2 }, [card.uuid]: { VGPU: 3 } }, { consumer_generation: 1 }),
    },
  };
  const state = () =>
    Promise.all([
      service.admin.ok('GET', `${host.path}/inventories`),
      service.admin.ok('GET', `${card.path}/inventories`),
      service.consumer(server),
      service.candidates(`resources=VGPU:1&in_tree=${host.uuid}`),
    ]);
  return { host, card, server, body, state };
}

test('inventory and its allocations move to a child together', async () => {
  const { host, card, server, body } = await gpuMove();
  expect((await service.admin.post('/reshaper', body)).status).toBe(204);
  expect([await host.read('usages'), await card.read('usages')]).toEqual([{ VCPU: 2 }, { VGPU: 3 }]);
  expect((await service.consumer(server)).consumer_generation).toBe(2);
  expect(await service.candidates(`resources=VGPU:1&in_tree=${host.uuid}`)).toEqual([
    { allocations: { [card.uuid]: { resources: { VGPU: 1 } } }, mappings: { '': [card.uuid] } },
  ]);
  expectRefusal(await service.admin.post('/reshaper', body), 409, 'generation conflict', STALE);
});

const FAULTS = {
  "a provider's generation is stale": {
    spoil: ({ body, card }) =>
      Object.assign(body.inventories[card.uuid], { resource_provider_generation: 9 }),
    refusal: [409, 'resource provider generation conflict', STALE],
  },
  "a consumer's generation is stale": {
    spoil: ({ body, server }) => Object.assign(body.allocations[server], { consumer_generation: 9 }),
    refusal: [409, 'consumer generation conflict', STALE],
  },
  'the new inventory is too small': {
    spoil: ({ body, card }) => Object.assign(body.inventories[card.uuid].inventories.VGPU, { total: 2 }),
    refusal: [409, 'exceed the capacity'],
  },
  'an allocation is left on a class that goes': {
    spoil: ({ body }) => Object.assign(body, { allocations: {} }),
    refusal: [409, "Inventory for 'VGPU'", 'placement.inventory.inuse'],
  },
  'a provider does not exist': {
    spoil: ({ body, card }) =>
      Object.assign(body.inventories, { [randomUUID()]: body.inventories[card.uuid] }),
    refusal: [400, 'not found', 'placement.resource_provider.not_found'],
  },
  'a class does not exist': {
    spoil: ({ body, card }) =>
      Object.assign(body.inventories[card.uuid].inventories, { CUSTOM_NO: { total: 1 } }),
    refusal: [400, 'CUSTOM_NO'],
  },
  'no inventory is named': {
    spoil: ({ body }) => Object.assign(body, { inventories: {} }),
    refusal: [400, 'JSON does not validate'],
  },
};

test.each(Object.keys(FAULTS))('nothing changes if %s', async (fault) => {
  const move = await gpuMove();
  const before = await move.state();
  FAULTS[fault].spoil(move);
  expectRefusal(await service.admin.post('/reshaper', move.body), ...FAULTS[fault].refusal);
  expect(await move.state()).toEqual(before);
});

test('a provider can be emptied while one consumer ends and another begins', async () => {
  const [from, to] = [await service.addProvider({ VCPU: 4 }), await service.addProvider({ VCPU: 4 })];
  const [ending, beginning] = [await from.addConsumer({ VCPU: 4 }), randomUUID()];
  await service.admin.ok('POST', '/reshaper', {
    inventories: { [from.uuid]: await newStock(from, {}) },
    allocations: {
      [ending]: holding({}, { consumer_generation: 1 }),
      [beginning]: holding({ [to.uuid]: { VCPU: 4 } }),
    },
  });
  expect([await from.read('usages'), await to.read('usages')]).toEqual([{}, { VCPU: 4 }]);
  expect(await service.consumer(ending)).toEqual({ allocations: {} });
});

test('allocations are held against the new inventory, not the old', async () => {
  const provider = await service.addProvider({ VCPU: { total: 2, max_unit: 2 } });
  const allocations = { [randomUUID()]: holding({ [provider.uuid]: { VCPU: 6 } }) };
  const inventories = { [provider.uuid]: await newStock(provider, { VCPU: 6 }) };
  await service.admin.ok('POST', '/reshaper', { inventories, allocations });
  expect(await provider.read('usages')).toEqual({ VCPU: 6 });
});
