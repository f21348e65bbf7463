import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { expectRefusal, holding, OWNER, STALE, serviceForFile } from './support/service.js';

const service = serviceForFile();
const NOTHING = { allocations: {} };
const asList = ({ uuid }, resources) => [{ resource_provider: { uuid }, resources }];

test('before 1.12 allocations are a list, and before 1.8 they have a placeholder for an owner', async () => {
  const provider = await service.addProvider({ VCPU: 8 });
  const path = `/allocations/${randomUUID()}`;
  const allocations = asList(provider, { VCPU: 2 });
  expect((await service.at(7).put(path, { allocations })).status).toBe(204);
  const held = { [provider.uuid]: { generation: 2, resources: { VCPU: 2 } } };
  const nobody = '00000000-0000-0000-0000-000000000000';
  expect(await service.at(11).ok('GET', path)).toEqual({ allocations: held });
  expect(await service.at(12).ok('GET', path)).toEqual({
    allocations: held,
    project_id: nobody,
    user_id: nobody,
  });

  expectRefusal(await service.at(8).put(path, { allocations }), 400, 'is a required property');
  expectRefusal(await service.at(12).put(path, { allocations, ...OWNER }), 400, 'object');
  expectRefusal(await service.at(11).put(path, { allocations: held, ...OWNER }), 400, 'array');
  await service.at(8).ok('PUT', path, { allocations, ...OWNER });
  expect(await service.at(12).ok('GET', path)).toMatchObject(OWNER);
});

test('a write replaces all that the consumer held', async () => {
  const from = await service.addProvider({ VCPU: 8, DISK_GB: 10 });
  const to = await service.addProvider({ VCPU: 8 });
  const consumer = await from.addConsumer({ VCPU: 8, DISK_GB: 5 });
  await to.claim({ VCPU: 3 }, consumer, { consumer_generation: 1, project_id: 'heir' });

  expect(await service.consumer(consumer)).toEqual({
    allocations: { [to.uuid]: { generation: 2, resources: { VCPU: 3 } } },
    consumer_generation: 2,
    consumer_type: 'INSTANCE',
    project_id: 'heir',
    user_id: 'user',
  });
  expect(await from.read('usages')).toEqual({ VCPU: 0, DISK_GB: 0 });
  expect(await service.admin.ok('GET', `${to.path}/allocations`)).toEqual({
    allocations: { [consumer]: { resources: { VCPU: 3 }, consumer_generation: 2 } },
    resource_provider_generation: 2,
  });
});

test('what was read, and what a candidate offered, can be written as it is', async () => {
  const provider = await service.addProvider({ VCPU: 8 });
  const consumer = randomUUID();
  const [candidate] = await service.candidates(`resources_CPU=VCPU:2&in_tree_CPU=${provider.uuid}`);
  await service.admin.ok('PUT', `/allocations/${consumer}`, holding({}, candidate));
  await service.admin.ok('PUT', `/allocations/${consumer}`, await service.consumer(consumer));
  expect(await provider.read('allocations')).toEqual({
    [consumer]: { resources: { VCPU: 2 }, consumer_generation: 2 },
  });
});

test("from 1.28 a write must name the consumer's generation, which older writes raise too", async () => {
  const provider = await service.addProvider({ VCPU: 8 });
  const consumer = randomUUID();
  const write = (consumer_generation) => provider.claim({ VCPU: 1 }, consumer, { consumer_generation });
  expectRefusal(await write(0), 409, 'expected null but got 0', STALE);
  expect((await write(null)).status).toBe(204);
  expectRefusal(await write(null), 409, 'expected 1 but got null', STALE);

  const allocations = asList(provider, { VCPU: 2 });
  await service.at(11).ok('PUT', `/allocations/${consumer}`, { allocations, ...OWNER });
  expectRefusal(await write(1), 409, 'expected 2 but got 1', STALE);
  expect((await write(2)).status).toBe(204);
});

test('a consumer ends with its last allocation, and can then start anew', async () => {
  const provider = await service.addProvider({ VCPU: 8 });
  const consumer = await provider.addConsumer({ VCPU: 1 });
  const path = `/allocations/${consumer}`;
  expectRefusal(await service.at(27).put(path, { ...NOTHING, ...OWNER }), 400, 'JSON does not validate');
  await service.admin.ok('PUT', path, holding({}, { consumer_generation: 1 }));
  expect(await service.consumer(consumer)).toEqual(NOTHING);
  expectRefusal(await service.admin.delete(path), 404, consumer);

  expect((await provider.claim({ VCPU: 1 }, consumer)).status).toBe(204);
  expect((await service.consumer(consumer)).consumer_generation).toBe(1);
  await service.admin.ok('DELETE', path);
  expect((await provider.claim({ VCPU: 1 }, consumer)).status).toBe(204);
});

test('a type is required from 1.38, is unknown without one, and outlives older writes', async () => {
  const provider = await service.addProvider({ VCPU: 8 });
  const consumer = randomUUID();
  const write = (minor, consumer_generation, consumer_type) => {
    const body = holding({ [provider.uuid]: { VCPU: 1 } }, { consumer_generation, consumer_type });
    return service.at(minor).put(`/allocations/${consumer}`, body);
  };
  const type = async () => (await service.consumer(consumer)).consumer_type;
  expectRefusal(await write(38, null, undefined), 400, 'consumer_type');
  expectRefusal(await write(38, null, 'lower'), 400, 'does not match');
  expectRefusal(await write(37, null, 'INSTANCE'), 400, 'consumer_type');

  await write(37, null, undefined);
  expect(await type()).toBe('unknown');
  await write(38, 1, 'MIGRATION');
  expect((await write(37, 2, undefined)).status).toBe(204);
  expect(await type()).toBe('MIGRATION');
});

test('a refused write leaves the consumer and its provider as they were', async () => {
  const provider = await service.addProvider({ VCPU: { total: 12, min_unit: 4, max_unit: 8, step_size: 2 } });
  await provider.addConsumer({ VCPU: 6 });
  const consumer = await provider.addConsumer({ VCPU: 4 });
  const before = await service.consumer(consumer);
  const changes = { consumer_generation: 1, project_id: 'other', consumer_type: 'OTHER' };
  const write = (resources) => provider.claim(resources, consumer, changes);

  for (const VCPU of [2, 5, 10]) expectRefusal(await write({ VCPU }), 409, 'violate inventory constraints');
  expectRefusal(await write({ VCPU: 8 }), 409, 'exceed the capacity');
  expectRefusal(await write({ VCPU: 4, DISK_GB: 1 }), 409, "Inventory for 'DISK_GB'");
  expectRefusal(await write({ VCPU: 0 }), 400, 'minimum');
  const nowhere = holding({ [randomUUID()]: { VCPU: 4 } }, changes);
  expectRefusal(await service.admin.put(`/allocations/${consumer}`, nowhere), 400, 'does not exist');
  expect(await service.consumer(consumer)).toEqual(before);
});

test("a consumer's id must be a UUID", async () => {
  const provider = await service.addProvider({ VCPU: 8 });
  expectRefusal(await provider.claim({ VCPU: 1 }, 'my-server'), 400, 'Malformed consumer_uuid');
  expect(await service.consumer('my-server')).toEqual(NOTHING);
});

test('POST moves a server and leaves its old place to a migration, in one step', async () => {
  const [from, to] = [await service.addProvider({ VCPU: 4 }), await service.addProvider({ VCPU: 4 })];
  const [server, migration] = [await from.addConsumer({ VCPU: 4 }), randomUUID()];
  const reply = await service.admin.post('/allocations', {
    [migration]: holding({ [from.uuid]: { VCPU: 4 } }, { consumer_type: 'MIGRATION' }),
    [server]: holding({ [to.uuid]: { VCPU: 4 } }, { consumer_generation: 1 }),
  });
  expect(reply.status).toBe(204);
  expect(Object.keys(await from.read('allocations'))).toEqual([migration]);
  expect(Object.keys(await to.read('allocations'))).toEqual([server]);
});

test('POST holds the sum of its consumers against capacity, and each alone against max_unit', async () => {
  const provider = await service.addProvider({ VCPU: { total: 5, max_unit: 2 } });
  const consumers = [randomUUID(), randomUUID(), randomUUID()];
  const post = (...amounts) => {
    const parts = amounts.map((VCPU, index) => [consumers[index], holding({ [provider.uuid]: { VCPU } })]);
    return service.admin.post('/allocations', Object.fromEntries(parts));
  };
  expectRefusal(await post(2, 2, 2), 409, 'exceed the capacity');
  expect(await provider.read('allocations')).toEqual({});
  expect((await post(2, 2, 1)).status).toBe(204);
  expect(await provider.generation()).toBe(2);
});

test('an unknown provider in a POST is a bad request, even if another claim does not fit', async () => {
  const provider = await service.addProvider({ VCPU: 1 });
  const reply = await service.admin.post('/allocations', {
    [randomUUID()]: holding({ [provider.uuid]: { VCPU: 2 } }),
    [randomUUID()]: holding({ [randomUUID()]: { VCPU: 1 } }),
  });
  expectRefusal(reply, 400, 'does not exist');
});

test('one stale consumer refuses a whole POST', async () => {
  const provider = await service.addProvider({ VCPU: 8 });
  const [old, fresh] = [await provider.addConsumer({ VCPU: 1 }), randomUUID()];
  const reply = await service.admin.post('/allocations', {
    [fresh]: holding({ [provider.uuid]: { VCPU: 2 } }),
    [old]: holding({}, { consumer_generation: 5 }),
  });
  expectRefusal(reply, 409, 'consumer generation conflict', STALE);
  expect(Object.keys(await provider.read('allocations'))).toEqual([old]);
  expectRefusal(await service.admin.post('/allocations', {}), 400, 'JSON does not validate');
});
