import { afterAll, beforeAll, expect, test } from 'vitest';
import { LeaseClient } from '../../src/cli/lease/lease-client.ts';
import { insertRows, openDatabase } from '../../src/platform/index.ts';
import { openCloud } from '../support/cloud.js';
import { freshStorage } from '../support/storage.js';

const range = (count) => Array.from({ length: count }, (_, index) => index);

let storage;
let cloud;
let admin;
beforeAll(async () => {
  storage = await freshStorage();
  cloud = await openCloud({ hosts: 1, dataDir: storage.dataDir, database: storage.database });
  admin = cloud.admin;
});
afterAll(async () => {
  await cloud.stop();
  storage.remove();
});

async function expectRefusal(asked, status, words) {
  const reply = await asked;
  expect([reply.status, reply.bytes.toString()]).toEqual([status, expect.stringContaining(words)]);
}

test('a body may be only so deep and so wide, and a URL only so long', async () => {
  const create = (extra) =>
    admin.identity.post('/projects', { project: { name: crypto.randomUUID(), extra } });
  const nested = (depth) => range(depth).reduce((inner) => [inner], 0);
  expect((await create(nested(30))).status).toBe(201);
  await expectRefusal(create(nested(31)), 400, 'nested more than 32 deep');
  expect((await create(range(10_000))).status).toBe(201);
  await expectRefusal(create(range(10_001)), 400, 'more than 10000 entries');
  await expectRefusal(create({ ...range(10_001) }), 400, 'more than 10000 entries');
  await expectRefusal(admin.identity.get(`/projects?name=${'n'.repeat(16_384)}`), 431, 'too long');
});

test('a candidate query may have 256 request groups', async () => {
  const placement = admin.placement.with({ 'openstack-api-version': 'placement 1.39' });
  const ask = (count) => {
    const groups = range(count).map((index) => `resources_${index}=MEMORY_MB:1`);
    return placement.get(`/allocation_candidates?group_policy=none&limit=1&${groups.join('&')}`);
  };
  expect((await ask(256)).body.allocation_requests).toHaveLength(1);
  await expectRefusal(ask(257), 400, 'more than 256 request groups');
});

test('a request may make only so many things', async () => {
  const ports = range(1001).map(() => ({ network_id: admin.networkId }));
  await expectRefusal(admin.network.post('/ports', { ports }), 400, 'too long');
  const unlimited = { quota_set: { instances: -1, cores: -1, ram: -1 } };
  await admin.compute.ok('PUT', `/os-quota-sets/${admin.projectId}`, unlimited);
  await expectRefusal(admin.request({ min_count: 201, max_count: 201 }), 400, '200');
  expect(await admin.ports()).toEqual([]);
});

test('a page has 1,000 items at most, and the list of leases 100,000', async () => {
  const leases = range(100_001).map((index) => [
    `lease-${index}`,
    'old',
    'p',
    'u',
    'TERMINATED',
    1,
    2,
    0,
    0,
    2,
    '[]',
    1,
    1,
  ]);
  const columns = `id, name, project_id, user_id, status, start_at, end_at, warning_ms, is_warned, status_at,
    troubles, machines, created_at`;
  const changes = range(1001).map(() => [Date.now(), 'req', '', 'PUT', '/', '']);
  await cloud.restart(async () => {
    const db = await openDatabase(storage.dataDir, storage.database, console);
    await db.write(async (tx) => {
      await insertRows(
        tx,
        `insert into leases (${columns})`,
        leases.map((row) => row.with(6, Date.now())),
      );
      await insertRows(
        tx,
        'insert into changes (created_at, request_id, address, method, path, made)',
        changes,
      );
    });
    await db.close();
  });
  expect((await admin.berth.ok('GET', '/changes?limit=5000')).changes).toHaveLength(1000);
  await expectRefusal(admin.root.get('/reservation/v1/leases'), 400, 'more than 100000 leases');
  const paged = await new LeaseClient((method, path) => admin.root.ok(method, path)).list();
  expect(paged.map(({ id }) => id)).toEqual(leases.map(([id]) => id));
});
