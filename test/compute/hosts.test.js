import { expect, test } from 'vitest';
import { startCloud } from '../support/cloud.js';

test('services are disabled and forced down in the old form and the new', async () => {
  const { admin } = await startCloud({ hosts: 3 });
  const old = admin.computeAt('2.52');
  await old.ok('PUT', '/os-services/disable-log-reason', {
    host: 'h1',
    binary: 'nova-compute',
    disabled_reason: 'fans',
  });
  await admin.compute.ok('PUT', `/os-services/${(await admin.serviceOf('h2')).id}`, { forced_down: true });
  expect((await old.ok('GET', '/os-services')).services).toMatchObject([
    { id: 1, host: 'h1', status: 'disabled', disabled_reason: 'fans', state: 'up' },
    { id: 2, host: 'h2', status: 'enabled', forced_down: true, state: 'down' },
    { id: 3, host: 'h3', status: 'enabled', state: 'up', zone: 'nova' },
  ]);
  await Promise.all([admin.boot(), admin.boot()]);
  expect(await admin.usage()).toEqual({ h1: 0, h2: 0, h3: 2 });

  expect((await old.put('/os-services/enable', { host: 'h9', binary: 'nova-compute' })).status).toBe(404);
  expect((await admin.compute.put('/os-services/1', { status: 'enabled' })).status).toBe(400);
  expect((await admin.compute.put(`/os-services/${(await admin.serviceOf('h1')).id}`, {})).status).toBe(400);
});

test('hypervisors show the ledger', async () => {
  const { admin } = await startCloud();
  const { id } = await admin.boot({
    host: 'h2',
    flavorRef: await admin.makeFlavor({ vcpus: 3, disk: 0, swap: 512 }),
  });
  const first = await admin.compute.ok('GET', '/os-hypervisors?limit=1');
  const { hypervisors } = await admin.compute.ok(
    'GET',
    `/os-hypervisors/detail?with_servers=true&marker=${first.hypervisors[0].id}`,
  );
  expect(hypervisors).toMatchObject([
    {
      hypervisor_hostname: 'h2',
      vcpus: 64,
      vcpus_used: 3,
      memory_mb_used: 512,
      local_gb_used: 2,
      servers: [{ uuid: id }],
    },
  ]);
  expect((await admin.placement.ok('GET', `/resource_providers/${hypervisors[0].id}`)).name).toBe('h2');
  const { hypervisor_statistics: totals } = await admin.compute.ok('GET', '/os-hypervisors/statistics');
  expect(totals).toMatchObject({ count: 2, vcpus: 128, vcpus_used: 3, running_vms: 1 });
  expect(typeof (await admin.computeAt('2.27').ok('GET', '/os-hypervisors/2')).hypervisor.cpu_info).toBe(
    'string',
  );
  expect((await admin.computeAt('2.52').get('/os-hypervisors/nothing/search')).status).toBe(404);

  const used = { cpu: 3, memory_mb: 512 };
  expect((await admin.computeAt('2.42').ok('GET', '/os-hosts/h2')).host).toMatchObject([
    { resource: { project: '(total)', cpu: 64 } },
    { resource: { project: '(used_now)', ...used } },
    { resource: { project: '(used_max)', ...used } },
    { resource: { project: admin.projectId, ...used } },
  ]);

  // From 2.88 the figures give way to the uptime, which a host that is down does not have.
  const uptime = expect.stringMatching(/^ [\d:]{8} up .*\d:\d\d, {2}0 users, {2}load average: [\d., ]+$/);
  const uptimePath = `/os-hypervisors/${hypervisors[0].id}/uptime`;
  expect((await admin.compute.ok('GET', uptimePath)).hypervisor).toMatchObject({ state: 'up', uptime });
  await admin.compute.ok('PUT', `/os-services/${hypervisors[0].service.id}`, { forced_down: true });
  expect((await admin.compute.get(uptimePath)).status).toBe(400);
  const latest = admin.computeAt('2.88');
  const { hypervisors: lean } = await latest.ok('GET', '/os-hypervisors/detail?with_servers=true');
  expect(lean).toMatchObject([{ uptime, servers: [] }, { uptime: null }]);
  expect(lean[0]).not.toHaveProperty('vcpus');
  expect((await latest.get('/os-hypervisors/statistics')).status).toBe(404);
});

test("a restart adds no host twice, and keeps an operator's inventory", async () => {
  const { admin, restart } = await startCloud({ hosts: 1 });
  const [{ uuid, generation }] = (await admin.placement.ok('GET', '/resource_providers')).resource_providers;
  const path = `/resource_providers/${uuid}`;
  await admin.placement.ok('PUT', `${path}/inventories/VCPU`, {
    resource_provider_generation: generation,
    total: 64,
    reserved: 63,
  });
  await admin.boot();
  expect((await admin.placement.delete(path)).status).toBe(409);

  await restart();
  expect(await admin.usage()).toEqual({ h1: 1 });
  expect((await admin.boot()).fault.message).toMatch(/lacks? \d+ vCPU/);
});
