import { expect, test } from 'vitest';
import { customName, expectRefusal, STALE, serviceForFile, statusesOf } from './support/service.js';

const service = serviceForFile();
const listed = async (query) => (await service.admin.ok('GET', `/traits?${query}`)).traits.sort();

test('a custom trait is made once, and deleted', async () => {
  const { admin } = service;
  const path = `/traits/${customName()}`;
  const replies = [
    await admin.get(path),
    await admin.put(path),
    await admin.put(path),
    await admin.get(path),
  ];
  expect(statusesOf(replies)).toEqual([404, 201, 204, 204]);
  expect(replies[1].headers.get('location')).toMatch(new RegExp(`/placement${path}$`));
  expect(statusesOf([await admin.delete(path), await admin.delete(path)])).toEqual([204, 404]);
});

test('a standard trait exists from the start, and can be neither made nor deleted', async () => {
  const path = '/traits/HW_CPU_X86_AVX2';
  expect((await service.admin.get(path)).status).toBe(204);
  expectRefusal(await service.admin.put(path), 400, 'CUSTOM_');
  expectRefusal(await service.admin.delete(path), 400, 'standard trait');
});

test('a name is CUSTOM_ and capitals, digits or underscores, 255 characters at most', async () => {
  for (const name of ['GOLD', 'CUSTOM_', 'CUSTOM_gold', 'CUSTOM_A-B', 'CUSTOM_'.padEnd(256, 'X')]) {
    expectRefusal(await service.admin.put(`/traits/${name}`), 400, 'The trait is invalid');
  }
  expect((await service.admin.put(`/traits/${'CUSTOM_'.padEnd(255, 'X')}`)).status).toBe(201);
});

test('the list is filtered by name and by use', async () => {
  const [used, idle] = ['CUSTOM_LIST_A', 'CUSTOM_LIST_B'];
  for (const name of [used, idle]) await service.admin.ok('PUT', `/traits/${name}`);
  await (await service.addProvider()).set('traits', [used]);

  expect(await listed('name=startswith:CUSTOM_LIST_')).toEqual([used, idle]);
  expect(await listed(`name=in:${idle},HW_NUMA_ROOT,CUSTOM_NEVER_MADE`)).toEqual([idle, 'HW_NUMA_ROOT']);
  expect(await listed('name=startswith:CUSTOM_LIST_&associated=TRUE')).toEqual([used]);
  expect(await listed('name=startswith:CUSTOM_LIST_&associated=false')).toEqual([idle]);
  expectRefusal(await service.admin.get(`/traits?name=${used}`), 400, 'name parameter');
  expectRefusal(await service.admin.get('/traits?associated=1'), 400, 'associated');
});

test("a provider's traits are replaced as a whole, and only a change raises its generation", async () => {
  const provider = await service.addProvider();
  const trait = await service.addCustom('traits');
  await provider.set('traits', ['HW_NUMA_ROOT', 'STORAGE_DISK_SSD']);
  expect(await provider.set('traits', [trait, trait])).toEqual({
    traits: [trait],
    resource_provider_generation: 2,
  });
  expect((await provider.set('traits', [trait])).resource_provider_generation).toBe(2);
  expect(await service.listed(`required=${trait},!HW_NUMA_ROOT`)).toEqual([provider.uuid]);

  expect((await service.admin.delete(`${provider.path}/traits`)).status).toBe(204);
  const after = await service.admin.ok('GET', `${provider.path}/traits`);
  expect(after).toEqual({ traits: [], resource_provider_generation: 3 });
  expect(await service.listed(`required=${trait}`)).toEqual([]);
});

test('an unknown trait or a stale generation changes nothing', async () => {
  const provider = await service.addProvider();
  await provider.set('traits', ['HW_NUMA_ROOT']);
  const put = (traits, resource_provider_generation) =>
    service.admin.put(`${provider.path}/traits`, { traits, resource_provider_generation });
  expectRefusal(await put(['STORAGE_DISK_SSD', 'CUSTOM_NEVER_MADE'], 1), 400, 'CUSTOM_NEVER_MADE');
  expectRefusal(await put([], 0), 409, 'generation', STALE);
  expect(await provider.read('traits')).toEqual(['HW_NUMA_ROOT']);
});

test('a trait can be deleted once no provider has it, and is then unknown to queries', async () => {
  const { admin } = service;
  const provider = await service.addProvider();
  const trait = await service.addCustom('traits');
  await provider.set('traits', [trait]);
  expectRefusal(await admin.delete(`/traits/${trait}`), 409, 'in use');

  await admin.ok('DELETE', provider.path);
  expect((await admin.delete(`/traits/${trait}`)).status).toBe(204);
  expectRefusal(await admin.get(`/resource_providers?required=${trait}`), 400, trait);
  expectRefusal(await admin.get(`/allocation_candidates?resources=VCPU:1&required=!${trait}`), 400, trait);
});
