import { beforeAll, expect, test } from 'vitest';
import { customName, serviceForFile } from './support/service.js';

const service = serviceForFile();
const HOUR_MS = 3_600_000;

const cacheHeaders = ({ headers }) => [headers.get('cache-control'), headers.get('last-modified')];
const PRESENT = ['no-cache', expect.stringMatching(/^\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT$/)];
const ABSENT = [null, null];

async function modified(path) {
  return Date.parse((await service.admin.get(path)).headers.get('last-modified'));
}

let provider;
let consumer;
beforeAll(async () => {
  provider = await service.addProvider({ VCPU: 8 });
  consumer = await provider.addConsumer({ VCPU: 1 });
});

test.each([
  '/',
  '/resource_providers',
  '/resource_providers?name=none',
  '/resource_providers/PROVIDER',
  '/resource_providers/PROVIDER/inventories',
  '/resource_providers/PROVIDER/inventories/VCPU',
  '/resource_providers/PROVIDER/traits',
  '/resource_providers/PROVIDER/aggregates',
  '/resource_providers/PROVIDER/usages',
  '/resource_providers/PROVIDER/allocations',
  '/allocations/CONSUMER',
  '/allocation_candidates?resources=VCPU:1',
  '/resource_classes',
  '/resource_classes/VCPU',
  '/traits',
  '/traits/HW_NUMA_ROOT',
  '/usages?project_id=project',
])('GET %s has them from 1.15', async (template) => {
  const path = template.replace('PROVIDER', provider.uuid).replace('CONSUMER', consumer);
  expect(cacheHeaders(await service.at(14).get(path))).toEqual(ABSENT);
  expect(cacheHeaders(await service.at(15).get(path))).toEqual(PRESENT);
});

test('a write that answers with the object has them, and a deletion or an error does not', async () => {
  const { admin } = service;
  const made = await admin.post('/resource_providers', { name: 'cached' });
  const path = `/resource_providers/${made.body.uuid}`;
  const writes = [
    made,
    await admin.put(path, { name: 'renamed' }),
    await admin.post(`${path}/inventories`, { resource_class: 'VCPU', total: 1 }),
    await admin.put(`${path}/aggregates`, { aggregates: [], resource_provider_generation: 1 }),
    await admin.put(`/traits/${customName()}`),
  ];
  for (const reply of writes) expect(cacheHeaders(reply)).toEqual(PRESENT);
  const others = [await provider.claim({ VCPU: 1 }), await admin.delete(path), await admin.get(path)];
  for (const reply of others) expect(cacheHeaders(reply)).toEqual(ABSENT);
});

test('last-modified is the time of the last change, not of the request', async () => {
  const changing = await service.addProvider({ VCPU: 8 });
  const paths = [changing.path, `${changing.path}/inventories`, `/resource_providers?uuid=${changing.uuid}`];
  const before = await Promise.all(paths.map(modified));
  service.running.clock.advance(HOUR_MS);
  expect(await Promise.all(paths.map(modified))).toEqual(before);

  await changing.stock({ VCPU: 9 });
  for (const [index, path] of paths.entries()) {
    expect(await modified(path), path).toBeGreaterThanOrEqual(before[index] + HOUR_MS);
  }
});
