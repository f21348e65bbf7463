import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { openCloud } from '../support/cloud.js';
import { destroyAll, flavorWith, hostOf, liveMigrate, outcomeOf, providerOf } from '../support/scheduling.js';

const zoneOf = (server) => server['OS-EXT-AZ:availability_zone'];

let cloud;
let admin;
let member;
beforeAll(async () => {
  cloud = await openCloud({ hosts: 4 });
  admin = cloud.admin;
  member = await admin.addTenant('lab');
});
afterEach(async () => {
  await destroyAll(admin);
  for (const { id, hosts } of (await admin.compute.ok('GET', '/os-aggregates')).aggregates) {
    for (const host of hosts) expect((await removeHost(id, host)).status).toBe(200);
    await admin.compute.ok('DELETE', `/os-aggregates/${id}`);
  }
});
afterAll(() => cloud.stop());

const act = (id, action) => admin.compute.post(`/os-aggregates/${id}/action`, action);
const addHost = (id, host) => act(id, { add_host: { host } });
const removeHost = (id, host) => act(id, { remove_host: { host } });
const setMetadata = (id, metadata) => act(id, { set_metadata: { metadata } });
const update = (id, aggregate) => admin.compute.put(`/os-aggregates/${id}`, { aggregate });
const show = async (id) => (await admin.compute.ok('GET', `/os-aggregates/${id}`)).aggregate;

async function makeAggregate(name, zone, ...hosts) {
  const body = { aggregate: { name, availability_zone: zone } };
  const { id } = (await admin.compute.ok('POST', '/os-aggregates', body)).aggregate;
  for (const host of hosts) expect((await addHost(id, host)).status).toBe(200);
  return id;
}

async function hostsByZone() {
  const { availabilityZoneInfo: zones } = await admin.compute.ok('GET', '/os-availability-zone/detail');
  return Object.fromEntries(zones.map(({ zoneName, hosts }) => [zoneName, Object.keys(hosts)]));
}

test('an aggregate is made, changed, and mirrored in Placement', async () => {
  const id = await makeAggregate('rack', 'az1', 'h2', 'h1');
  await setMetadata(id, { ssd: 'true', old: 'yes' });
  await setMetadata(id, { old: null });
  await update(id, { name: 'row', availability_zone: 'az2' });
  const { uuid, ...aggregate } = await show(id);
  expect(aggregate).toMatchObject({ name: 'row', availability_zone: 'az2', hosts: ['h1', 'h2'] });
  expect(aggregate.metadata).toEqual({ availability_zone: 'az2', ssd: 'true' });
  expect((await admin.computeAt('2.40').ok('GET', `/os-aggregates/${id}`)).aggregate).toEqual(aggregate);
  expect(await hostsByZone()).toEqual({ az2: ['h1', 'h2'], nova: ['h3', 'h4'] });

  const { placement, path, put } = await providerOf(admin, 'h1');
  const mirrored = async () => (await placement.ok('GET', `${path}/aggregates`)).aggregates;
  expect(await mirrored()).toEqual([uuid]);
  const operators = crypto.randomUUID();
  await put('aggregates', { aggregates: [uuid, operators] });
  await removeHost(id, 'h1');
  expect(await mirrored()).toEqual([operators]);
});

test('a change that cannot be made changes nothing', async () => {
  const [first, second] = [await makeAggregate('a', 'az1', 'h1'), await makeAggregate('b', null, 'h1')];
  const other = await makeAggregate('c', 'az2');
  const { placement, path } = await providerOf(admin, 'h1');
  const state = async () => [
    await admin.compute.ok('GET', '/os-aggregates'),
    await placement.ok('GET', `${path}/aggregates`),
    await hostsByZone(),
  ];
  const before = await state();
  const twoZones = "already in availability zone(s) ['az1']";

  for (const [request, status, message] of [
    [() => addHost(other, 'h1'), 409, twoZones],
    [() => update(second, { name: 'd', availability_zone: 'az2' }), 400, twoZones],
    [() => setMetadata(second, { availability_zone: 'az2' }), 400, twoZones],
    [() => addHost(first, 'h1'), 409, 'already has host h1'],
    [() => addHost(first, 'h9'), 404, 'h9 could not be found'],
    [() => removeHost(other, 'h1'), 404, 'has no host h1'],
    [() => update(second, { name: 'a' }), 409, 'already exists'],
    [() => update(first, { availability_zone: 'a:b' }), 400, 'colon'],
    [() => setMetadata(first, { availability_zone: null }), 400, 'empty named'],
    [() => admin.compute.delete(`/os-aggregates/${first}`), 400, 'not empty'],
    [() => admin.compute.get('/os-aggregates/a'), 400, 'integer'],
    [() => admin.compute.get('/os-aggregates/99999999999'), 404, 'could not be found'],
    [() => admin.computeAt('2.81').post(`/os-aggregates/${first}/images`, { cache: [] }), 400, 'not support'],
    [() => admin.request({ availability_zone: 'az2' }), 400, 'there is no zone az2'],
    [() => member.compute.get('/os-aggregates'), 403, 'Policy'],
  ]) {
    expect(outcomeOf(await request())).toEqual([status, expect.stringContaining(message)]);
  }
  expect(await state()).toEqual(before);
});

test('a server goes to its zone, after a restart too, and keeps its host there', async () => {
  const id = await makeAggregate('a', 'az1', 'h3');
  await cloud.restart();
  const server = await admin.boot({ availability_zone: 'az1' });
  expect([hostOf(server), zoneOf(server)]).toEqual(['h3', 'az1']);
  expect(await admin.ports()).toMatchObject([{ device_owner: 'compute:az1' }]);

  expect(outcomeOf(await removeHost(id, 'h3'))).toEqual([
    409,
    expect.stringContaining("from 'az1' to 'nova'"),
  ]);
  expect(outcomeOf(await update(id, { availability_zone: 'az2' }))).toEqual([
    400,
    expect.stringContaining('contain instances'),
  ]);
  await admin.boot({ availability_zone: 'nova', host: 'h1' });
  expect((await addHost(id, 'h1')).status).toBe(409);

  const unpinned = await admin.boot({ host: 'h2' });
  expect((await addHost(id, 'h2')).status).toBe(200);
  expect(zoneOf(await admin.show(unpinned.id))).toBe('az1');
  const { id: later } = await admin.boot({ host: 'h2' });
  expect(await admin.ports(`?device_id=${later}`)).toMatchObject([{ device_owner: 'compute:az1' }]);
});

test('a forced host outside the zone gives the server its real zone, and a requested one gives no server', async () => {
  await makeAggregate('a', 'az1', 'h1', 'h2');
  await makeAggregate('b', 'az2', 'h3');
  const forced = await admin.boot({ availability_zone: 'az2:h1' });
  expect([forced.status, hostOf(forced), zoneOf(forced)]).toEqual(['ACTIVE', 'h1', 'az1']);

  const requested = await admin.boot({ availability_zone: 'az2', host: 'h1' });
  expect(requested.fault.message).toBe('No valid host was found. 1 host: 1 is outside zone az2.');
  expect(await admin.usage()).toEqual({ h1: 1, h2: 0, h3: 0, h4: 0 });

  await liveMigrate(admin, forced.id, 'h2');
  const moved = await admin.settled(forced.id);
  expect([moved.status, hostOf(moved), zoneOf(moved)]).toEqual(['ACTIVE', 'h2', 'az1']);
  await liveMigrate(admin, forced.id, 'h3');
  expect(hostOf(await admin.settled(forced.id))).toBe('h2');
});

test('metadata keeps hosts for some projects, and for flavors that ask for it', async () => {
  const id = await makeAggregate('a', null, 'h2');
  await setMetadata(id, { disk: 'ssd, nvme', filter_tenant_id: member.projectId });
  const flavorRef = await flavorWith(admin, { 'aggregate_instance_extra_specs:disk': '<or> nvme <or> tape' });

  expect(hostOf(await admin.settled(await member.create({ flavorRef })))).toBe('h2');
  expect((await admin.boot({ flavorRef })).fault.message).toBe(
    'No valid host was found. 4 hosts: 3 are in no aggregate with disk=nvme or tape, 1 is kept for other projects.',
  );
});

test('a deleted host leaves its aggregates, and its zone goes with it', async () => {
  const id = await makeAggregate('a', 'az1', 'h4');
  await admin.compute.ok('DELETE', `/os-services/${(await admin.serviceOf('h4')).id}`);
  expect((await show(id)).hosts).toEqual([]);
  expect((await admin.request({ availability_zone: 'az1' })).status).toBe(400);
});
