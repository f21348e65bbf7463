import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { openCloud } from '../support/cloud.js';
import { bootAll, destroyAll, hostOf, liftQuotas, liveMigrate, makeGroup } from '../support/scheduling.js';

const times = (count, work) => Promise.all(Array.from({ length: count }, work));
const activeHosts = (servers) => servers.filter(({ status }) => status === 'ACTIVE').map(hostOf);

let cloud;
let admin;
let tenants;
beforeAll(async () => {
  cloud = await openCloud({ hosts: 3 });
  admin = cloud.admin;
  // Admins, so that they can share a group. With no network and no common quota, nothing else makes them take turns.
  tenants = await times(4, (_, index) => admin.addTenant(`p${index}`, 'admin'));
  for (const tenant of [admin, ...tenants]) await liftQuotas(admin, tenant);
});
afterEach(() => destroyAll(admin));
afterAll(() => cloud.stop());

const race = (count, fields, hints) =>
  times(count, (_, index) =>
    bootAll(tenants[index % tenants.length], { networks: 'none', ...fields }, hints),
  );

test('members of an anti-affinity group that are booted at once never share a host', async () => {
  const servers = await race(8, {}, { group: await makeGroup(admin, 'anti-affinity') });
  expect(activeHosts(servers.flat()).sort()).toEqual(['h1', 'h2', 'h3']);
});

test('members of an affinity group that are booted at once all share a host', async () => {
  const hosts = activeHosts((await race(8, {}, { group: await makeGroup(admin, 'affinity') })).flat());
  expect(hosts).toEqual(Array(8).fill(hosts[0]));
});

test('members whose builds fail and move at once stay apart', async () => {
  await admin.stage('h1', { failing: ['create'] });
  const servers = await race(6, {}, { group: await makeGroup(admin, 'anti-affinity') });
  await admin.stage('h1', { failing: [] });
  expect(activeHosts(servers.flat()).sort()).toEqual(['h2', 'h3']);
});

test('of members that are moved at once, one gets the free host', async () => {
  const servers = (await race(2, {}, { group: await makeGroup(admin, 'anti-affinity') })).flat();
  await Promise.all(servers.map(({ id }) => liveMigrate(admin, id)));
  const hosts = activeHosts(await Promise.all(servers.map(({ id }) => admin.settled(id))));
  expect(new Set(hosts).size).toBe(2);
  expect(new Set([...hosts, ...activeHosts(servers)]).size).toBe(3);
});

test('of requests that each want more than half of the room, one gets all its servers and the rest none', async () => {
  const requests = await race(4, { flavorRef: await admin.makeFlavor({ vcpus: 32 }), min_count: 4 });
  expect(requests.map((servers) => activeHosts(servers).length).sort()).toEqual([0, 0, 0, 4]);
  expect(Object.values(await admin.usage()).sort()).toEqual([32, 32, 64]);
});

test('a host does not leave a zone as a server arrives that must stay in it', async () => {
  const body = { aggregate: { name: 'rack', availability_zone: 'az1' } };
  const path = `/os-aggregates/${(await admin.compute.ok('POST', '/os-aggregates', body)).aggregate.id}/action`;
  for (const count of [1, 2, 1, 2]) {
    await admin.compute.post(path, { add_host: { host: 'h1' } });
    const [boot, removal] = await Promise.all([
      admin.request({ availability_zone: 'az1', networks: 'none', min_count: count }),
      admin.compute.post(path, { remove_host: { host: 'h1' } }),
    ]);
    const ending = boot.status === 202 ? (await admin.settled(boot.body.server.id)).status : boot.status;
    expect([
      [409, 'ACTIVE'],
      [200, 'ERROR'],
      [200, 400],
    ]).toContainEqual([removal.status, ending]);
    await destroyAll(admin);
  }
});
