import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { A, B, cleanable, DeviceLab, oneTime } from '../compute/devices/support.js';
import { instances, iso, named, Site, where } from '../reservation/support.js';
import { eventually, openCloud } from '../support/cloud.js';

const LIVE = { 'os-migrateLive': { host: 'h2', block_migration: 'auto' } };

async function addServersAtRest({ admin }) {
  const bootOn = async (host, fields) => (await admin.boot({ host, ...fields })).id;
  const after = async (host, action) => (await admin.perform(await bootOn(host), action)).id;
  const large = await admin.makeFlavor({ vcpus: 2, ram: 1024 });
  const ids = {
    active: await bootOn('h1'),
    diskless: await bootOn('h1', { flavorRef: await admin.makeFlavor({ disk: 0, swap: 512 }) }),
    stopped: await after('h1', { 'os-stop': null }),
    paused: await after('h1', { pause: null }),
    shelved: await after('h1', { shelve: null }),
    migrated: await after('h1', { migrate: { host: 'h2' } }),
    resized: await after('h1', { resize: { flavorRef: large } }),
    reset: await after('h1', { 'os-stop': null }),
    failed: (await admin.boot({ flavorRef: await admin.makeFlavor({ vcpus: 65 }) })).id,
    tornDown: await bootOn('h3'),
  };
  await admin.perform(ids.reset, { 'os-resetState': { state: 'active' } });
  await admin.stage('h3', { online: false });
  await admin.setService('h3', { forced_down: true });
  await admin.destroy(ids.tornDown);
  return ids;
}

async function addRouting({ admin }, serverId) {
  const post = (path, body) => admin.network.ok('POST', path, body);
  const external = await admin.makeNetwork({ name: 'outside', 'router:external': true }, '203.0.113.0/24');
  const { router } = await post('/routers', { router: { external_gateway_info: { network_id: external } } });
  const [port] = await admin.ports(`?device_id=${serverId}`);
  const subnetId = port.fixed_ips[0].subnet_id;
  await admin.network.ok('PUT', `/routers/${router.id}/add_router_interface`, { subnet_id: subnetId });
  const { floatingip } = await post('/floatingips', {
    floatingip: { floating_network_id: external, port_id: port.id },
  });
  return { port: port.id, subnet: subnetId, router: router.id, floatingIp: floatingip.id };
}

async function changeStock({ placement }, providerId, classes, change) {
  const path = `/resource_providers/${providerId}/inventories`;
  const body = await placement.ok('GET', path);
  for (const name of classes) body.inventories[name] = { ...body.inventories[name], ...change };
  await placement.ok('PUT', path, body);
}

/** A client claims 6 of 8, the operator leaves 2, and the client gives one back. One class is then restored, one renamed. */
async function addOverdraft(lab) {
  const classes = ['VCPU', 'DISK_GB', 'CUSTOM_OLD'];
  const { uuid } = await lab.placement.ok('POST', '/resource_providers', { name: 'outside' });
  const consumer = randomUUID();
  const owner = { project_id: 'someone', user_id: 'someone', consumer_type: 'INSTANCE' };
  const claim = (amount, generation) => {
    const resources = Object.fromEntries(classes.map((name) => [name, amount]));
    const body = { ...owner, allocations: { [uuid]: { resources } }, consumer_generation: generation };
    return lab.placement.ok('PUT', `/allocations/${consumer}`, body);
  };
  await lab.placement.ok('POST', '/resource_classes', { name: 'CUSTOM_OLD' });
  await changeStock(lab, uuid, classes, { total: 8 });
  await claim(6, null);
  await changeStock(lab, uuid, classes, { total: 2 });
  await claim(5, 1);
  await changeStock(lab, uuid, ['DISK_GB'], { total: 8 });
  const renaming = { 'openstack-api-version': 'placement 1.6' };
  await lab.placement.ok('PUT', '/resource_classes/CUSTOM_OLD', { name: 'CUSTOM_NEW' }, renaming);
  return { overdrawn: uuid, outsider: consumer };
}

async function addLeases(site, lab) {
  const { admin } = site;
  for (const name of ['h4', 'h5']) await site.enrol(name);
  const onH5 = { resource_properties: where('hypervisor_hostname', 'h5') };
  const whole = await admin.start(2, named('h4'));
  const shared = await admin.start(2, instances(2, onH5));
  const later = await admin.book(3, 4, named('h4'));
  await admin.book(1, 3, instances(2, onH5));
  const times = { start: iso(site.at(5)), end: iso(site.at(6)) };
  const window = await admin.berth.ok('POST', '/maintenance-windows', {
    maintenance_window: { machines: ['h4'], ...times },
  });
  const ids = {
    wholeLease: whole.id,
    laterLease: later.id,
    whole: whole.reservations[0].id,
    shared: shared.reservations[0].id,
    later: later.reservations[0].id,
    window: window.maintenance_window.id,
    onWhole: (await admin.bootOn(whole)).id,
    onShared: (await admin.bootOn(shared)).id,
    preemptible: (await admin.boot({ preemptible: true })).id,
  };
  // All 64 are booked.
  const [h5] = (await lab.placement.ok('GET', '/resource_providers?name=h5')).resource_providers;
  await changeStock(lab, h5.uuid, ['VCPU'], { reserved: 8 });
  return ids;
}

async function addNodes({ admin: { rack, tenant } }) {
  const forGuests = tenant.usual;
  await rack.prepareBoots();
  const metal = await tenant.boot();
  tenant.usual = forGuests;
  const { uuid: allocation } = await rack.api.ok('POST', '/allocations', { resource_class: 'baremetal' });
  await eventually(async () => (await rack.api.ok('GET', `/allocations/${allocation}`)).state).toBe('active');

  const free = (await rack.list()).filter((node) => node.instance_uuid === null).map(({ uuid }) => uuid);
  const [deploying, switching, managed] = free;
  await rack.stage(deploying, { stalling: ['write'] });
  await rack.edit(deploying, { instance_info: { image_source: forGuests.imageRef } });
  await rack.askProvision(deploying, 'active');
  await rack.stage(switching, { ignoring: ['on'] });
  await rack.askPower(switching, 'power on');
  await rack.provision(managed, 'manage');
  await rack.untilStalled(deploying, 'write');
  return {
    metal: metal.id,
    metalNode: metal['OS-EXT-SRV-ATTR:host'],
    allocation,
    deploying,
    switching,
    managed,
  };
}

/** A provider for one-time use that an operator made. The claim on it leaves it no capacity. */
async function addDrive(lab) {
  const { placement } = lab;
  const [host] = (await placement.ok('GET', '/resource_providers?name=h1')).resource_providers;
  const { uuid } = await placement.ok('POST', '/resource_providers', {
    name: 'drive',
    parent_provider_uuid: host.uuid,
  });
  const traits = { traits: ['HW_PCI_ONE_TIME_USE'], resource_provider_generation: 0 };
  await placement.ok('PUT', `/resource_providers/${uuid}/traits`, traits);
  await placement.ok('PUT', '/resource_classes/CUSTOM_DRIVE');
  await changeStock(lab, uuid, ['CUSTOM_DRIVE'], { total: 1 });
  const server = await lab.admin.boot({ flavorRef: await lab.flavorWith({ 'resources:CUSTOM_DRIVE': '1' }) });
  expect(server.status).toBe('ACTIVE');
}

async function addDevices(lab) {
  await addDrive(lab);
  await lab.fit('h2', cleanable(A));
  const { id } = await lab.boot();
  await lab.admin.stage('h2', { stalling: ['clean'] });
  await lab.admin.destroy(id);
  await lab.fit('h1', oneTime(B));
  await lab.boot();
  const idOf = async (...place) => (await lab.device(...place)).resource_provider_uuid;
  return { dirtyDevice: await idOf('h2', A), heldDevice: await idOf('h1', B) };
}

async function addWorkInProgress({ admin }) {
  const [moving, captured] = [(await admin.boot({ host: 'h1' })).id, (await admin.boot({ host: 'h1' })).id];
  await admin.stage('h1', { stalling: ['create', 'send', 'snapshot'] });
  const building = await admin.create({ host: 'h1' });
  expect((await admin.act(moving, LIVE)).status).toBe(202);
  const { image_id: snapshot } = (await admin.act(captured, { createImage: { name: 'half' } })).body;
  for (const action of ['create', 'send', 'snapshot']) await admin.untilStalled('h1', action);
  const moveOf = async (id) => (await admin.migrations(id))[0].uuid;
  return { building, moving, captured, snapshot, move: await moveOf(moving) };
}

/** A healthy cloud with something in each state that the audit could mistake for a breach. `ids` names its parts. */
export async function openBusyCloud(storage) {
  const { dataDir, database } = storage;
  const cloud = await openCloud({ dataDir, database, simulate: { hosts: 5, nodes: 5, delayMs: 0 } });
  const { admin } = cloud;
  const [site, lab] = [new Site(cloud), new DeviceLab().use(cloud)];
  const unlimited = { quota_set: { instances: -1, cores: -1, ram: -1 } };
  await admin.compute.ok('PUT', `/os-quota-sets/${admin.projectId}`, unlimited);

  const ids = { project: admin.projectId, image: admin.usual.imageRef, ...(await addLeases(site, lab)) };
  Object.assign(ids, await addDevices(lab), await addServersAtRest(cloud), await addOverdraft(lab));
  Object.assign(
    ids,
    await addRouting(cloud, ids.active),
    await addNodes(site),
    await addWorkInProgress(cloud),
  );
  for (const { name, uuid } of (await lab.placement.ok('GET', '/resource_providers')).resource_providers) {
    if (/^h\d$/.test(name)) ids[name] = uuid;
  }
  return { ...cloud, ids };
}
