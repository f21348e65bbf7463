import { expect, test } from 'vitest';
import { customName, expectRefusal, serviceForFile, statusesOf } from './support/service.js';

const service = serviceForFile();
const pathOf = (name) => `/resource_classes/${name}`;
const rename = (from, name) => service.at(6).put(pathOf(from), { name });

async function allNames() {
  return (await service.admin.ok('GET', '/resource_classes')).resource_classes.map(({ name }) => name);
}

test('the 21 standard classes can be neither made, renamed nor deleted', async () => {
  const standard = (await allNames()).filter((name) => !name.startsWith('CUSTOM_'));
  expect(standard).toHaveLength(21);
  expect(standard).toEqual(expect.arrayContaining(['VCPU', 'MEMORY_MB', 'DISK_GB', 'PCPU']));
  expectRefusal(await service.admin.put(pathOf('VCPU')), 400, 'CUSTOM');
  expectRefusal(await rename('VCPU', customName()), 400, 'standard resource class');
  expectRefusal(await service.admin.delete(pathOf('VCPU')), 400, 'standard resource class');
});

test('POST makes a class once, and PUT as often as asked', async () => {
  const { admin } = service;
  const [posted, put] = [customName(), customName()];
  const made = await admin.post('/resource_classes', { name: posted });
  expect(made.status).toBe(201);
  expect(made.headers.get('location')).toMatch(new RegExp(`/placement${pathOf(posted)}$`));
  expectRefusal(await admin.post('/resource_classes', { name: posted }), 409, posted);
  expect(statusesOf([await admin.put(pathOf(put)), await admin.put(pathOf(put))])).toEqual([201, 204]);

  const links = [{ rel: 'self', href: `/placement${pathOf(put)}` }];
  expect(await admin.ok('GET', pathOf(put))).toEqual({ name: put, links });
  expect(await allNames()).toEqual(expect.arrayContaining([posted, put]));
});

test.each(['GPU', 'CUSTOM_', 'CUSTOM_gpu', 'CUSTOM_'.padEnd(256, 'X')])(
  'bad name %# is refused',
  async (name) => {
    expectRefusal(await service.admin.post('/resource_classes', { name }), 400, 'JSON does not validate');
    expectRefusal(await service.admin.put(pathOf(name)), 400, 'JSON does not validate');
  },
);

test('a class can be deleted once no inventory has it, and is then unknown', async () => {
  const { admin } = service;
  const name = await service.addCustom('resource_classes');
  const provider = await service.addProvider({ [name]: 1 });
  expectRefusal(await admin.delete(pathOf(name)), 409, 'in use');

  await provider.stock({});
  expect(statusesOf([await admin.delete(pathOf(name)), await admin.delete(pathOf(name))])).toEqual([
    204, 404,
  ]);
  expectRefusal(await admin.get(`/allocation_candidates?resources=${name}:1`), 400, name);
  expectRefusal(await admin.get(`/resource_providers?resources=${name}:1`), 400, name);
  expectRefusal(await provider.claim({ [name]: 1 }), 400, name);
});

test('before 1.7 PUT renames a class, and its inventories and allocations follow', async () => {
  const [before, after] = [await service.addCustom('resource_classes'), customName()];
  const provider = await service.addProvider({ [before]: 3 });
  const consumer = await provider.addConsumer({ [before]: 2 });
  expect((await rename(before, after)).body.name).toBe(after);

  expect((await service.admin.get(pathOf(before))).status).toBe(404);
  expect(Object.keys(await provider.read('inventories'))).toEqual([after]);
  expect(await provider.read('usages')).toEqual({ [after]: 2 });
  expect((await service.consumer(consumer)).allocations[provider.uuid].resources).toEqual({ [after]: 2 });
  expect(await service.candidates(`resources=${after}:1`)).toHaveLength(1);
  expect(await service.candidates(`resources=${after}:2`)).toEqual([]);
  expectRefusal(await provider.claim({ [after]: 2 }), 409, 'exceed the capacity');

  await service.admin.ok('PUT', pathOf(before));
  expect(await service.candidates(`resources=${before}:1`)).toEqual([]);
  await service.admin.ok('DELETE', `/allocations/${consumer}`);
  expect(await service.candidates(`resources=${after}:3`)).toHaveLength(1);
});

test('a rename needs a class that exists, and a name that is free or its own', async () => {
  const name = await service.addCustom('resource_classes');
  const taken = await service.addCustom('resource_classes');
  expectRefusal(await rename(name, taken), 409, taken);
  expectRefusal(await rename('CUSTOM_NEVER_MADE', customName()), 404, 'CUSTOM_NEVER_MADE');
  expect((await rename(name, name)).status).toBe(200);
});
