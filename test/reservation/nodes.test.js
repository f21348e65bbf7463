import { expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { HOUR, iso, machines, named, startSite, where } from './support.js';

async function deploy(who, { node_uuid: id }) {
  await who.rack.edit(id, { 'instance_info/image_source': 'http://192.0.2.1/image.raw' });
  return who.rack.provision(id, 'active');
}

test('an allocation on a reservation makes the project the lessee of that node and no other, until the end', async () => {
  const { site, admin, alice } = await startSite({ nodes: 3 });
  const bob = await site.addMember('bob');
  const lease = await alice.book(1, 2, machines(2));
  const extra = { reservation: lease.reservations[0].id };
  const post = (who, body) => who.rack.api.post('/allocations', body);
  expect((await post(alice, { extra })).status).toBe(409);

  await site.travelTo(1);
  await alice.until(lease, 'ACTIVE');
  expect((await post(bob, { extra })).status).toBe(400);
  expect((await post(alice, { extra: { reservation: 7 } })).status).toBe(400);
  const allocation = await alice.allocate(lease, { resource_class: 'baremetal' });
  const id = allocation.node_uuid;
  expect(await alice.rack.list()).toMatchObject([{ uuid: id, lessee: alice.tenant.projectId }]);
  expect([await bob.rack.list(), (await alice.rack.askPower('n3', 'power on')).status]).toEqual([[], 404]);
  expect((await deploy(alice, allocation)).provision_state).toBe('active');
  expect((await alice.rack.power(id, 'rebooting')).power_state).toBe('power on');
  expect((await alice.rack.edit(id, { protected: true })).status).toBe(200);
  expect((await alice.rack.edit(id, { 'extra/secret': 'mine' })).status).toBe(403);
  const undeployed = await alice.allocate(lease);
  expect(await alice.allocate(lease)).toMatchObject({
    state: 'error',
    last_error: expect.stringContaining(extra.reservation),
  });

  await site.travelTo(2);
  await alice.until(lease, 'TERMINATED');
  expect(await alice.rack.list()).toEqual([]);
  for (const { node_uuid: nodeId } of [allocation, undeployed]) {
    const node = await admin.rack.settled(nodeId);
    expect(node).toMatchObject({
      provision_state: 'available',
      lessee: null,
      instance_uuid: null,
      protected: false,
    });
    expect(await admin.rack.machine(node.name)).toMatchObject({ disk: null, power: 'power off' });
    expect(await admin.rack.holders(nodeId)).toEqual([]);
  }
});

test('a reservable node is not to be had in any other way', async () => {
  const { admin, alice } = await startSite({ nodes: 3, onDemand: ['n3'] });
  await admin.rack.edit('n3', { owner: alice.tenant.projectId, maintenance: true });
  expect((await admin.api.post('/os-hosts', { name: 'n3' })).body.error_message).toMatch(/has an owner/);
  expect((await admin.rack.edit('n1', { owner: alice.tenant.projectId })).status).toBe(409);
  await alice.start(1, named('n1'));
  const { uuid } = await admin.rack.api.ok('POST', '/allocations', { resource_class: 'baremetal' });
  await eventually(async () => (await admin.rack.api.ok('GET', `/allocations/${uuid}`)).state).toBe('error');
  expect((await admin.boot({})).fault.message).toMatch(/2 are kept for leases/);
  expect(await admin.rack.candidates()).toEqual([]);
  expect((await admin.rack.edit('n2', { lessee: alice.tenant.projectId })).status).toBe(409);
  await admin.rack.edit('n2', { 'instance_info/image_source': 'http://192.0.2.1/image.raw' });
  const direct = await admin.rack.askProvision('n2', 'active');
  expect([direct.status, direct.body.error_message]).toEqual([409, expect.stringMatching(/is reservable/)]);
  expect((await admin.rack.api.delete('/nodes/n1')).status).toBe(409);
});

test('a node is not handed on before it is clean: the next lease takes a spare', async () => {
  const { site, admin, alice } = await startSite({ nodes: 2, onDemand: ['n2'] });
  const first = await alice.start(1);
  const second = await alice.book(1, 2);
  await deploy(alice, await alice.allocate(first));
  await admin.rack.stage('n1', { stalling: ['erase'] });
  await site.travelTo(1);
  await admin.rack.untilStalled('n1', 'erase');
  expect((await alice.show(second)).status).toBe('STARTING');

  await site.enrol('n2');
  expect((await alice.until(second, 'ACTIVE')).degraded).toBe(false);
  expect(await alice.machinesOf(second)).toEqual(['n2']);
});

test('with no spare a lease waits ten minutes, runs on the rest, and gets the late node when it is clean', async () => {
  const { site, admin, alice } = await startSite({ nodes: 2 });
  await alice.bootOn(await alice.start(1, named('n1')));
  const lease = await alice.book(1, 2, machines(2));
  await admin.rack.stage('n1', { stalling: ['erase'] });
  await site.travelTo(1);
  await admin.rack.untilStalled('n1', 'erase');
  await site.travelTo(1.2);
  expect((await alice.until(lease, 'ACTIVE')).degraded_reasons).toEqual([
    'n1 is still being cleared, and there is no spare.',
  ]);
  expect(await site.placeOf(await alice.bootOn(lease))).toBe('n2');

  await admin.rack.stage('n1', { stalling: [] });
  await eventually(async () => (await alice.show(lease)).degraded).toBe(false);
  expect(await site.placeOf(await alice.bootOn(lease))).toBe('n1');
});

test('a lease that started without its node takes one that comes free by the clock', async () => {
  const { site, admin, alice } = await startSite({ nodes: 2 });
  const window = { machines: ['n2'], start: 'now', end: iso(site.at(2)) };
  await admin.berth.ok('POST', '/maintenance-windows', { maintenance_window: window });
  const lease = await alice.book(1, 5);
  await site.setBroken('n1', true);
  await site.travelTo(1);
  expect((await alice.until(lease, 'ACTIVE')).degraded).toBe(true);
  await site.travelTo(2);
  await eventually(() => alice.detail(lease)).toMatchObject({
    degraded: false,
    machines: [{ name: 'n2', ready: true }],
  });
});

test('a node whose teardown fails takes no lease, and is tried again until its tenant is gone', async () => {
  const { site, admin, alice } = await startSite({ nodes: 1 });
  const lease = await alice.start(1);
  await alice.bootOn(lease);
  await admin.rack.stage('n1', { failing: ['off'] });
  await site.travelTo(1);
  await alice.until(lease, 'TERMINATED');
  await eventually(async () => (await site.hostNamed('n1')).status).toBe('n1 could not be torn down.');
  expect((await alice.ask(2, 3)).status).toBe(409);

  await admin.rack.stage('n1', { failing: [] });
  await site.travelTo(1.1);
  await eventually(() => admin.rack.machine('n1')).toMatchObject({ power: 'power off', disk: null });
  await alice.start(3);
});

test.each(['h', 'n'])(
  'a running lease trades in a dead machine (%s1), which can then be deleted',
  async (prefix) => {
    const { site, admin, alice } = await startSite(prefix === 'h' ? { hosts: 2 } : { nodes: 2 });
    const lease = await alice.start(1);
    const server = await alice.bootOn(lease);
    if (prefix === 'h') await site.setBroken('h1', true);
    else await admin.rack.stage('n1', { failing: ['off'] });
    await alice.tenant.destroy(server.id);

    const others = { hypervisor_properties: where('hypervisor_hostname', `${prefix}1`, '!=') };
    expect((await alice.resize(lease, others)).body.lease).toMatchObject({ degraded: false });
    expect(await site.placeOf(await alice.bootOn(lease))).toBe(`${prefix}2`);
    if (prefix === 'h') {
      await admin.tenant.compute.ok('DELETE', `/os-services/${(await admin.tenant.serviceOf('h1')).id}`);
    } else {
      await admin.rack.settled('n1');
      await site.setBroken('n1', true);
      await admin.rack.api.ok('DELETE', '/nodes/n1');
    }
    expect((await admin.api.ok('GET', '/os-hosts')).hosts).toHaveLength(1);
  },
);

test('cleaning time is held after a lease, and given back as soon as the node is clean', async () => {
  const { admin, alice } = await startSite({ nodes: 1, settings: { cleaningMs: 2 * HOUR } });
  const lease = await alice.start(5);
  await alice.bootOn(lease);
  await admin.rack.stage('n1', { stalling: ['erase'] });
  await alice.api.ok('DELETE', `/leases/${lease.id}`);
  expect((await alice.ask(1, 2)).status).toBe(409);
  await admin.rack.stage('n1', { stalling: [] });
  await eventually(async () => (await alice.ask(1, 2)).status).toBe(201);
});

test('a deployed node in maintenance is not given up by a shrink, but only by a filter that leaves it out', async () => {
  const { site, alice } = await startSite({ nodes: 4 });
  const lease = await alice.start(2, machines(3));
  const allocations = [await alice.allocate(lease), await alice.allocate(lease)];
  await deploy(alice, allocations[0]);
  const { name } = await alice.rack.show(allocations[0].node_uuid);
  await site.setBroken(name, true);

  expect((await alice.resize(lease, { min: 2, max: 2 })).status).toBe(200);
  expect((await alice.resize(lease, { min: 1, max: 1 })).status).toBe(409);
  expect(await alice.rack.show(name)).toMatchObject({ provision_state: 'active' });

  const others = { hypervisor_properties: where('hypervisor_hostname', name, '!=') };
  expect((await alice.resize(lease, others)).body.lease.degraded).toBe(false);
  expect(await alice.machinesOf(lease)).not.toContain(name);
});
