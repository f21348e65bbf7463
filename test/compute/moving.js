import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { eventually, openCloud } from '../support/cloud.js';

export const HOST = 'OS-EXT-SRV-ATTR:host';
export const HOSTS = ['h1', 'h2'];

const placementOf = (admin) => admin.placement.with({ 'openstack-api-version': 'placement 1.39' });

/** Two hosts for the length of a file. Each test leaves them healthy, and is checked to leave nothing on them. */
export function twoHosts() {
  const lab = {};
  beforeAll(async () => {
    lab.cloud = await openCloud({ hosts: HOSTS.length });
    lab.admin = lab.cloud.admin;
    lab.large = await lab.admin.makeFlavor({ vcpus: 4, ram: 2048, disk: 2 });
  });
  afterEach(async () => {
    const { admin, cloud } = lab;
    await heal(admin);
    for (const { id } of (await admin.compute.ok('GET', '/servers?all_tenants=1')).servers)
      await admin.destroy(id);
    await untilTornDown(cloud);
    await admin.expectNothingLeft();
    const { absolute } = (await admin.compute.ok('GET', '/limits')).limits;
    expect([absolute.totalCoresUsed, absolute.totalRAMUsed]).toEqual([0, 0]);
  });
  afterAll(() => lab.cloud.stop());
  return lab;
}

export async function heal(admin) {
  for (const host of HOSTS) {
    await admin.stage(host, { failing: [], stalling: [], online: true });
    await admin.setService(host, { forced_down: false, status: 'enabled' });
  }
}

/** A teardown that has failed waits before it tries again. */
export function untilTornDown({ admin, clock }) {
  return eventually(async () => {
    const waiting = (await consumers(admin)).filter(({ type }) => type === 'TEARDOWN');
    if (waiting.length > 0) clock.advance(1000);
    return waiting;
  }).toEqual([]);
}

async function providerOf(admin, host) {
  return (await admin.placement.ok('GET', `/resource_providers?name=${host}`)).resource_providers[0].uuid;
}

/** Who holds how many VCPUs where. */
export async function consumers(admin) {
  const placement = placementOf(admin);
  const found = [];
  for (const host of HOSTS) {
    const { allocations } = await placement.ok(
      'GET',
      `/resource_providers/${await providerOf(admin, host)}/allocations`,
    );
    for (const [id, { resources }] of Object.entries(allocations)) {
      const { consumer_type: type } = await placement.ok('GET', `/allocations/${id}`);
      found.push({ host, id, type, vcpus: resources.VCPU });
    }
  }
  return found;
}

/** Changes the host's inventory of VCPU, and gives a function that puts it back. */
export async function editVcpus(admin, host, change) {
  const path = `/resource_providers/${await providerOf(admin, host)}/inventories/VCPU`;
  const write = async (fields) => {
    const { resource_provider_generation: generation } = await admin.placement.ok('GET', path);
    await placementOf(admin).ok('PUT', path, { ...fields, resource_provider_generation: generation });
  };
  const before = await admin.placement.ok('GET', path);
  await write({ ...before, ...change });
  return () => write(before);
}

export async function bindings(admin, id) {
  const [port] = await admin.ports(`?device_id=${id}`);
  const all = (await admin.network.ok('GET', `/ports/${port.id}/bindings`)).bindings;
  return all.map(({ host, status }) => `${host} ${status}`).sort();
}

export async function copies(admin, id) {
  const found = [];
  for (const host of HOSTS) {
    const guest = (await admin.guestsOn(host)).find((each) => each.id === id);
    if (guest) found.push(`${host} ${guest.state}`);
  }
  return found;
}

/** The server is on the host and nowhere else: its guest, its claim, its binding and its charge against the quota. */
export async function expectWholeOn(admin, id, host, { vcpus = 1, state = 'running' } = {}) {
  const server = await admin.show(id);
  expect([server[HOST], server.flavor.vcpus]).toEqual([host, vcpus]);
  expect(await copies(admin, id)).toEqual([`${host} ${state}`]);
  expect(await consumers(admin)).toEqual([{ host, id, type: 'INSTANCE', vcpus }]);
  expect(await bindings(admin, id)).toEqual([`${host} ACTIVE`]);
  expect((await admin.compute.ok('GET', '/limits')).limits.absolute.totalCoresUsed).toBe(vcpus);
  const status = state === 'running' || state === 'paused' ? 'ACTIVE' : 'DOWN';
  await eventually(async () => (await admin.ports(`?device_id=${id}`))[0].status).toBe(status);
}

export const LIVE = { 'os-migrateLive': { host: null, block_migration: 'auto' } };
export const CONFIRM = { confirmResize: null };
export const REVERT = { revertResize: null };

/** Each way to take a server off h1. Each resolves once its request is accepted. */
export const MOVES = {
  resize: ({ admin, large }, id) =>
    admin.berth.ok('POST', `/servers/${id}/resize`, { resize: { flavorRef: large, host: 'h2' } }),
  'cold migration': ({ admin }, id) => admin.compute.ok('POST', `/servers/${id}/action`, { migrate: null }),
  'live migration': ({ admin }, id) => admin.compute.ok('POST', `/servers/${id}/action`, LIVE),
  async evacuation({ admin }, id) {
    await lose(admin, 'h1');
    await admin.compute.ok('POST', `/servers/${id}/action`, { evacuate: {} });
  },
};

export function resizeInPlace({ admin, large }, id) {
  return admin.compute.ok('POST', `/servers/${id}/action`, { resize: { flavorRef: large } });
}

/** The host falls silent, and an admin vouches that it is dead. */
export async function lose(admin, host) {
  await admin.stage(host, { online: false });
  await admin.setService(host, { forced_down: true });
}
