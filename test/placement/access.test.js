import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { customName, expectRefusal, holding, serviceForFile, version } from './support/service.js';

const service = serviceForFile();
const as = (project, roles) => service.running.as(project, roles).with(version(39));

/** Every kind of request, in an order in which all succeed. */
function tour() {
  const [uuid, consumer, heir] = [randomUUID(), randomUUID(), randomUUID()];
  const path = `/resource_providers/${uuid}`;
  const [trait, resourceClass] = [`/traits/${customName()}`, `/resource_classes/${customName()}`];
  const stock = (generation) => ({
    resource_provider_generation: generation,
    inventories: { VCPU: { total: 4 } },
  });
  const reads = [
    '',
    '/inventories',
    '/inventories/VCPU',
    '/traits',
    '/aggregates',
    '/usages',
    '/allocations',
  ];
  return [
    ['POST', '/resource_providers', { uuid, name: uuid }],
    ['PUT', path, { name: consumer }],
    ['PUT', `${path}/inventories`, stock(0)],
    ['PUT', `${path}/traits`, { resource_provider_generation: 1, traits: ['HW_NUMA_ROOT'] }],
    ['PUT', `${path}/aggregates`, { resource_provider_generation: 2, aggregates: [uuid] }],
    ['POST', '/reshaper', { inventories: { [uuid]: stock(3) }, allocations: {} }],
    ['PUT', `/allocations/${consumer}`, holding({ [uuid]: { VCPU: 1 } })],
    ['POST', '/allocations', { [consumer]: holding({ [uuid]: { VCPU: 2 } }, { consumer_generation: 1 }) }],
    ['PATCH', `/allocations/${consumer}`, { consumer_uuid: heir }],
    ['PUT', trait],
    ['PUT', resourceClass],
    ...reads.map((part) => ['GET', path + part]),
    ...['/resource_providers', '/traits', trait, '/resource_classes', resourceClass].map((each) => [
      'GET',
      each,
    ]),
    ['GET', `/allocations/${heir}`],
    ['GET', '/allocation_candidates?resources=VCPU:1'],
    ['GET', '/usages?project_id=elsewhere'],
    ...[`/allocations/${heir}`, `${path}/traits`, `${path}/inventories`].map((each) => ['DELETE', each]),
    ...[path, trait, resourceClass].map((each) => ['DELETE', each]),
  ];
}

test.each(['admin', 'service'])('the role %s may do everything', async (role) => {
  for (const [method, path, body] of tour()) {
    const { status } = await as('project', role).request(method, path, body);
    expect(status, `${method} ${path}`).toBeLessThan(300);
  }
});

test.each([
  ['a caller with no token', 401, () => service.running.anonymous.with(version(39))],
  ['a member of the project', 403, () => as('project', 'member,reader')],
  [
    'a system-scoped admin',
    403,
    () => service.admin.with({ 'x-roles': 'admin', 'openstack-system-scope': 'all' }),
  ],
])('%s gets %i for everything', async (_, refusal, caller) => {
  for (const [method, path, body] of tour()) {
    expect((await caller().request(method, path, body)).status, `${method} ${path}`).toBe(refusal);
    // It also shows that the refused request did nothing.
    await service.admin.ok(method, path, body);
  }
});

test('a reader sees the usages of its own project only', async () => {
  const provider = await service.addProvider({ VCPU: 8 });
  await provider.addConsumer({ VCPU: 1 }, { project_id: 'ours' });
  await provider.addConsumer({ VCPU: 2 }, { project_id: 'theirs' });
  const reader = as('ours', 'reader');
  const own = { usages: { INSTANCE: { consumer_count: 1, VCPU: 1 } } };
  expect(await reader.ok('GET', '/usages?project_id=ours')).toEqual(own);
  expectRefusal(await reader.get('/usages?project_id=theirs'), 403);
  expectRefusal(await as('ours', 'auditor').get('/usages?project_id=ours'), 403);

  expect(await reader.ok('GET', '/usages?project_id=theirs&project_id=ours')).toEqual(own);
  expectRefusal(await reader.get('/usages?project_id=ours&project_id=theirs'), 403);
});
