import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { expectRefusal, serviceForFile } from './support/service.js';

const service = serviceForFile();
const uuidsOf = (...providers) => providers.map(({ uuid }) => uuid).sort();

async function lineOf(length) {
  const line = [];
  while (line.length < length) line.push(await service.addProvider(undefined, line.at(-1)));
  return line;
}

async function expectPlace(provider, parent, root) {
  const place = { parent_provider_uuid: parent?.uuid ?? null, root_provider_uuid: root.uuid };
  expect(await provider.show()).toMatchObject(place);
}

test('a provider is made, found by name, renamed and deleted', async () => {
  const { admin } = service;
  const made = await admin.post('/resource_providers', { name: 'Räck 7 / 🛰' });
  const { uuid } = made.body;
  const path = `/resource_providers/${uuid}`;
  expect(made.status).toBe(200);
  expect(made.headers.get('location')).toMatch(new RegExp(`/placement${path}$`));
  expect(made.body).toMatchObject({ generation: 0, parent_provider_uuid: null, root_provider_uuid: uuid });
  expect(made.body.links).toContainEqual({ rel: 'usages', href: `/placement${path}/usages` });
  expect(await service.listed(`name=${encodeURIComponent('Räck 7 / 🛰')}`)).toEqual([uuid]);

  expect(await admin.ok('PUT', path, { name: 'rack 8' })).toEqual({ ...made.body, name: 'rack 8' });
  expect(await service.listed(`name=rack+8&uuid=${uuid}`)).toEqual([uuid]);
  expect(await service.listed(`name=rack+8&uuid=${randomUUID()}`)).toEqual([]);
  expect(await service.listed('name=rack')).toEqual([]);

  expect((await admin.delete(path)).status).toBe(204);
  expectRefusal(await admin.get(path), 404, uuid);
  expectRefusal(await admin.delete(path), 404, uuid);
  expectRefusal(await admin.put(path, { name: 'rack 9' }), 404, uuid);
});

test('a UUID is stored in its usual form', async () => {
  const uuid = randomUUID();
  const body = { name: uuid, uuid: uuid.replaceAll('-', '').toUpperCase() };
  expect((await service.admin.ok('POST', '/resource_providers', body)).uuid).toBe(uuid);
});

test('names and UUIDs are unique', async () => {
  const [first, second] = [await service.addProvider(), await service.addProvider()];
  const create = (body) => service.admin.post('/resource_providers', body);
  const code = 'placement.duplicate_name';
  expectRefusal(await create({ name: first.uuid }), 409, `name: ${first.uuid}`, code);
  expectRefusal(await create({ name: 'unused', uuid: first.uuid }), 409, `uuid: ${first.uuid}`, code);
  expectRefusal(await service.admin.put(second.path, { name: first.uuid }), 409, first.uuid, code);
});

test('a parent and a provider in use cannot be deleted', async () => {
  const [parent, child] = await lineOf(2);
  await child.stock({ VCPU: 1 });
  const consumer = await child.addConsumer({ VCPU: 1 });
  const { admin } = service;
  const isParent = 'placement.resource_provider.cannot_delete_parent';
  expectRefusal(await admin.delete(parent.path), 409, 'child', isParent);
  expectRefusal(await admin.delete(child.path), 409, 'allocations', 'placement.resource_provider.inuse');

  for (const path of [`/allocations/${consumer}`, child.path, parent.path]) await admin.ok('DELETE', path);
  expect(await service.listed(`in_tree=${parent.uuid}`)).toEqual([]);
});

test('a provider made again under its old UUID starts empty', async () => {
  const provider = await service.addProvider({ VCPU: 1 });
  const aggregate = randomUUID();
  await provider.set('traits', ['HW_NUMA_ROOT']);
  await provider.set('aggregates', [aggregate]);
  await service.admin.ok('DELETE', provider.path);
  await service.admin.ok('POST', '/resource_providers', { uuid: provider.uuid, name: provider.uuid });

  const parts = await Promise.all(['inventories', 'traits', 'aggregates'].map((part) => provider.read(part)));
  expect(parts).toEqual([{}, [], []]);
  expect(await service.listed(`member_of=${aggregate}`)).toEqual([]);
  expect(await service.candidates(`resources=VCPU:1&in_tree=${provider.uuid}`)).toEqual([]);
});

test('in_tree lists the whole tree from any of its members', async () => {
  const [root, middle, leaf] = await lineOf(3);
  const uncle = await service.addProvider(undefined, root);
  await expectPlace(leaf, middle, root);
  expect(await service.listed(`in_tree=${leaf.uuid}`)).toEqual(uuidsOf(root, middle, leaf, uncle));
});

test('a parent must exist, and cannot be the provider itself', async () => {
  const uuid = randomUUID();
  const create = (parent) =>
    service.admin.post('/resource_providers', { name: uuid, uuid, parent_provider_uuid: parent });
  expectRefusal(await create(randomUUID()), 400, 'parent provider UUID does not exist');
  expectRefusal(await create(uuid), 400, 'parent provider UUID cannot be same as UUID');
  const provider = await service.addProvider();
  expectRefusal(await provider.moveUnder({ uuid }), 400, 'parent provider UUID does not exist');
});

test('before 1.37 a root may be given a parent, which then stays', async () => {
  const [root, child] = await lineOf(2);
  const [adopter, other] = [await service.addProvider(), await service.addProvider()];
  const old = service.at(36);
  expect((await root.moveUnder(adopter, old)).status).toBe(200);
  await expectPlace(child, root, adopter);

  expect((await root.moveUnder(adopter, old)).status).toBe(200);
  expectRefusal(await root.moveUnder(other, old), 400, 're-parenting');
  expectRefusal(await root.moveUnder(undefined, old), 400, 'un-parenting');
  await old.ok('PUT', root.path, { name: randomUUID() });
  await expectPlace(root, adopter, adopter);
});

test('a provider moves with its subtree, and candidates follow', async () => {
  const [oldRoot, middle, leaf] = await lineOf(3);
  const newRoot = await service.addProvider({ VCPU: 1 });
  await leaf.stock({ VGPU: 1 });
  const both = `resources=VCPU:1,VGPU:1&in_tree=${newRoot.uuid}`;
  expect(await service.candidates(both)).toEqual([]);

  expect((await middle.moveUnder(newRoot)).body.root_provider_uuid).toBe(newRoot.uuid);
  await expectPlace(leaf, middle, newRoot);
  expect(await service.listed(`in_tree=${oldRoot.uuid}`)).toEqual([oldRoot.uuid]);
  expect(await service.candidates(both)).toHaveLength(1);

  await middle.moveUnder(undefined);
  await expectPlace(middle, undefined, middle);
  await expectPlace(leaf, middle, middle);
  expect(await service.candidates(both)).toEqual([]);
});

test('a move that would make a loop changes nothing', async () => {
  const [root, middle, leaf] = await lineOf(3);
  for (const parent of [root, middle, leaf]) {
    const body = { name: 'looped', parent_provider_uuid: parent.uuid };
    expectRefusal(await service.admin.put(root.path, body), 400, 'loop');
  }
  expect(await root.show()).toMatchObject({ name: root.uuid, parent_provider_uuid: null });
});
