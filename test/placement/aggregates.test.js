import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { expectRefusal, STALE, serviceForFile } from './support/service.js';

const service = serviceForFile();

test('before 1.19 the body is a bare list, and the generation stays', async () => {
  const provider = await service.addProvider();
  const aggregates = [randomUUID()];
  const path = `${provider.path}/aggregates`;
  expect(await service.at(18).ok('PUT', path, aggregates)).toEqual({ aggregates });
  expect(await service.at(19).ok('GET', path)).toEqual({ aggregates, resource_provider_generation: 0 });
  expectRefusal(await service.at(19).put(path, aggregates), 400, 'object');
  expectRefusal(
    await service.at(18).put(path, { aggregates, resource_provider_generation: 0 }),
    400,
    'array',
  );
});

test('from 1.19 a write needs the generation, and raises it', async () => {
  const provider = await service.addProvider();
  const [first, second] = [randomUUID(), randomUUID()];
  const put = (aggregates, resource_provider_generation) =>
    service.at(19).put(`${provider.path}/aggregates`, { aggregates, resource_provider_generation });
  expect((await put([first], 0)).body).toEqual({ aggregates: [first], resource_provider_generation: 1 });
  expect((await put([second], 0)).status).toBe(409);
  expect((await put([second], 1)).status).toBe(200);
  expect(await service.listed(`member_of=${first}`)).toEqual([]);
  expect(await service.listed(`member_of=in:${first},${second}`)).toEqual([provider.uuid]);
});

test('a refused write keeps the aggregates as they were', async () => {
  const provider = await service.addProvider();
  const [kept, other] = [randomUUID(), randomUUID()];
  await provider.set('aggregates', [kept]);
  const put = (aggregates, resource_provider_generation = 1) =>
    service.admin.put(`${provider.path}/aggregates`, { aggregates, resource_provider_generation });
  expectRefusal(await put([other, 'rack-7']), 400, 'uuid');
  expectRefusal(await put([other, other]), 400, 'non-unique');
  expectRefusal(await put([other], 7), 409, 'generation', STALE);
  expect(await provider.read('aggregates')).toEqual([kept]);
});

test('a pool is shared only while it has the trait and an aggregate in common', async () => {
  const [host, pool] = [await service.addProvider({ VCPU: 1 }), await service.addProvider({ DISK_GB: 1 })];
  const aggregate = randomUUID();
  const count = async () => (await service.candidates('resources=VCPU:1,DISK_GB:1')).length;
  await host.set('aggregates', [aggregate]);
  await pool.set('aggregates', [aggregate]);
  expect(await count()).toBe(0);
  await pool.set('traits', ['MISC_SHARES_VIA_AGGREGATE']);
  expect(await count()).toBe(1);
  await host.set('aggregates', []);
  expect(await count()).toBe(0);
  await host.set('aggregates', [aggregate]);
  expect(await count()).toBe(1);
  await pool.set('traits', []);
  expect(await count()).toBe(0);
});
