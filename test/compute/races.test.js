import fc from 'fast-check';
import { expect, test } from 'vitest';
import { eventually, startCloud } from '../support/cloud.js';

const times = (count, work) => Promise.all(Array.from({ length: count }, work));
const count = (items, wanted) => items.filter((item) => item === wanted).length;

async function cloudWithoutQuotas(options) {
  const cloud = await startCloud(options);
  const { compute, network, projectId } = cloud.admin;
  await compute.ok('PUT', `/os-quota-sets/${projectId}`, {
    quota_set: { instances: -1, cores: -1, ram: -1 },
  });
  await network.ok('PUT', `/quotas/${projectId}`, { quota: { port: -1 } });
  return cloud;
}

test('boots from many projects at once fill the hosts exactly', async () => {
  const { admin } = await startCloud({ hosts: 3 });
  const flavorRef = await admin.makeFlavor({ vcpus: 16 });
  const tenants = await times(4, (_, index) => admin.addTenant(`p${index}`));
  for (const { projectId } of tenants)
    await admin.compute.ok('PUT', `/os-quota-sets/${projectId}`, { quota_set: { cores: -1 } });

  // With no network and no common quota, nothing but the ledger keeps these apart.
  const servers = await times(32, (_, index) => tenants[index % 4].boot({ flavorRef, networks: 'none' }));
  expect(
    count(
      servers.map((server) => server.status),
      'ACTIVE',
    ),
  ).toBe(12);
  expect(await admin.usage()).toEqual({ h1: 64, h2: 64, h3: 64 });
});

test('requests that each lock several hosts, by their count or by retries, all end', async () => {
  const { admin } = await startCloud({ hosts: 4 });
  const tenants = await times(8, (_, index) => admin.addTenant(`p${index}`));
  for (const host of ['h1', 'h2']) await admin.stage(host, { failing: ['create'] });

  await Promise.all(tenants.map((tenant) => tenant.create({ networks: 'none', min_count: 5 })));
  const statuses = async () =>
    (await admin.compute.ok('GET', '/servers/detail?all_tenants=1')).servers.map((server) => server.status);
  await eventually(statuses).toEqual(Array(40).fill('ACTIVE'));
  const { h1, h2, h3, h4 } = await admin.usage();
  expect([h1, h2, h3 + h4]).toEqual([0, 0, 40]);
});

test('boots at once never pass the quota', async () => {
  const { admin } = await startCloud();
  const replies = await times(25, () => admin.request());
  const statuses = replies.map((reply) => reply.status);
  expect([count(statuses, 202), count(statuses, 403)]).toEqual([10, 15]);
  expect(new Set((await admin.ports()).map((port) => port.fixed_ips[0].ip_address)).size).toBe(10);
});

test('of boots that want one port, one gets it', async () => {
  const { admin } = await startCloud();
  const { port } = await admin.network.ok('POST', '/ports', { port: { network_id: admin.networkId } });
  const replies = await times(8, () => admin.request({ networks: [{ port: port.id }] }));
  expect(replies.map((reply) => reply.status).sort()).toEqual([202, ...Array(7).fill(409)]);
  expect((await admin.compute.ok('GET', '/servers')).servers).toHaveLength(1);
});

test('a host is not deleted from under a boot', async () => {
  const { admin } = await cloudWithoutQuotas({ hosts: 8 });
  await times(8, async (_, index) => {
    const host = `h${index + 1}`;
    const path = `/os-services/${(await admin.serviceOf(host)).id}`;
    const [boot, removal] = await Promise.all([
      admin.request({ host, networks: 'none' }),
      admin.compute.delete(path),
    ]);
    const ending = boot.status === 202 ? (await admin.settled(boot.body.server.id)).status : boot.status;
    expect([
      [409, 'ACTIVE'],
      [204, 'ERROR'],
      [204, 400],
    ]).toContainEqual([removal.status, ending]);
  });
});

test('whatever is asked at once while hosts misbehave, servers end as their guests are', async () => {
  const { admin } = await cloudWithoutQuotas({ hosts: 3 });
  const hosts = ['h1', 'h2', 'h3'];
  const actions = [
    { 'os-stop': null },
    { 'os-start': null },
    { reboot: { type: 'HARD' } },
    { reboot: { type: 'SOFT' } },
  ];
  const faults = fc.record({
    failing: fc.subarray(['create', 'start', 'stop'], { maxLength: 1 }),
    online: fc.boolean(),
    delay_ms: fc.nat(5),
  });
  const move = fc.oneof(
    fc.record({ boot: fc.constant(true) }),
    fc.record({ server: fc.nat(), action: fc.constantFrom(...actions) }),
    fc.record({ server: fc.nat(), action: fc.constantFrom(...actions) }),
    fc.record({ server: fc.nat(), remove: fc.constant(true) }),
    fc.record({ host: fc.constantFrom(...hosts), faults }),
  );
  const ids = await times(6, () => admin.create());
  const play = async (step) => {
    if (step.boot) return ids.push(await admin.create());
    if (step.host) return admin.stage(step.host, step.faults);
    const id = ids[step.server % ids.length];
    const reply = await (step.remove ? admin.compute.delete(`/servers/${id}`) : admin.act(id, step.action));
    expect([202, 204, 404, 409]).toContain(reply.status);
  };
  for (const burst of fc.sample(fc.array(move, { minLength: 6 }), { seed: 20_261, numRuns: 25 })) {
    await Promise.all(burst.map(play));
  }

  for (const host of hosts) await admin.stage(host, { failing: [], online: true, delay_ms: 0 });
  const list = async () => (await admin.compute.ok('GET', '/servers/detail')).servers;
  await eventually(async () => (await list()).filter((server) => server['OS-EXT-STS:task_state'])).toEqual(
    [],
  );
  const [servers, ports, usage] = [await list(), await admin.ports(), await admin.usage()];
  for (const host of hosts) {
    const hosted = servers.filter((server) => server['OS-EXT-SRV-ATTR:host'] === host);
    const guests = (await admin.guestsOn(host)).map(
      ({ id, state }) => `${id} ${state === 'running' ? 'ACTIVE' : 'SHUTOFF'}`,
    );
    expect(hosted.map(({ id, status }) => `${id} ${status}`).sort()).toEqual(guests.sort());
    expect(usage[host]).toBe(hosted.length);
    const bound = ports.filter((port) => port['binding:host_id'] === host);
    const wired = bound.map((port) => `${port.device_id} ${port.status === 'ACTIVE' ? 'ACTIVE' : 'SHUTOFF'}`);
    expect(wired.sort()).toEqual(guests);
  }
  await Promise.all(servers.map((server) => admin.destroy(server.id)));
  await admin.expectNothingLeft();
}, 60_000);
