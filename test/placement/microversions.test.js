import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import { customName, expectRefusal, holding, OWNER, serviceForFile } from './support/service.js';

const service = serviceForFile();
const asking = (value) => ({ 'openstack-api-version': value });

let host;
let consumer;
beforeAll(async () => {
  host = await service.addProvider({ VCPU: 64, DISK_GB: 10 });
  consumer = await host.addConsumer({ VCPU: 1 });
});

const fill = (template) => template.replaceAll('UUID', host.uuid).replace('CONSUMER', consumer);

test('the root names the range, to anyone', async () => {
  const { versions } = await service.running.anonymous.ok('GET', '/');
  expect(versions).toMatchObject([
    { id: 'v1.0', status: 'CURRENT', min_version: '1.0', max_version: '1.39' },
  ]);
});

test.each([
  [undefined, '1.0'],
  ['placement 1.9', '1.9'],
  ['placement latest', '1.39'],
  ['compute 2.1, placement 1.10', '1.10'],
  ['compute 2.1', '1.0'],
])('asking for %s gives %s', async (asked, given) => {
  const { headers } = await service.running.admin.get('/resource_providers', asked && asking(asked));
  expect(headers.get('openstack-api-version')).toBe(`placement ${given}`);
  expect(headers.get('vary').toLowerCase()).toContain('openstack-api-version');
});

test('a version out of range is 406 with the range, and a malformed one 400', async () => {
  for (const value of ['placement 1.40', 'placement 2.0', 'placement 0.9']) {
    const { body } = await service.admin.get('/resource_providers', asking(value));
    expect(body.errors).toMatchObject([{ status: 406, min_version: '1.0', max_version: '1.39' }]);
  }
  expectRefusal(await service.admin.get('/resource_providers', asking('placement one')), 400, 'version');
});

const CANDIDATES = '/allocation_candidates?resources=VCPU:1';

test.each([
  [1, '/resource_providers/UUID/aggregates', 404],
  [2, '/resource_classes', 404],
  [3, '/resource_providers?member_of=UUID', 400],
  [4, '/resource_providers?resources=VCPU:1', 400],
  [6, '/traits', 404],
  [6, '/resource_providers/UUID/traits', 404],
  [9, '/usages?project_id=project', 404],
  [10, CANDIDATES, 404],
  [14, '/resource_providers?in_tree=UUID', 400],
  [16, `${CANDIDATES}&limit=1`, 400],
  [17, `${CANDIDATES}&required=HW_NUMA_ROOT`, 400],
  [18, '/resource_providers?required=HW_NUMA_ROOT', 400],
  [21, `${CANDIDATES}&member_of=UUID`, 400],
  [22, `${CANDIDATES}&required=!HW_NUMA_ROOT`, 400],
  [22, '/resource_providers?required=!HW_NUMA_ROOT', 400],
  [24, `${CANDIDATES}&member_of=UUID&member_of=UUID`, 400],
  [24, '/resource_providers?member_of=UUID&member_of=UUID', 400],
  [25, `${CANDIDATES}&resources1=VCPU:1`, 400],
  [25, `${CANDIDATES}&group_policy=none`, 400],
  [31, `${CANDIDATES}&in_tree=UUID`, 400],
  [32, `${CANDIDATES}&member_of=!UUID`, 400],
  [32, '/resource_providers?member_of=!in:UUID', 400],
  [33, `${CANDIDATES}&resources_NET=VCPU:1`, 400],
  [35, `${CANDIDATES}&root_required=HW_NUMA_ROOT`, 400],
  [36, `${CANDIDATES}&required1=HW_NUMA_ROOT&same_subtree=1`, 400],
  [38, '/usages?project_id=project&consumer_type=all', 400],
  [39, `${CANDIDATES}&required=in:HW_NUMA_ROOT,STORAGE_DISK_SSD`, 400],
  [39, '/resource_providers?required=in:HW_NUMA_ROOT,STORAGE_DISK_SSD', 400],
])('1.%i brings GET %s', async (minor, template, refusal) => {
  expectRefusal(await service.at(minor - 1).get(fill(template)), refusal);
  expect((await service.at(minor).get(fill(template))).status).toBe(200);
});

test.each([
  [1, '/resource_providers/UUID', '"rel":"aggregates"'],
  [6, '/resource_providers/UUID', '"rel":"traits"'],
  [11, '/resource_providers/UUID', '"rel":"allocations"'],
  [12, '/allocations/CONSUMER', '"project_id"'],
  [12, CANDIDATES, '"allocations":{'],
  [14, '/resource_providers/UUID', '"root_provider_uuid"'],
  [17, CANDIDATES, '"traits"'],
  [19, '/resource_providers/UUID/aggregates', '"resource_provider_generation"'],
  [27, CANDIDATES, '"DISK_GB"'],
  [28, '/allocations/CONSUMER', '"consumer_generation"'],
  [28, '/resource_providers/UUID/allocations', '"consumer_generation"'],
  [29, CANDIDATES, '"parent_provider_uuid"'],
  [34, CANDIDATES, '"mappings"'],
  [38, '/allocations/CONSUMER', '"consumer_type"'],
])('from 1.%i, GET %s shows %s', async (minor, template, text) => {
  const shown = async (at) => JSON.stringify(await service.at(at).ok('GET', fill(template)));
  expect(await shown(minor - 1)).not.toContain(text);
  expect(await shown(minor)).toContain(text);
});

/** Each makes a request, given a provider of its own. */
const WRITES = {
  'deleting all inventories': ({ path }) => ['DELETE', `${path}/inventories`],
  'making a class with PUT': () => ['PUT', `/resource_classes/${customName()}`],
  'POST /allocations': () => ['POST', '/allocations', { [randomUUID()]: { ...OWNER, allocations: {} } }],
  'a parent': ({ uuid }) => [
    'POST',
    '/resource_providers',
    { name: randomUUID(), parent_provider_uuid: uuid },
  ],
  'a body for a new provider': () => ['POST', '/resource_providers', { name: randomUUID() }],
  'the reshaper': ({ uuid }) => {
    const inventories = { [uuid]: { resource_provider_generation: 1, inventories: {} } };
    return ['POST', '/reshaper', { inventories, allocations: {} }];
  },
  'mappings in a claim': ({ uuid }) => {
    const body = holding({ [uuid]: { VCPU: 1 } }, { consumer_type: undefined, mappings: { _CPU: [uuid] } });
    return ['PUT', `/allocations/${randomUUID()}`, body];
  },
};

test.each([
  [5, 'deleting all inventories', 405, 204],
  [7, 'making a class with PUT', 415, 201],
  [13, 'POST /allocations', 404, 204],
  [14, 'a parent', 400, 201],
  [20, 'a body for a new provider', 201, 200],
  [30, 'the reshaper', 404, 204],
  [34, 'mappings in a claim', 400, 204],
])('1.%i brings %s', async (minor, write, before, after) => {
  const provider = await service.addProvider({ VCPU: 1 });
  const send = async (at) => (await service.at(at).request(...WRITES[write](provider))).status;
  expect([await send(minor - 1), await send(minor)]).toEqual([before, after]);
});

test('before 1.39 only the last `required` counts, and from then on all do', async () => {
  await host.set('traits', ['HW_NUMA_ROOT']);
  const path = `/resource_providers?uuid=${host.uuid}&required=STORAGE_DISK_SSD&required=HW_NUMA_ROOT`;
  expect((await service.at(38).ok('GET', path)).resource_providers).toHaveLength(1);
  expect((await service.at(39).ok('GET', path)).resource_providers).toEqual([]);
});
