import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { computeApi } from '../../src/compute/api.ts';
import { FLAVOR_TABLES, findUsableFlavor, flavorRoutes } from '../../src/compute/flavors/index.ts';
import { startModule } from '../support/module.js';

const migrations = [{ module: 'compute', migrations: [{ number: 1, sql: FLAVOR_TABLES }] }];
const projectExists = async (_reader, id) => id !== 'nowhere';
const at = (version) => ({ 'openstack-api-version': `compute ${version}` });
const PRIVATE = { 'os-flavor-access:is_public': false };

let cloud;
let admin;
let member;
beforeEach(async () => {
  cloud = await startModule(migrations, (platform) => ({
    api: computeApi(flavorRoutes(platform, projectExists)),
  }));
  admin = cloud.admin.with({}, '/v2.1/flavors');
  member = cloud.as('p').with({}, '/v2.1/flavors');
});
afterEach(() => cloud.stop());

function create(id, fields = {}, headers = {}) {
  return admin.post(
    '',
    { flavor: { id, name: `name-${id}`, vcpus: 1, ram: 512, disk: 1, ...fields } },
    headers,
  );
}

async function ids(client, query = '') {
  return (await client.ok('GET', query)).flavors.map((flavor) => flavor.id);
}

function usable(projectId, id) {
  const caller = { userId: 'u', scope: 'project', projectId, roles: new Set(['member']) };
  return cloud.db.read((reader) => findUsableFlavor(reader, caller, id));
}

test('a flavor is created, shown and deleted', async () => {
  const created = await create('m1 small', { ram: '2048' });
  expect(created.status).toBe(200);
  expect(created.body.flavor).toEqual({
    id: 'm1 small',
    name: 'name-m1 small',
    vcpus: 1,
    ram: 2048,
    disk: 1,
    swap: '',
    rxtx_factor: 1,
    'OS-FLV-EXT-DATA:ephemeral': 0,
    'OS-FLV-DISABLED:disabled': false,
    'os-flavor-access:is_public': true,
    links: [
      { rel: 'self', href: `${cloud.origin}/compute/v2.1/flavors/m1%20small` },
      { rel: 'bookmark', href: `${cloud.origin}/compute/flavors/m1%20small` },
    ],
  });
  expect(await member.ok('GET', '/m1%20small')).toEqual(created.body);
  expect((await member.ok('GET', '/detail')).flavors).toEqual([created.body.flavor]);

  expect((await admin.delete('/m1%20small')).status).toBe(202);
  expect((await member.get('/m1%20small')).status).toBe(404);
  expect((await admin.delete('/m1%20small')).status).toBe(404);
  expect((await create('m1 small')).status).toBe(200);
});

test('a boot finds every size of a flavor', async () => {
  await create(7, { vcpus: 2, disk: 3, swap: '4', 'OS-FLV-EXT-DATA:ephemeral': 5, rxtx_factor: '1.1' });
  expect(await usable('p', '7')).toMatchObject({
    id: '7',
    vcpus: 2,
    memoryMb: 512,
    rootDiskGb: 3,
    swapMb: 4,
    ephemeralDiskGb: 5,
    rxtxFactor: 1.1,
    extraSpecs: {},
  });
  expect(await usable('p', '8')).toBeUndefined();
});

test('a missing id is generated', async () => {
  for (const id of [undefined, null]) expect((await create(id)).body.flavor.id).toMatch(/^[0-9a-f-]{36}$/);
});

test('bad fields are refused by name', async () => {
  const bad = {
    id: ['', ' a', 'a/b', 'detail', '..', 'x'.repeat(256)],
    name: ['', 'a ', undefined],
    ram: [0, '0', 2 ** 31, '2147483648'],
    vcpus: [0, 1.5],
    disk: [-1, undefined],
    swap: [''],
    rxtx_factor: [0, '0.0', -1, 1e39, 'fast'],
    'os-flavor-access:is_public': ['perhaps'],
    description: ['before 2.55'],
  };
  for (const [field, values] of Object.entries(bad)) {
    for (const value of values) {
      const { body } = await create('a', { [field]: value });
      expect(body.badRequest?.message, `${field}: ${value}`).toContain(field);
    }
  }
  expect(await ids(admin, '?is_public=none')).toEqual([]);
});

test('of racing creations with one name or one id, one wins', async () => {
  const sameName = ['a', 'b', 'c', 'd'].map((id) => create(id, { name: 'same' }));
  const sameId = ['a', 'b', 'c', 'd'].map((name) => create('same', { name }));
  for (const race of [sameName, sameId]) {
    expect((await Promise.all(race)).map((reply) => reply.status).sort()).toEqual([200, 409, 409, 409]);
  }
});

describe('lists', () => {
  beforeEach(async () => {
    await create('c', { ram: 1024, disk: 10 });
    await create('a', { ram: 2048, disk: 0 });
    await create('d', { ram: 1024, disk: 20 });
    await create('b', PRIVATE);
  });

  test('filter by size', async () => {
    expect(await ids(member, '?minRam=1025')).toEqual(['a']);
    expect(await ids(member, '/detail?minDisk=10&colour=red')).toEqual(['c', 'd']);
    expect(await ids(member, '?minRam=99999999999')).toEqual([]);
    expect(await ids(member, '?limit=0')).toEqual([]);
  });

  test('only an admin chooses by visibility', async () => {
    expect(await ids(admin)).toEqual(['a', 'c', 'd']);
    expect(await ids(admin, '?is_public=False')).toEqual(['b']);
    expect(await ids(admin, '?is_public=None')).toEqual(['a', 'b', 'c', 'd']);
    for (const value of ['false', 'none', 'perhaps']) {
      expect(await ids(member, `?is_public=${value}`)).toEqual(['a', 'c', 'd']);
    }
    expect((await member.get('/b')).status).toBe(404);
    expect((await member.get('?marker=b')).status).toBe(400);
  });

  test.each([
    ['', ['a', 'c', 'd']],
    ['&sort_dir=desc', ['d', 'c', 'a']],
    ['&sort_key=memory_mb', ['c', 'd', 'a']],
    ['&sort_key=memory_mb&sort_dir=desc', ['a', 'd', 'c']],
    ['&sort_key=created_at', ['c', 'a', 'd']],
    ['&sort_key=description', ['c', 'a', 'd']],
    ['&sort_key=rxtx_factor', ['c', 'a', 'd']],
  ])('next links walk the order of %j', async (order, expected) => {
    const seen = [];
    for (let query = `?limit=1${order}`; query !== undefined; ) {
      const page = await member.ok('GET', query);
      seen.push(...page.flavors.map((flavor) => flavor.id));
      query = page.flavors_links?.[0].href.slice(member.baseUrl.length);
    }
    expect(seen).toEqual(expected);
  });

  test('bad parameters are refused', async () => {
    const queries = [
      'minRam=x',
      'minDisk=',
      'limit=-1',
      'marker=z',
      'sort_key=extra_specs',
      'sort_dir=up',
      'is_public=x',
    ];
    for (const query of queries) expect((await admin.get(`?${query}`)).status, query).toBe(400);
  });
});

test('descriptions arrive in 2.55, and extra specs in 2.61', async () => {
  await create('a', { description: 'first' }, at('2.55'));
  const change = (description, version) => admin.put('/a', { flavor: { description } }, at(version));
  expect((await member.ok('GET', '', undefined, at('2.55'))).flavors[0].description).toBe('first');
  expect((await member.get('/a', at('2.54'))).body.flavor).not.toHaveProperty('description');
  expect((await change('second', '2.54')).status).toBe(404);
  expect((await change('two\nlines', '2.55')).status).toBe(400);
  expect((await change('second', '2.60')).body.flavor).not.toHaveProperty('extra_specs');
  expect((await member.get('/a', at('2.61'))).body.flavor).toMatchObject({
    description: 'second',
    extra_specs: {},
  });
  expect((await change(null, '2.74')).body.flavor.description).toBeNull();
});

test('only an admin changes a flavor', async () => {
  await create('a');
  const replies = [
    await member.post('', { flavor: { name: 'mine', vcpus: 1, ram: 1, disk: 0 } }),
    await member.put('/a', { flavor: { description: 'mine' } }, at('2.55')),
    await member.delete('/a'),
  ];
  expect(replies.map((reply) => reply.status)).toEqual([403, 403, 403]);
});

test('2.75 writes no swap as zero, and refuses unknown parameters', async () => {
  await create('a');
  const list = (query, version) => member.get(`/detail${query}`, at(version));
  expect((await list('?colour=red', '2.74')).body.flavors[0].swap).toBe('');
  expect((await list('?minRam=1', '2.75')).body.flavors[0].swap).toBe(0);
  expect((await list('?colour=red', '2.75')).body.badRequest.message).toContain('colour');
});

describe('extra specs', () => {
  const specs = '/a/os-extra_specs';
  beforeEach(() => create('a'));

  test('are checked from 2.86, all before any is stored', async () => {
    const set = (extra_specs, version = '2.86') => admin.post(specs, { extra_specs }, at(version));
    const bad = {
      'hw:cpu_policy': 'fast',
      'hw:cpu_polcy': 'shared',
      'hw:numa_nodes': 0,
      'resources1:VCPU': 'two',
      'resources:VCPUS': '1',
      'trait:HW_CPU_X86_AVX9': 'required',
      'trait:CUSTOM_A': 'preferred',
      'pci_passthrough:alias': 'gpu',
      group_policy: 'spread',
    };
    for (const [key, value] of Object.entries(bad)) {
      expect((await set({ colour: 'red', [key]: value })).body.badRequest?.message, key).toContain(key);
    }
    expect((await admin.put(`${specs}/group_policy`, { group_policy: 'x' }, at('2.86'))).status).toBe(400);
    expect(await member.ok('GET', specs)).toEqual({ extra_specs: {} });

    const good = {
      'resources1:VCPU': 2,
      'trait:HW_CPU_X86_AVX': 'forbidden',
      'resources_A:CUSTOM_GPU': 1,
      'pci_passthrough:alias': 'a:1, b:2',
      'lab:rack': 'any',
    };
    expect((await set(good)).status).toBe(200);
    expect((await set(bad, '2.85')).status).toBe(200);
  });

  test('are merged, replaced and deleted key by key', async () => {
    await admin.ok('POST', specs, { extra_specs: { 'hw:numa_nodes': 2, colour: 'red' } });
    await admin.ok('POST', specs, { extra_specs: { size: 'big' } });
    expect(await admin.ok('PUT', `${specs}/size`, { size: 'small' })).toEqual({ size: 'small' });
    expect((await admin.delete(`${specs}/colour`)).status).toBe(200);

    const expected = { 'hw:numa_nodes': '2', size: 'small' };
    expect(await member.ok('GET', specs)).toEqual({ extra_specs: expected });
    expect(await member.ok('GET', `${specs}/hw:numa_nodes`)).toEqual({ 'hw:numa_nodes': '2' });
    expect((await usable('p', 'a')).extraSpecs).toEqual(expected);
  });

  test('refuse bad requests, and change nothing', async () => {
    const refusals = [
      [400, await admin.post(specs, { extra_specs: { good: 'v', 'b/ad': 'v' } })],
      [400, await admin.post(specs, { extra_specs: { k: null } })],
      [400, await admin.put(`${specs}/k`, { other: 'v' })],
      [400, await admin.put(`${specs}/k`, { k: 'v', other: 'v' })],
      [403, await member.post(specs, { extra_specs: { k: 'v' } })],
      [403, await member.put(`${specs}/k`, { k: 'v' })],
      [403, await member.delete(`${specs}/k`)],
      [404, await admin.get(`${specs}/constructor`)],
      [404, await admin.delete(`${specs}/k`)],
      [404, await admin.post('/z/os-extra_specs', { extra_specs: {} })],
    ];
    expect(refusals.map(([, reply]) => reply.status)).toEqual(refusals.map(([status]) => status));
    expect(await admin.ok('GET', specs)).toEqual({ extra_specs: {} });
  });

  test('survive racing writers', async () => {
    const keys = [...'abcdefgh'];
    await Promise.all(keys.map((key) => admin.ok('PUT', `${specs}/${key}`, { [key]: 'v' })));
    expect(Object.keys((await admin.ok('GET', specs)).extra_specs).sort()).toEqual(keys);
  });
});

describe('access', () => {
  const grant = (id, tenant, headers) =>
    admin.post(`/${id}/action`, { addTenantAccess: { tenant } }, headers);
  const revoke = (id, tenant) => admin.post(`/${id}/action`, { removeTenantAccess: { tenant } });
  beforeEach(() => create('a', PRIVATE));

  test('opens a private flavor to one project', async () => {
    const granted = { flavor_access: [{ flavor_id: 'a', tenant_id: 'p' }] };
    expect((await grant('a', 'p')).body).toEqual(granted);
    expect(await admin.ok('GET', '/a/os-flavor-access')).toEqual(granted);
    expect(await ids(member)).toEqual(['a']);
    expect(await usable('p', 'a')).toMatchObject({ id: 'a' });
    expect(await usable('q', 'a')).toBeUndefined();
    expect(await usable(undefined, 'a')).toBeUndefined();

    expect((await revoke('a', 'p')).body).toEqual({ flavor_access: [] });
    expect((await member.get('/a/os-extra_specs')).status).toBe(404);
  });

  test('does not pass to a new flavor with the same id', async () => {
    await grant('a', 'p');
    await admin.ok('DELETE', '/a');
    await create('a', PRIVATE);
    expect(await ids(member)).toEqual([]);
  });

  test('is refused where it makes no sense', async () => {
    await create('open');
    await grant('a', 'p');
    const outcomes = [
      [409, await grant('a', 'p')],
      [400, await grant('a', 'nowhere')],
      [404, await grant('z', 'p')],
      [404, await revoke('a', 'q')],
      [409, await grant('open', 'p', at('2.7'))],
      [200, await grant('open', 'p', at('2.6'))],
      [404, await admin.get('/open/os-flavor-access')],
      [403, await member.get('/a/os-flavor-access')],
      [403, await member.post('/a/action', { addTenantAccess: { tenant: 'q' } })],
      [403, await member.post('/a/action', { removeTenantAccess: { tenant: 'p' } })],
    ];
    expect(outcomes.map(([, reply]) => reply.status)).toEqual(outcomes.map(([status]) => status));
  });
});
