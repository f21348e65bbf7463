import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import { expectRefusal, holding, serviceForFile } from './support/service.js';

const service = serviceForFile();
const usages = async (minor, query) => (await service.at(minor).ok('GET', `/usages?${query}`)).usages;

let host;
beforeAll(async () => {
  host = await service.addProvider({ VCPU: 100, MEMORY_MB: 100, DISK_GB: 100 });
  const other = await service.addProvider({ VCPU: 100 });
  const write = (minor, amounts, fields) =>
    service
      .at(minor)
      .ok('PUT', `/allocations/${randomUUID()}`, holding(amounts, { project_id: 'lab', ...fields }));
  await write(38, { [host.uuid]: { VCPU: 1, DISK_GB: 10 }, [other.uuid]: { VCPU: 2 } }, { user_id: 'ann' });
  await write(38, { [host.uuid]: { VCPU: 4 } }, { user_id: 'bob' });
  await write(38, { [host.uuid]: { VCPU: 8 } }, { user_id: 'ann', consumer_type: 'MIGRATION' });
  await write(37, { [host.uuid]: { DISK_GB: 20 } }, { user_id: 'bob', consumer_type: undefined });
  await write(38, { [host.uuid]: { VCPU: 16 } }, { user_id: 'ann', project_id: 'elsewhere' });
});

test("a provider's usages cover every project, and show an idle class as 0", async () => {
  expect(await service.admin.ok('GET', `${host.path}/usages`)).toEqual({
    resource_provider_generation: 6,
    usages: { VCPU: 29, MEMORY_MB: 0, DISK_GB: 30 },
  });
  expectRefusal(
    await service.admin.get(`/resource_providers/${randomUUID()}/usages`),
    404,
    'No resource provider',
  );
});

test('before 1.38 usages are summed for a project, or one of its users', async () => {
  expect(await usages(37, 'project_id=lab')).toEqual({ VCPU: 15, DISK_GB: 30 });
  expect(await usages(9, 'project_id=lab&user_id=ann')).toEqual({ VCPU: 11, DISK_GB: 10 });
  expect(await usages(9, 'project_id=nobody')).toEqual({});
});

test('from 1.38 they are grouped by type, and each consumer counts once', async () => {
  expect(await usages(38, 'project_id=lab')).toEqual({
    INSTANCE: { consumer_count: 2, VCPU: 7, DISK_GB: 10 },
    MIGRATION: { consumer_count: 1, VCPU: 8 },
    unknown: { consumer_count: 1, DISK_GB: 20 },
  });
});

test.each([
  ['consumer_type=all', { all: { consumer_count: 4, VCPU: 15, DISK_GB: 30 } }],
  ['consumer_type=all&user_id=bob', { all: { consumer_count: 2, VCPU: 4, DISK_GB: 20 } }],
  ['consumer_type=unknown', { unknown: { consumer_count: 1, DISK_GB: 20 } }],
  ['consumer_type=MIGRATION', { MIGRATION: { consumer_count: 1, VCPU: 8 } }],
  ['consumer_type=MIGRATION&user_id=bob', {}],
  ['consumer_type=all&user_id=nobody', {}],
  ['consumer_type=NEVER_USED', {}],
])('%s narrows the groups', async (query, expected) => {
  expect(await usages(38, `project_id=lab&${query}`)).toEqual(expected);
});

test('a project is required, and a type must be well formed', async () => {
  expectRefusal(await service.admin.get('/usages?user_id=ann'), 400, "'project_id' is a required property");
  expectRefusal(await service.admin.get('/usages?project_id='), 400, 'Invalid query string');
  expectRefusal(
    await service.admin.get('/usages?project_id=lab&consumer_type=instance'),
    400,
    'does not match',
  );
});
