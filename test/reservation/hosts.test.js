import { expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { HOUR, machines, named, startSite, where } from './support.js';

test('a host is enrolled by name, and from then on takes no server on demand', async () => {
  const { site, admin, alice } = await startSite({ hosts: 1, onDemand: ['h1'] });
  const enrol = (body) => admin.api.post('/os-hosts', body);
  const earlier = await alice.boot({});
  expect((await enrol({ name: 'h1' })).body).toMatchObject({
    error_code: 409,
    error_message: expect.stringMatching(/in use/),
  });
  await alice.tenant.destroy(earlier.id);
  expect((await enrol({ name: 'h9' })).status).toBe(404);
  expect((await enrol({ name: 'h1', vcpus: '128' })).status).toBe(400);

  const { status, body } = await enrol({ name: 'h1', rack: 'r1' });
  expect([status, body.host]).toEqual([
    201,
    expect.objectContaining({
      id: expect.stringMatching(/^\d+$/),
      hypervisor_hostname: 'h1',
      vcpus: 64,
      rack: 'r1',
      reservable: true,
    }),
  ]);
  expect((await enrol({ name: 'h1' })).status).toBe(409);
  expect((await alice.boot({})).fault.message).toBe('No valid host was found. 1 host: 1 is kept for leases.');
  expect((await admin.boot({}, { availability_zone: 'nova:h1' })).status).toBe('ERROR');

  const placement = admin.tenant.placement.with({ 'openstack-api-version': 'placement 1.39' });
  const [root, slots] = (await placement.ok('GET', '/resource_providers')).resource_providers;
  expect(slots).toMatchObject({ name: 'blazar_h1', parent_provider_uuid: root.uuid });
  expect((await placement.ok('GET', '/allocation_candidates?resources=VCPU:1')).allocation_requests).toEqual(
    [],
  );
  const owner = { project_id: 'p', user_id: 'u', consumer_generation: null, consumer_type: 'OTHER' };
  const claim = { ...owner, allocations: { [root.uuid]: { resources: { VCPU: 1 } } } };
  const refused = await placement.put(`/allocations/${crypto.randomUUID()}`, claim);
  expect([refused.status, refused.body.errors[0].detail]).toEqual([409, expect.stringMatching(/reservable/)]);
  const [freepool] = (await admin.tenant.compute.ok('GET', '/os-aggregates')).aggregates;
  expect((await admin.tenant.compute.delete(`/os-aggregates/${freepool.id}`)).status).toBe(409);

  const lease = await alice.book(1, 2);
  const path = `/os-hosts/${body.host.id}`;
  const { start_date, end_date } = lease;
  const reservations = [{ id: lease.reservations[0].id, lease_id: lease.id, start_date, end_date }];
  expect(await admin.api.ok('GET', `${path}/allocation`)).toEqual({
    allocation: { resource_id: body.host.id, reservations },
  });
  expect(
    (await admin.api.ok('GET', '/os-hosts/allocations?lease_id=other')).allocations[0].reservations,
  ).toEqual([]);
  expect((await admin.api.delete(path)).body.error_message).toMatch(/The host is reserved/);
  const service = await admin.tenant.serviceOf('h1');
  expect((await admin.tenant.compute.delete(`/os-services/${service.id}`)).status).toBe(409);

  await alice.api.ok('DELETE', `/leases/${lease.id}`);
  expect((await admin.api.delete(path)).status).toBe(204);
  await site.cloud.restart();
  expect((await alice.boot({})).status).toBe('ACTIVE');
  expect(await admin.tenant.usage()).toEqual({ h1: 1 });
});

test('a reservable host or node with no lease is deleted as any other is', async () => {
  const { admin } = await startSite({ hosts: 1, nodes: 1 });
  await admin.tenant.compute.ok('DELETE', `/os-services/${(await admin.tenant.serviceOf('h1')).id}`);
  await admin.rack.api.ok('DELETE', '/nodes/n1');
  expect([await admin.api.ok('GET', '/os-hosts'), await admin.tenant.usage()]).toEqual([{ hosts: [] }, {}]);
});

test("members list and book by a node's own properties, in which numbers are numbers", async () => {
  const { site, admin, alice } = await startSite({ nodes: 3, properties: { n3: { serial: 'X1' } } });
  await admin.rack.edit('n1', { 'properties/gpu_model': 'A100', 'properties/gpu_count': 16 });
  await admin.rack.edit('n2', { 'properties/gpu_model': 'A100', 'properties/gpu_count': 2 });
  await admin.api.ok('PATCH', '/os-hosts/properties/serial', { private: true });

  const listed = async (who, query) =>
    (await who.api.ok('GET', `/os-hosts/properties${query}`)).resource_properties;
  expect(await listed(alice, '?detail=True')).toContainEqual({
    property: 'gpu_count',
    private: false,
    values: ['16', '2'],
  });
  expect(await listed(alice, '?all=True')).not.toContainEqual({ property: 'serial' });
  expect(await listed(admin, '?all=True')).toContainEqual({ property: 'serial' });
  expect((await alice.ask(1, 2, machines(1, { resource_properties: where('serial', 'X1') }))).status).toBe(
    400,
  );

  const filter = JSON.stringify(['and', ['=', '$gpu_model', 'A100'], ['>=', '$gpu_count', '4']]);
  const lease = await alice.book(1, 2, machines(1, { max: 3, resource_properties: filter }));
  expect(await alice.machinesOf(lease)).toEqual(['n1']);
  // A lease that asks for no GPU leaves them for those that do.
  expect(await alice.machinesOf(await alice.book(3, 4))).toEqual(['n3']);

  const path = `/os-hosts/${(await site.hostNamed('n1')).id}`;
  expect((await admin.api.put(path, { gpu_count: 1 })).body.error_message).toMatch(
    /no other machine can take its place/,
  );
  await admin.api.ok('PUT', `/os-hosts/${(await site.hostNamed('n2')).id}`, { gpu_count: 8 });
  await admin.api.ok('PUT', path, { gpu_count: 1 });
  expect(await alice.machinesOf(lease)).toEqual(['n2']);
  expect((await admin.api.ok('PUT', path, { gpu_count: null })).host.gpu_count).toBe(16);
});

test('a host that stays away fails its leases, and one booked by name waits for it to come back', async () => {
  const { site, admin, alice } = await startSite({ hosts: 2 });
  const lease = await alice.book(1, 3, named('h1'));
  await admin.tenant.stage('h1', { online: false });
  site.clock.advance(HOUR / 10);
  await eventually(async () => (await alice.show(lease)).degraded_reasons).toEqual([
    'h1 is down, and there is no spare.',
  ]);

  await site.travelTo(1);
  expect((await alice.until(lease, 'ACTIVE')).degraded).toBe(true);
  await admin.tenant.stage('h1', { online: true });
  await eventually(async () => (await alice.show(lease)).degraded).toBe(false);
  expect(await site.placeOf(await alice.bootOn(lease))).toBe('h1');
});

test('quantities are ordered as numbers, and only within one unit', async () => {
  const properties = {
    n1: { vram: '40GB', gpu_count: 4, firmware: '2029-12-01' },
    n2: { vram: '141 GB', gpu_count: 16, firmware: '2030-02-01' },
    n3: { vram: '1TB' },
  };
  const { alice } = await startSite({ nodes: 3, properties });
  const matching = (...condition) => {
    return alice.berth.get(`/calendar?${new URLSearchParams({ resource_properties: where(...condition) })}`);
  };
  const namesOf = async (...condition) => {
    return (await matching(...condition)).body.calendar.resources.map(({ name }) => name);
  };
  expect(await namesOf('vram', '100GB', '>=')).toEqual(['n2']);
  expect(await namesOf('vram', '100GB', '<')).toEqual(['n1']);
  expect(await namesOf('vram', '100', '<')).toEqual([]);
  expect(await namesOf('firmware', '2030-01-01', '>')).toEqual(['n2']);
  expect((await matching('gpu_count', 'two', '<')).status).toBe(400);
  expect((await alice.ask(1, 2, named('n9'))).body.error_message).toMatch(/No reservable machine matches/);
});
