import { expect, test } from 'vitest';
import { expectRefusal, STALE, serviceForFile } from './support/service.js';

const service = serviceForFile();
const DEFAULTS = { reserved: 0, min_unit: 1, max_unit: 2147483647, step_size: 1, allocation_ratio: 1 };

test('one class is added, replaced and deleted, and each write raises the generation', async () => {
  const { admin } = service;
  const provider = await service.addProvider();
  const path = `${provider.path}/inventories/VCPU`;

  const fields = { total: 8, reserved: 2, allocation_ratio: 1.1 };
  const added = await admin.post(`${provider.path}/inventories`, { resource_class: 'VCPU', ...fields });
  expect(added.status).toBe(201);
  expect(added.headers.get('location')).toMatch(new RegExp(`/placement${path}$`));
  expect(added.body).toEqual({ ...DEFAULTS, ...fields, resource_provider_generation: 1 });
  expect(await admin.ok('GET', path)).toEqual(added.body);

  const replaced = await admin.ok('PUT', path, { total: 4, resource_provider_generation: 1 });
  expect(replaced).toEqual({ ...DEFAULTS, total: 4, resource_provider_generation: 2 });

  expect((await admin.delete(path)).status).toBe(204);
  expect(await provider.generation()).toBe(3);
  expectRefusal(await admin.get(path), 404, 'No inventory of class VCPU');
  expectRefusal(await admin.delete(path), 404, 'No inventory of class VCPU');
  const missing = await admin.put(path, { total: 4, resource_provider_generation: 3 });
  expectRefusal(missing, 400, 'No inventory of class VCPU');
  const body = { total: 4, resource_provider_generation: 3 };
  expectRefusal(
    await admin.put(`${provider.path}/inventories/CUSTOM_NO`, body),
    404,
    'No such resource class',
  );
});

test('writing all inventories drops the classes left out', async () => {
  const provider = await service.addProvider({ VCPU: 8, DISK_GB: 100 });
  expect(await provider.stock({ VCPU: 4, MEMORY_MB: 512 })).toEqual({
    resource_provider_generation: 2,
    inventories: { VCPU: { ...DEFAULTS, total: 4 }, MEMORY_MB: { ...DEFAULTS, total: 512 } },
  });
  expect(await provider.read('usages')).toEqual({ VCPU: 0, MEMORY_MB: 0 });

  expect((await service.admin.delete(`${provider.path}/inventories`)).status).toBe(204);
  expect(await provider.read('inventories')).toEqual({});
});

test('a stale generation, or a class that is already there, is a conflict', async () => {
  const { admin } = service;
  const provider = await service.addProvider({ VCPU: 8 });
  const path = `${provider.path}/inventories`;
  const stale = { resource_provider_generation: 0 };
  expectRefusal(await admin.put(path, { ...stale, inventories: {} }), 409, 'generation conflict', STALE);
  expectRefusal(await admin.put(`${path}/VCPU`, { ...stale, total: 1 }), 409, 'generation conflict', STALE);
  expectRefusal(await admin.post(path, { resource_class: 'VCPU', total: 1 }), 409, 'conflict', STALE);
  expect((await provider.read('inventories')).VCPU.total).toBe(8);
});

test('a class with allocations cannot be taken away, by any route', async () => {
  const { admin } = service;
  const provider = await service.addProvider({ VCPU: 8, DISK_GB: 100 });
  await provider.addConsumer({ VCPU: 1 });
  const path = `${provider.path}/inventories`;
  const before = await admin.ok('GET', path);

  const inUse = 'placement.inventory.inuse';
  const without = { ...before, inventories: { DISK_GB: { total: 1 } } };
  expectRefusal(await admin.put(path, without), 409, "Inventory for 'VCPU'", inUse);
  expectRefusal(await admin.delete(path), 409, 'in use', inUse);
  expectRefusal(await admin.delete(`${path}/VCPU`), 409, 'in use', inUse);
  expect(await admin.ok('GET', path)).toEqual(before);
});

test('all of a class may be reserved from 1.26, and never more than all', async () => {
  const provider = await service.addProvider();
  const add = (minor, reserved) =>
    service.at(minor).post(`${provider.path}/inventories`, { resource_class: 'VCPU', total: 4, reserved });
  expectRefusal(await add(25, 4), 400, 'greater than or equal to total');
  expectRefusal(await add(26, 5), 400, 'greater than total');
  expect((await add(26, 4)).status).toBe(201);
  expectRefusal(await provider.claim({ VCPU: 1 }), 409, 'exceed the capacity');
});

test.each([
  [{ total: 0 }, 'minimum'],
  [{ total: 2 ** 31 }, 'maximum'],
  [{ total: 1.5 }, 'integer'],
  [{ total: '8' }, 'integer'],
  [{ total: 8, reserved: -1 }, 'minimum'],
  [{ total: 8, step_size: 0 }, 'minimum'],
  [{ total: 8, allocation_ratio: 1e39 }, 'maximum'],
  [{ total: 8, colour: 'red' }, 'colour'],
  [{ reserved: 1 }, 'total'],
  [{ total: 8, resource_class: 'CUSTOM_NEVER_MADE' }, 'CUSTOM_NEVER_MADE'],
])('%j is refused', async (fields, cause) => {
  const provider = await service.addProvider();
  const reply = await service.admin.post(`${provider.path}/inventories`, {
    resource_class: 'VCPU',
    ...fields,
  });
  expectRefusal(reply, 400, cause);
  expect(await provider.generation()).toBe(0);
});

test('capacity may be larger than a 32-bit number', async () => {
  const most = 2 ** 31 - 1;
  const provider = await service.addProvider({ DISK_GB: { total: most, allocation_ratio: 3 } });
  await provider.addConsumer({ DISK_GB: most });
  await provider.addConsumer({ DISK_GB: most });
  const query = `resources=DISK_GB:${most}&in_tree=${provider.uuid}`;
  const { provider_summaries } = await service.admin.ok('GET', `/allocation_candidates?${query}`);
  expect(provider_summaries[provider.uuid].resources).toEqual({
    DISK_GB: { capacity: 3 * most, used: 2 * most },
  });

  await provider.addConsumer({ DISK_GB: most });
  expectRefusal(await provider.claim({ DISK_GB: 1 }), 409, 'exceed the capacity');
});
