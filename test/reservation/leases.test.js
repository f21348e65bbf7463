import { expect, test } from 'vitest';
import { Client } from '../support/client.js';
import { blazarDate, HOUR, instances, iso, machines, startSite, where } from './support.js';

const STAMP = /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$/;
const wireDate = (instant) => `${blazarDate(instant).replace(' ', 'T')}:00.000000`;

test("a lease has Blazar's form through its life, and an ended one can only be renamed", async () => {
  const { site, alice } = await startSite({ hosts: 3 });
  const asked = machines(1, { max: '2', hypervisor_properties: where('vcpus', '4', '>=') });
  const lease = await alice.book(1, 4, asked, { events: [], before_end_date: null });
  const event = (type, hour) => ({
    event_type: type,
    time: wireDate(site.at(hour)),
    status: 'UNDONE',
    lease_id: lease.id,
  });
  expect(lease).toMatchObject({
    status: 'PENDING',
    degraded: false,
    start_date: wireDate(site.at(1)),
    end_date: wireDate(site.at(4)),
    user_id: alice.tenant.userId,
    project_id: alice.tenant.projectId,
    created_at: expect.stringMatching(STAMP),
    updated_at: null,
    events: [event('start_lease', 1), event('before_end_lease', 3), event('end_lease', 4)],
    reservations: [
      {
        ...asked,
        max: 2,
        status: 'pending',
        before_end: 'default',
        missing_resources: false,
        resources_changed: false,
      },
    ],
  });
  expect(new Set([lease, ...lease.events].map(({ id }) => id)).size).toBe(4);
  expect(await alice.api.ok('GET', '/leases')).toEqual({ leases: [lease] });

  const statuses = ({ reservations, events }) => [
    reservations[0].status,
    ...events.map(({ status }) => status),
  ];
  await site.travelTo(1);
  expect(statuses(await alice.until(lease, 'ACTIVE'))).toEqual(['active', 'DONE', 'UNDONE', 'UNDONE']);
  const [{ id: reservationId }] = lease.reservations;
  expect(await site.aggregates()).toEqual({ freepool: ['h3'], [reservationId]: ['h1', 'h2'] });
  const zoned = await alice.boot({}, { availability_zone: `blazar_${reservationId}` });
  expect(['h1', 'h2']).toContain(await site.placeOf(zoned));

  await site.travelTo(4);
  expect(statuses(await alice.until(lease, 'TERMINATED'))).toEqual(['deleted', 'DONE', 'DONE', 'DONE']);
  expect((await alice.change(lease, { end_date: site.date(9) })).body.error_message).toMatch(
    /only be renamed/,
  );
  expect((await alice.change(lease, { name: 'past' })).body.lease.name).toBe('past');
  expect((await alice.api.delete(`/leases/${lease.id}`)).status).toBe(204);
  expect((await alice.api.get(`/leases/${lease.id}`)).body).toEqual({
    error_code: 404,
    error_name: 404,
    error_message: `Lease ${lease.id} could not be found.`,
  });
  const versions = await new Client(site.origin).get('/reservation/versions');
  expect([versions.status, versions.body.versions[0].max_version]).toEqual([300, '1.0']);
});

test('bad dates, counts and filters get a 400 that names the cause, and book nothing', async () => {
  const { site, admin, alice } = await startSite({ hosts: 1 });
  const filtered = (text) => ({ reservations: [machines(1, { resource_properties: text })] });
  const reserving = (reservation) => ({ reservations: [reservation] });
  const cases = [
    [{ start_date: '2030-02-30 10:00' }, /start_date.*invalid date/],
    [{ start_date: '2030-01-01T10:00' }, /with a zone/],
    [{ end_date: 'tomorrow' }, /end_date.*'tomorrow'/],
    [{ start_date: site.date(-1) }, /later than current date/],
    [{ end_date: site.date(1) }, /later than start date/],
    [{ end_date: undefined }, /Missing parameter end_date/],
    [{ duration: '1h' }, /not both/],
    [{ end_date: undefined, duration: '3 days' }, /duration.*such as/],
    [{ end_date: undefined, duration: '999999999w' }, /year 10000/],
    [{ start_date: 'earliest' }, /needs a duration/],
    [{ name: ' ' }, /name/],
    [{ events: [{ event_type: 'mine' }] }, /events of your own/],
    [reserving(machines(0)), /min.*whole number from 1/],
    [reserving(machines(1.5)), /min.*whole number/],
    [reserving(machines(1, { max: null })), /max.*whole number/],
    [reserving(machines(2, { max: 1 })), /min\/max/],
    [reserving(machines(1, { resource_properties: undefined })), /Missing parameter resource_properties/],
    [reserving(machines(1, { before_end: 'email' })), /before_end/],
    [reserving(machines(1, { amount: 2 })), /amount.*no such field/],
    [reserving({ resource_type: 'virtual:floatingip' }), /does not support the resource type/],
    [reserving(instances(1, { vcpus: 'many' })), /vcpus/],
    [reserving(instances(1, { affinity: 'maybe' })), /affinity/],
    [
      reserving({ resource_type: 'flavor:instance', flavor_id: 'none', amount: 1 }),
      /Flavor none could not be found/,
    ],
    [filtered('vcpus > 4'), /not valid JSON/],
    [filtered(['==', '$vcpus', '4']), /must be a string/],
    [filtered('["or", ["==", "$vcpus", "4"]]'), /'or' is not one of/],
    [filtered('["==", "vcpus", "4"]'), /begins with \$/],
    [filtered('["==", "$vcpus"]'), /takes a property and a value/],
    [filtered(where('vcpus', 'four')), /vcpus is a number/],
    [filtered(where('gpu_modle', 'A100')), /No machine has the property gpu_modle.*memory_mb/],
    [filtered(`${'["and",'.repeat(1000)}[]${']'.repeat(1000)}`), /nested more than/],
  ];
  for (const [fields, cause] of cases) {
    const { status, body } = await alice.ask(1, 2, machines(), fields);
    expect([status, body.error_message], JSON.stringify(fields)).toEqual([400, expect.stringMatching(cause)]);
  }
  expect((await alice.ask(1, 2, machines(), { before_end_date: site.date(3) })).status).toBe(403);
  expect(await admin.api.ok('GET', '/leases')).toEqual({ leases: [] });
  expect(await site.aggregates()).toEqual({ freepool: ['h1'] });
});

test('a refusal says what is short and the earliest start, which can then be booked', async () => {
  const gpu = { gpu_model: 'A100' };
  const { site, alice } = await startSite({ nodes: 4, properties: { n1: gpu, n2: gpu, n3: gpu } });
  const withGpu = (count) => machines(count, { resource_properties: where('gpu_model', 'A100') });
  await alice.book(1, 3, withGpu(2));
  await alice.book(4, 6, withGpu(2));

  const { status, body } = await alice.ask(2, 4, withGpu(2));
  expect([status, body.earliest_start]).toEqual([409, iso(site.at(6))]);
  expect(body.error_message).toBe(
    'Not enough hosts available. Wanted: 2 machines with gpu_model == A100. Free for the whole time: 1, so 1 short. ' +
      `Matching: 3 of 4 reservable machines. The earliest start that fits is ${iso(site.at(6))}.`,
  );
  expect((await alice.ask(2, 4, withGpu(4))).body).toMatchObject({ earliest_start: null });

  const query = {
    count: 2,
    duration: '1h',
    after: iso(site.at(1)),
    resource_properties: where('gpu_model', 'A100'),
  };
  const slots = await alice.slots(query);
  expect(slots.map(({ start }) => start)).toEqual([3, 6, 7].map((hour) => iso(site.at(hour))));
  for (const { start, end } of slots) await alice.book(start, end, withGpu(2));
  const { reason } = await alice.berth.ok('GET', '/slots?count=5&duration=1h');
  expect(reason).toMatch(/Even with nothing else booked.*1 short/);

  const soonest = await alice.book('earliest', 0, withGpu(3), { end_date: undefined, duration: '2h' });
  expect(soonest.start_date).toBe(wireDate(site.at(8)));
});

test('an unstarted lease moves for a new lease and for maintenance, unless it is booked by name', async () => {
  const { site, admin, alice } = await startSite({ nodes: 2 });
  const byName = (name) => machines(1, { hypervisor_properties: where('hypervisor_hostname', name) });
  const loose = await alice.book(1, 3);
  expect(await alice.machinesOf(loose)).toEqual(['n1']);
  const pinned = await alice.book(2, 4, byName('n1'));
  expect([await alice.machinesOf(loose), await alice.machinesOf(pinned)]).toEqual([['n2'], ['n1']]);

  const window = (name, from, to) => {
    const asked = { machines: [name], start: iso(site.at(from)), end: iso(site.at(to)), reason: 'fans' };
    return admin.berth.post('/maintenance-windows', { maintenance_window: asked });
  };
  const refused = await window('n1', 3, 5);
  expect([refused.status, refused.body.error.message]).toEqual([409, expect.stringContaining(pinned.id)]);
  const later = await alice.book(6, 7);
  const [before] = await alice.machinesOf(later);
  const { maintenance_window: made } = (await window(before, 5, 8)).body;
  expect(await alice.machinesOf(later)).toEqual([before === 'n1' ? 'n2' : 'n1']);
  expect((await alice.ask(6, 7)).status).toBe(409);
  expect(await admin.berth.ok('GET', '/maintenance-windows')).toEqual({ maintenance_windows: [made] });
  await admin.berth.ok('DELETE', `/maintenance-windows/${made.id}`);
  await alice.book(6, 7);
});

test("the calendar shows members that others' bookings exist, and not whose they are", async () => {
  const properties = { n1: { rack: 'r1', serial: 'secret' } };
  const { site, admin, alice } = await startSite({
    nodes: 1,
    properties,
    settings: { cleaningMs: HOUR / 2 },
  });
  const bob = await site.addMember('bob');
  await admin.api.ok('PATCH', '/os-hosts/properties/serial', { private: true });
  const hers = await alice.book(1, 2);
  expect((await bob.ask(2, 3)).body.earliest_start).toBe(iso(site.at(2.5)));
  const his = await bob.book(2.5, 3);

  const bar = (kind, from, to) => ({
    kind,
    start: iso(site.at(from)),
    end: iso(site.at(to)),
    provisional: true,
  });
  const owned = ({ id, name, project_id, reservations }) => {
    return { lease_id: id, lease_name: name, project_id, reservation_id: reservations[0].id };
  };
  const [row] = (await alice.berth.ok('GET', '/calendar')).calendar.resources;
  expect(row.bookings).toEqual([
    { ...bar('lease', 1, 2), ...owned(hers) },
    { ...bar('cleaning', 2, 2.5), ...owned(hers) },
    bar('lease', 2.5, 3),
    bar('cleaning', 3, 3.5),
  ]);
  expect([row.name, row.properties.rack, row.properties.serial]).toEqual(['n1', 'r1', undefined]);
  const forAdmin = await admin.berth.ok('GET', `/calendar?start=${iso(site.at(2.5))}&end=${iso(site.at(3))}`);
  expect(forAdmin.calendar.resources[0].bookings).toEqual([{ ...bar('lease', 2.5, 3), ...owned(his) }]);
  expect((await alice.berth.get('/calendar?start=2030-01-01T00:00')).status).toBe(400);
});

test('a change to an unstarted lease is all or nothing', async () => {
  const { site, alice } = await startSite({ hosts: 2 });
  const lease = await alice.book(1, 2, [machines(), instances(1)]);
  const [hosts, vms] = lease.reservations;
  await alice.book(3, 4);

  const refusals = [
    [{ name: 'new', end_date: site.date(4) }, 409],
    [{ name: 'new', reservations: [{ id: vms.id, amount: 5 }] }, 409],
    [
      {
        reservations: [
          { id: vms.id, vcpus: 2 },
          { id: hosts.id, min: 3 },
        ],
      },
      400,
    ],
    [{ reservations: [{ id: lease.id, min: 1 }] }, 400],
    [{ reservations: [{ id: hosts.id, resource_type: 'virtual:instance' }] }, 409],
    [{ end_date: site.date(0.5) }, 400],
    [{ start_date: 'now', end_date: 'now' }, 400],
    [{ end_date: site.date(3), before_end_date: site.date(5) }, 403],
  ];
  for (const [change, status] of refusals) {
    expect((await alice.change(lease, change)).status, JSON.stringify(change)).toBe(status);
    expect(await alice.show(lease)).toEqual(lease);
  }

  const change = {
    start_date: site.date(5),
    end_date: site.date(8),
    reservations: [{ id: vms.id, vcpus: 32, amount: 2 }],
  };
  const changed = (await alice.change(lease, change)).body.lease;
  expect(changed.events.map(({ time }) => time)).toEqual([5, 7, 8].map((hour) => wireDate(site.at(hour))));
  await alice.book(1, 2, machines(2));
  await site.travelTo(5);
  await alice.until(lease, 'ACTIVE');
  const server = await alice.boot({}, { flavorRef: vms.id });
  expect([server.status, server.flavor.vcpus]).toEqual(['ACTIVE', 32]);
});

test('hosts are added to and removed from a running lease, but not while in use', async () => {
  const { site, alice } = await startSite({ hosts: 4 });
  const lease = await alice.start(2);
  const server = await alice.bootOn(lease);
  expect((await alice.resize(lease, { min: 3, max: 3 })).status).toBe(200);
  expect((await alice.detail(lease)).machines.map(({ ready }) => ready)).toEqual([true, true, true]);
  expect((await alice.resize(lease, { min: 5, max: 5 })).status).toBe(409);

  const without = (name) => ({
    min: 1,
    max: 2,
    hypervisor_properties: where('hypervisor_hostname', name, '!='),
  });
  const busy = await site.placeOf(server);
  expect((await alice.resize(lease, without(busy))).body.error_message).toMatch(
    /cannot give up h1 while in use/,
  );
  expect((await alice.resize(lease, without('h2'))).status).toBe(200);
  expect(await alice.machinesOf(lease)).toEqual(['h1', 'h3']);
  await alice.resize(lease, { max: 1 });
  expect(await alice.machinesOf(lease)).toEqual([busy]);
  expect((await alice.change(lease, { start_date: site.date(1) })).body.error_message).toMatch(
    /already started/,
  );
  await alice.start(1, machines(3));

  expect((await alice.change(lease, { extend_by: '1h' })).body.lease.end_date).toBe(wireDate(site.at(3)));
  await alice.change(lease, { end_date: 'now' });
  await alice.until(lease, 'TERMINATED');
  expect(await alice.serverIds()).toEqual([]);
});

test('a create that is repeated with one idempotency key books once, also in parallel and after a restart', async () => {
  const { site, alice } = await startSite({ nodes: 3 });
  const bob = await site.addMember('bob');
  const ask = (who, fields) => {
    return who.ask(
      'now',
      0,
      machines(),
      { end_date: undefined, duration: '3d', ...fields },
      { 'idempotency-key': 'k' },
    );
  };
  const replies = await Promise.all([1, 2, 3, 4].map(() => ask(alice)));
  await site.cloud.restart();
  await site.travelTo(1);
  replies.push(await ask(alice));
  const [{ id }] = (await alice.api.ok('GET', '/leases')).leases;
  expect(replies.map(({ status, body }) => [status, body.lease.id])).toEqual(replies.map(() => [201, id]));

  expect((await ask(alice, { duration: '4d' })).body.error_message).toMatch(/had other values/);
  expect((await ask(bob)).body.lease.id).not.toBe(id);
  await alice.api.ok('DELETE', `/leases/${id}`);
  expect((await ask(alice)).body.error_message).toMatch(/was deleted/);
});

test('a machine can be booked from the second at which the calendar says that its cleaning ends', async () => {
  const { site, alice } = await startSite({ hosts: 1, settings: { cleaningMs: HOUR } });
  const lease = await alice.start(3);
  await alice.bootOn(lease);
  // A cleaning that the host has confirmed gives its time back.
  await site.admin.tenant.stage('h1', { failing: ['destroy'] });
  await alice.change(lease, { end_date: 'now' });
  const [{ bookings }] = (await alice.berth.ok('GET', '/calendar')).calendar.resources;
  const { end } = bookings.find(({ kind }) => kind === 'cleaning');
  expect((await alice.ask(end, 5)).status).toBe(201);
});
