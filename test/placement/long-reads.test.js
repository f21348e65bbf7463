import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { holding, OWNER, serviceForFile } from './support/service.js';

const service = serviceForFile();

test('allocations and usages that take several pages come out whole', async () => {
  const pool = await service.addProvider({ DISK_GB: 100_000, VCPU: 100_000, MEMORY_MB: 100_000 });
  // Three allocations each, so that a page's last row falls in the middle of a consumer.
  const resources = { DISK_GB: 3, VCPU: 1, MEMORY_MB: 2 };
  const consumers = Array.from({ length: 2100 }, () => randomUUID());
  const claims = consumers.map((id, index) => {
    return [id, holding({ [pool.uuid]: resources }, { user_id: index < 100 ? 'few' : 'many' })];
  });
  await service.admin.ok('POST', '/allocations', Object.fromEntries(claims));

  const expected = Object.fromEntries(consumers.map((id) => [id, { consumer_generation: 1, resources }]));
  expect(await pool.read('allocations')).toEqual(expected);
  const usages = async (query) => {
    return (await service.admin.ok('GET', `/usages?project_id=${OWNER.project_id}${query}`)).usages.INSTANCE;
  };
  expect(await usages('')).toEqual({ consumer_count: 2100, DISK_GB: 6300, VCPU: 2100, MEMORY_MB: 4200 });
  expect(await usages('&user_id=few')).toMatchObject({ consumer_count: 100, DISK_GB: 300 });
});
