import { randomBytes, randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { blazarDate, HOUR, machines } from '../reservation/support.js';
import { Client } from '../support/client.js';
import { eventually } from '../support/cloud.js';
import { connect } from '../support/console.js';
import { storageForTest } from '../support/storage.js';
import { adminsAt, expectCleanAudit, leads, metric, startReplica, via } from './support.js';

async function startReplicas(count, overrides) {
  const storage = await storageForTest();
  const replicas = [];
  while (replicas.length < count) replicas.push(await startReplica(storage, overrides));
  return { storage, replicas, admins: await adminsAt(replicas) };
}

function tally(replies) {
  const counts = {};
  for (const { status } of replies) counts[status] = (counts[status] ?? 0) + 1;
  return counts;
}

test('three replicas that start at once on an empty database make one cloud with one lead', async () => {
  const storage = await storageForTest();
  const admins = await adminsAt(await Promise.all([1, 2, 3].map(() => startReplica(storage))));
  expect((await Promise.all(admins.map(leads))).sort()).toEqual([false, false, true]);
  for (const admin of admins) expect((await admin.boot()).status).toBe('ACTIVE');
  expect(Object.keys(await admins[0].usage())).toEqual(['h1', 'h2']);
});

test('200 claimants at three replicas win exactly 50 units, and rival leases never overbook', async () => {
  const { storage, admins } = await startReplicas(3, { simulate: { hosts: 0, nodes: 5, delayMs: 0 } });
  const ledgers = admins.map(({ placement }) =>
    placement.with({ 'openstack-api-version': 'placement 1.28' }),
  );
  const { uuid } = await ledgers[0].ok('POST', '/resource_providers', { name: 'scarce' });
  const inventory = { resource_provider_generation: 0, inventories: { VCPU: { total: 50 } } };
  await ledgers[1].ok('PUT', `/resource_providers/${uuid}/inventories`, inventory);
  const claim = {
    allocations: { [uuid]: { resources: { VCPU: 1 } } },
    project_id: 'p',
    user_id: 'u',
    consumer_generation: null,
  };
  const claims = Array.from({ length: 200 }, (_, n) =>
    ledgers[n % 3].put(`/allocations/${randomUUID()}`, claim),
  );
  expect(tally(await Promise.all(claims))).toEqual({ 204: 50, 409: 150 });
  for (const ledger of ledgers) {
    expect((await ledger.ok('GET', `/resource_providers/${uuid}/usages`)).usages).toEqual({ VCPU: 50 });
  }

  const desks = admins.map(({ root }) => root.with({}, '/reservation/v1'));
  for (const n of [1, 2, 3, 4, 5]) await desks[n % 3].ok('POST', '/os-hosts', { name: `n${n}` });
  const dates = { start_date: blazarDate(Date.now() + HOUR), end_date: blazarDate(Date.now() + 3 * HOUR) };
  const leases = Array.from({ length: 30 }, (_, n) =>
    desks[n % 3].post('/leases', { name: `rival-${n}`, ...dates, reservations: [machines(2)] }),
  );
  expect(tally(await Promise.all(leases))).toEqual({ 201: 2, 409: 28 });
  await expectCleanAudit(storage);
});

test('a follower answers the common reads itself, and every read just as the lead does', async () => {
  const simulate = { hosts: 2, nodes: 1, delayMs: 0 };
  const { replicas, admins } = await startReplicas(2, { simulate, publicUrl: 'https://berth.example' });
  const [admin] = admins;
  const member = await admin.addTenant('lab');
  const { aggregate } = await admin.compute.ok('POST', '/os-aggregates', {
    aggregate: { name: 'east', availability_zone: 'east' },
  });
  await admin.compute.ok('POST', `/os-aggregates/${aggregate.id}/action`, { add_host: { host: 'h1' } });
  const server = await member.boot({ availability_zone: 'east' });
  const [port] = await member.ports();
  const { resource_providers: providers } = await admin.placement.ok('GET', '/resource_providers');
  const ids = {
    servers: server.id,
    allocations: server.id,
    ports: port.id,
    networks: admin.networkId,
    images: admin.usual.imageRef,
    flavors: admin.usual.flavorRef,
    nodes: 'n1',
    resource_providers: providers.find(({ name }) => name === 'h1').uuid,
    'os-quota-sets': member.projectId,
    quotas: member.projectId,
    projects: member.projectId,
    users: member.userId,
  };
  const withIds = (path) => path.replace(/([\w-]+)\/:\w+/g, (_, kind) => `${kind}/${ids[kind] ?? 'none'}`);
  const reads = replicas[0].apis
    .filter(({ prefix }) => prefix !== '')
    .flatMap(({ prefix, routes }) =>
      routes.filter(({ method }) => method === 'GET').map(({ path }) => prefix + path),
    );
  const headers = { 'openstack-api-version': 'compute 2.91, placement 1.39, baremetal 1.67' };
  // These tell the time, or name the request.
  const volatile = /\d{4}-\d\d-\d\d[T ][\d:.]+|req-[\w-]+|"(uptime|hours|total_\w+)":[\d.e-]+/g;
  const answer = async (tenant, path) => {
    const { status, bytes } = await tenant.root.get(path, headers);
    return { path, status, body: bytes.toString().replace(volatile, '') };
  };
  for (const path of new Set(reads.map(withIds))) {
    for (const tenant of [admin, member]) {
      expect(await answer(via(replicas[1].origin, tenant), path)).toEqual(await answer(tenant, path));
    }
  }

  const seenByLead = () =>
    metric(admin, /^berth_http_requests_total\{.*route="\/(compute|net|image|identity)/);
  const before = await seenByLead();
  const there = via(replicas[1].origin, member);
  expect(await there.show(server.id)).toMatchObject({ 'OS-EXT-AZ:availability_zone': 'east' });
  expect(await there.ports()).toHaveLength(1);
  expect((await there.image.get(`/images/${ids.images}/file`)).bytes).toHaveLength(4096);
  await there.identity.ok('GET', `/users/${member.userId}`);
  expect(before).toBeGreaterThan(0);
  expect(await seenByLead()).toBe(before);
});

test('what a follower remembers is never older than the last write', async () => {
  const { replicas, admins } = await startReplicas(2);
  const [atLead, atFollower] = admins;
  const member = via(replicas[1].origin, await atLead.addTenant('lab'));
  const host = 'h1';
  const { aggregate } = await atLead.compute.ok('POST', '/os-aggregates', {
    aggregate: { name: 'west', availability_zone: 'west' },
  });
  await member.compute.ok('GET', '/servers/detail');
  await atLead.compute.ok('POST', `/os-aggregates/${aggregate.id}/action`, { add_host: { host } });
  const { id, ...server } = await member.boot({ availability_zone: 'west' });
  expect(server['OS-EXT-AZ:availability_zone']).toBe('west');

  for (const [status, hostStatus] of [
    ['disabled', 'MAINTENANCE'],
    ['enabled', 'UP'],
  ]) {
    await atLead.setService(host, { status });
    expect((await atFollower.show(id)).host_status).toBe(hostStatus);
  }

  await atLead.identity.ok('PATCH', `/users/${member.userId}`, { user: { enabled: false } });
  expect((await member.compute.get(`/servers/${id}`)).status).toBe(401);
});

test('uploads, early refusals and consoles pass through a follower, and no client can pose as one', async () => {
  const { replicas, admins } = await startReplicas(2);
  const [atLead, atFollower] = admins;
  const bytes = Buffer.concat([Buffer.alloc(1024), randomBytes(3_000_000)]);
  const imageId = await atFollower.makeImage({}, bytes);
  expect((await atLead.image.get(`/images/${imageId}/file`)).bytes.equals(bytes)).toBe(true);
  expect((await atFollower.image.put(`/images/${imageId}/file`, bytes)).status).toBe(409);

  const created = await atFollower.request();
  expect(created.headers.get('location')).toContain(replicas[1].origin);
  const { id } = await atFollower.settled(created.body.server.id);
  const { remote_console } = await atFollower.compute.ok('POST', `/servers/${id}/remote-consoles`, {
    remote_console: { protocol: 'serial', type: 'serial' },
  });
  expect(remote_console.url).toContain(new URL(replicas[1].origin).host);
  const terminal = await connect(remote_console.url);
  terminal.socket.send(Buffer.from('hello'));
  await eventually(terminal.received).toContain('hello');

  for (const { origin } of replicas) {
    const posing = new Client(origin, { ...atLead.root.headers, 'x-berth-relay': 'guess' });
    expect((await posing.get('/compute/v2.1/servers')).status).toBe(421);
  }
});

test('a replica with other services than the lead answers nothing itself', async () => {
  const storage = await storageForTest();
  const lead = await startReplica(storage);
  const other = await startReplica(storage, { services: ['identity'], simulate: { hosts: 0, delayMs: 0 } });
  const [, admin] = await adminsAt([lead, other]);
  expect((await admin.boot()).status).toBe('ACTIVE');
});
