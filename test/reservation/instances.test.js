import { expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { HOUR, instances, iso, machines, startSite } from './support.js';

const classOf = ({ id }) => `CUSTOM_RESERVATION_${id.toUpperCase().replaceAll('-', '_')}`;

test("instances are launched with their reservation's flavor, as many as were booked, and nothing outlives the lease", async () => {
  const { site, admin, alice } = await startSite({ hosts: 2 });
  const bob = await site.addMember('bob');
  const lease = await alice.book(1, 2, instances(2, { affinity: false }));
  const [reservation] = lease.reservations;
  const flavorPath = `/flavors/${reservation.id}`;
  expect(reservation).toMatchObject({ flavor_id: reservation.id, aggregate_id: expect.any(Number) });
  expect((await alice.tenant.compute.get(flavorPath)).status).toBe(404);
  expect((await alice.request({ reservation: reservation.id })).body.conflictingRequest.message).toMatch(
    /has not started/,
  );

  await site.travelTo(1);
  await alice.until(lease, 'ACTIVE');
  expect((await alice.tenant.compute.ok('GET', flavorPath)).flavor).toMatchObject({
    name: `reservation:${reservation.id}`,
    vcpus: 16,
    extra_specs: { [`resources:${classOf(reservation)}`]: '1', affinity_id: reservation.server_group_id },
  });
  const specs = { extra_specs: { colour: 'red' } };
  expect((await admin.tenant.compute.post(`${flavorPath}/os-extra_specs`, specs)).status).toBe(409);
  expect((await admin.tenant.compute.delete(flavorPath)).status).toBe(409);
  expect(await site.reservationClasses()).toEqual([classOf(reservation)]);
  expect(await site.aggregates()).toEqual({ freepool: ['h1', 'h2'], [reservation.id]: ['h1', 'h2'] });

  const flavorRef = reservation.id;
  const refusals = [
    [alice.request({ reservation: reservation.id }), /Launch them with the flavor/],
    [alice.request({ reservation: lease.id }), /That is a lease's id/],
    [alice.request({ preemptible: true }, { flavorRef }), /not both/],
    [bob.request({ reservation: reservation.id }), /could not be found in this project\.$/],
    [admin.request({}, { flavorRef }), /could not be found in this project/],
  ];
  for (const [reply, cause] of refusals) expect((await reply).body.badRequest.message).toMatch(cause);

  const servers = await Promise.all(
    [1, 2, 3].map(() => alice.boot({ group: reservation.server_group_id }, { flavorRef })),
  );
  const built = servers.filter(({ status }) => status === 'ACTIVE');
  expect((await Promise.all(built.map((server) => site.placeOf(server)))).sort()).toEqual(['h1', 'h2']);
  expect((await alice.bootOn(lease)).fault.message).toMatch(
    /2 reserved hosts: 2 have none of the reservation's instances left/,
  );
  const smaller = { resize: { flavorRef: await admin.tenant.makeFlavor({ disk: 10 }) } };
  expect((await alice.tenant.act(built[0].id, smaller)).status).toBe(409);
  // Two such servers are beyond the usual quota of cores.
  expect((await alice.tenant.compute.ok('GET', '/limits')).limits.absolute.totalCoresUsed).toBe(0);

  await alice.tenant.act(built[0].id, { lock: null });
  await site.travelTo(2);
  await alice.until(lease, 'TERMINATED');
  await eventually(() => site.reservationClasses()).toEqual([]);
  expect(await alice.serverIds()).toEqual([]);
  expect(await site.aggregates()).toEqual({ freepool: ['h1', 'h2'] });
  expect((await admin.tenant.compute.get(flavorPath)).status).toBe(404);
  expect((await alice.tenant.compute.ok('GET', '/os-server-groups')).server_groups).toEqual([]);
});

test('admission counts the peak on a host, not the sum of what overlaps', async () => {
  const { site, alice } = await startSite({ hosts: 1 });
  await alice.book(1, 2, instances(3));
  await alice.book(2, 3, instances(3));
  await alice.book(1, 3, instances(1));
  const refused = await alice.ask(0, 2, instances(1));
  expect([refused.status, refused.body.earliest_start]).toEqual([409, iso(site.at(3))]);
  expect((await alice.ask(2, 4, machines())).body.earliest_start).toBe(iso(site.at(3)));
  const query = { count: 2, vcpus: 16, memory_mb: 1, disk_gb: 1, duration: '2h', limit: 1 };
  expect(await alice.slots(query)).toEqual([{ start: iso(site.at(3)), end: iso(site.at(5)) }]);
});

test('unstarted instances make way for a whole host, and keep their affinity', async () => {
  const { alice } = await startSite({ hosts: 2 });
  const together = await alice.book(1, 2, instances(3, { affinity: true }));
  const [before] = await alice.machinesOf(together);
  await alice.book(
    1,
    2,
    machines(1, { hypervisor_properties: JSON.stringify(['==', '$hypervisor_hostname', before]) }),
  );
  expect((await alice.detail(together)).machines).toMatchObject([
    { name: before === 'h1' ? 'h2' : 'h1', instances: 3 },
  ]);
  expect((await alice.ask(1, 2, instances(2))).status).toBe(409);
});

test('an unstarted lease whose host an operator shrinks is degraded until the room is back', async () => {
  const { admin, alice } = await startSite({ hosts: 1 });
  const lease = await alice.book(1, 2, instances(4));
  const { placement } = admin.tenant;
  const [{ uuid }] = (await placement.ok('GET', '/resource_providers')).resource_providers;
  const path = `/resource_providers/${uuid}/inventories/VCPU`;
  const reserve = async (reserved) =>
    placement.ok('PUT', path, { ...(await placement.ok('GET', path)), reserved });
  const reasons = async () => (await alice.show(lease)).degraded_reasons;
  await reserve(1);
  await eventually(reasons).toEqual(['h1 no longer matches or has room, and there is no spare.']);
  await reserve(0);
  await eventually(reasons).toEqual([]);
});

test('a running reservation of instances can grow, and can do nothing else', async () => {
  const { alice } = await startSite({ hosts: 2 });
  const lease = await alice.start(1, instances(2, { affinity: true }));
  for (const change of [{ amount: 1 }, { vcpus: 8 }, { affinity: null }, { amount: 5 }]) {
    expect((await alice.resize(lease, change)).status, JSON.stringify(change)).toBe(409);
  }
  expect((await alice.resize(lease, { amount: 4 })).status).toBe(200);
  const { body } = await alice.request({}, { flavorRef: lease.reservations[0].id, min_count: 4 });
  await alice.tenant.settled(body.server.id);
  expect((await alice.detail(lease)).servers.map(({ machine }) => machine)).toEqual(['h1', 'h1', 'h1', 'h1']);
});

test('a reservation grows into the room of one that has ended, and its servers are bounded though no quota counts them', async () => {
  const { site, alice } = await startSite({ hosts: 1, settings: { cleaningMs: HOUR } });
  const lease = await alice.start(9, instances(2, { affinity: true }));
  await alice.bootOn(lease);
  await alice.start(1, instances(2));
  await site.travelTo(1);
  await eventually(async () => (await alice.api.ok('GET', '/leases?status=TERMINATED')).leases).toHaveLength(
    1,
  );
  await site.travelTo(3);
  await eventually(async () => (await alice.resize(lease, { amount: 3 })).status).toBe(200);

  const flavorRef = lease.reservations[0].id;
  await alice.boot({}, { flavorRef, max_count: 40 });
  expect(await alice.serverIds()).toHaveLength(3);
  expect((await alice.request({}, { flavorRef, min_count: 11 })).status).toBe(409);
});

test.each(['instances', 'a whole host'])(
  'devices are booked with a flavor, and a dirty one keeps a lease of %s waiting',
  async (next) => {
    const simulate = { hosts: 1, delayMs: 0, devices: { reusable: 0, oneTimeUse: 2 } };
    const { site, admin, alice } = await startSite({ hosts: 1, simulate });
    const flavorId = await admin.tenant.makeFlavor();
    const specs = { extra_specs: { 'pci_passthrough:alias': 'simulated-one-time:2' } };
    await admin.tenant.compute.ok('POST', `/flavors/${flavorId}/os-extra_specs`, specs);
    const reservation = { resource_type: 'flavor:instance', flavor_id: flavorId, amount: 1, affinity: null };
    expect((await alice.ask(0, 1, { ...reservation, affinity: true })).status).toBe(409);

    const first = await alice.start(1, reservation);
    expect((await alice.bootOn(first)).status).toBe('ACTIVE');
    expect((await alice.ask(0, 2, reservation)).body.error_message).toMatch(/2 CUSTOM_PCI_BE27_0002/);
    const second = await alice.book(1, 2, next === 'instances' ? reservation : machines());
    await site.travelTo(1);
    await alice.until(first, 'TERMINATED');
    expect((await alice.show(second)).status).toBe('STARTING');

    const placement = admin.tenant.placement.with({ 'openstack-api-version': 'placement 1.39' });
    for (const { uuid, name } of (await placement.ok('GET', '/resource_providers')).resource_providers) {
      if (!name.includes('0000:')) continue;
      const path = `/resource_providers/${uuid}/inventories/CUSTOM_PCI_BE27_0002`;
      await placement.ok('PUT', path, { ...(await placement.ok('GET', path)), reserved: 0 });
    }
    await alice.until(second, 'ACTIVE');
    expect((await alice.bootOn(second)).status).toBe('ACTIVE');
  },
);

test('a bare-metal flavor books whole nodes of its class', async () => {
  const { alice } = await startSite({ hosts: 1, nodes: 2 });
  const reservation = {
    resource_type: 'flavor:instance',
    flavor_id: alice.tenant.usual.flavorRef,
    amount: 2,
  };
  expect((await alice.ask(0, 1, { ...reservation, amount: 3 })).body.error_message).toMatch(
    /3 CUSTOM_BAREMETAL nodes/,
  );
  const lease = await alice.start(1, reservation);
  expect(await alice.machinesOf(lease)).toEqual(['n1', 'n2']);
  expect((await alice.bootOn(lease)).status).toBe('ACTIVE');
});

test("a server moves and is resized only among its lease's hosts", async () => {
  const { site, admin, alice } = await startSite({ hosts: 4, onDemand: ['h4'] });
  const lease = await alice.start(1, machines(2));
  const server = await alice.bootOn(lease);
  const first = await site.placeOf(server);
  const migrate = (host) =>
    admin.tenant.perform(server.id, { 'os-migrateLive': { host, block_migration: 'auto' } });
  for (const host of ['h3', 'h4']) await migrate(host);
  expect(await site.placeOf(server)).toBe(first);
  await migrate(null);
  expect([first, await site.placeOf(server)].sort()).toEqual(['h1', 'h2']);

  const flavorRef = await admin.tenant.makeFlavor({ vcpus: 40 });
  expect((await alice.tenant.perform(server.id, { resize: { flavorRef } })).status).toBe('VERIFY_RESIZE');
  await site.travelTo(1);
  await alice.until(lease, 'TERMINATED');
  expect(Object.values(await admin.tenant.usage()).filter(Boolean)).toEqual([]);
  expect((await alice.tenant.compute.ok('GET', '/limits')).limits.absolute.totalCoresUsed).toBe(0);
});

test('a lease ends while its host is down, and the host is not handed on until it has removed the guest', async () => {
  const { site, admin, alice } = await startSite({ hosts: 1 });
  const lease = await alice.start(1, instances(4));
  const next = await alice.book(1, 2);
  await alice.bootOn(lease);
  await admin.tenant.stage('h1', { online: false });
  await site.travelTo(1);
  await alice.until(lease, 'TERMINATED');
  expect(await site.reservationClasses()).toHaveLength(1);
  expect((await alice.detail(next)).machines).toMatchObject([{ ready: false }]);

  await admin.tenant.stage('h1', { online: true });
  await eventually(() => alice.detail(next)).toMatchObject({ degraded: false, machines: [{ ready: true }] });
  expect(await admin.tenant.guestsOn('h1')).toEqual([]);
  await eventually(() => site.reservationClasses()).toEqual([]);
});
