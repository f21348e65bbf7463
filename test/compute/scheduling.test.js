import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { eventually, openCloud, startCloud } from '../support/cloud.js';
import {
  bodyOf,
  bootAll,
  destroyAll,
  flavorWith,
  hostOf,
  liftQuotas,
  liveMigrate,
  makeGroup,
  outcomeOf,
  providerOf,
} from '../support/scheduling.js';

const NOWHERE = '11111111-1111-4111-8111-111111111111';
const NO_HOST = 'No valid host was found. 3 hosts:';
const GIB = 1024;

let cloud;
let admin;
let member;
beforeAll(async () => {
  cloud = await openCloud({ hosts: 3 });
  admin = cloud.admin;
  member = await admin.addTenant('lab');
  await liftQuotas(admin);
  await liftQuotas(admin, member);
});
afterEach(() => destroyAll(admin));
afterAll(() => cloud.stop());

const dryRun = (tenant, fields, hints) =>
  tenant.berth.ok('POST', '/servers/dry-run', bodyOf(tenant, fields, hints));

/** The fault of a real boot, which a dry run must have foretold. */
async function refusal(fields, hints, tenant = admin) {
  const foretold = await dryRun(tenant, fields, hints);
  const [{ fault }] = await bootAll(tenant, fields, hints);
  expect(foretold).toMatchObject({ fits: false, message: fault.message, count: 0 });
  expect(foretold.details).toBe(fault.details);
  return fault;
}

async function changeInventory(host, resourceClass, change) {
  const { placement, path, put } = await providerOf(admin, host);
  const before = await placement.ok('GET', `${path}/inventories/${resourceClass}`);
  await put(`inventories/${resourceClass}`, { ...before, ...change });
  onTestFinished(() => put(`inventories/${resourceClass}`, before));
}

async function changeService(host, change, undo) {
  const path = `/os-services/${(await admin.serviceOf(host)).id}`;
  await admin.compute.ok('PUT', path, change);
  onTestFinished(() => admin.compute.ok('PUT', path, undo));
}

describe('a refusal', () => {
  test('counts each host once, and names hosts only to an admin', async () => {
    await changeInventory('h1', 'MEMORY_MB', { reserved: 244 * GIB });
    await changeInventory('h2', 'MEMORY_MB', { reserved: 256 * GIB - 100 });
    await changeService('h3', { status: 'disabled' }, { status: 'enabled' });
    const fields = { flavorRef: await admin.makeFlavor({ ram: 16 * GIB }) };
    const message = `${NO_HOST} 2 lack 16 GiB of memory (most free: 12 GiB), 1 is disabled.`;

    expect(await refusal(fields)).toMatchObject({
      message,
      details: 'h1 (12 GiB free), h2 (100 MiB free) lack 16 GiB of memory\nh3 is disabled',
    });
    const fault = await refusal(fields, {}, member);
    expect([fault.message, fault.details]).toEqual([message, undefined]);
    expect(await dryRun(member, fields)).toEqual({ fits: false, message, count: 0 });
  });

  test('tells unit limits and dead hosts from a lack of room', async () => {
    await changeInventory('h1', 'VCPU', { max_unit: 2 });
    await changeInventory('h2', 'VCPU', { reserved: 62 });
    await changeService('h3', { forced_down: true }, { forced_down: false });
    expect((await refusal({ flavorRef: await admin.makeFlavor({ vcpus: 3 }) })).message).toBe(
      `${NO_HOST} 1 cannot give one server 3 vCPUs (at most 2), 1 lacks 3 vCPUs (most free: 2), 1 is down.`,
    );
  });
});

describe('extra specs', () => {
  let cards;
  beforeAll(async () => {
    const h2 = await providerOf(admin, 'h2');
    await h2.placement.ok('PUT', '/resource_classes/CUSTOM_CARD');
    await h2.put('traits', { traits: ['HW_CPU_X86_AVX2'] });
    cards = [];
    for (const name of ['card-1', 'card-2']) {
      await h2.placement.ok('POST', '/resource_providers', { name, parent_provider_uuid: h2.uuid });
      const card = await providerOf(admin, name);
      await card.put('inventories', { inventories: { CUSTOM_CARD: { total: 2 } } });
      cards.push(card);
    }
    await cards[1].put('traits', { traits: ['HW_NIC_SRIOV'] });
  });
  afterAll(async () => {
    for (const { placement, path } of cards) await placement.ok('DELETE', path);
  });

  const boot = async (specs, fields) => admin.boot({ flavorRef: await flavorWith(admin, specs), ...fields });
  const claimOf = async ({ id }) => (await admin.placement.ok('GET', `/allocations/${id}`)).allocations;
  const cardsOf = async (server) => {
    const claim = await claimOf(server);
    return cards.map(({ uuid }) => claim[uuid]?.resources.CUSTOM_CARD ?? 0);
  };

  test('traits of the flavor and of the image choose the host', async () => {
    expect(hostOf(await boot({ 'trait:HW_CPU_X86_AVX2': 'required' }))).toBe('h2');
    const imageRef = await admin.makeImage({ 'trait:HW_CPU_X86_AVX2': 'required' });
    expect(hostOf(await admin.boot({ imageRef }))).toBe('h2');

    const flavorRef = await flavorWith(admin, { 'trait:HW_CPU_X86_AVX2': 'forbidden' });
    expect((await refusal({ flavorRef, host: 'h2' })).message).toContain(
      '1 host: 1 has the forbidden trait HW_CPU_X86_AVX2.',
    );
    expect(outcomeOf(await admin.request({ flavorRef, imageRef }))).toEqual([
      400,
      'The image requires the trait HW_CPU_X86_AVX2, which the flavor forbids.',
    ]);
    const unknown = await flavorWith(admin, { 'trait:CUSTOM_NONE': 'required' });
    expect((await refusal({ flavorRef: unknown })).message).toBe(`${NO_HOST} 3 lack the trait CUSTOM_NONE.`);
  });

  test('numbered and named groups share a provider unless they are isolated', async () => {
    const two = { 'resources1:CUSTOM_CARD': '1', 'resources_B:CUSTOM_CARD': '1' };
    const shared = await boot({
      ...two,
      'trait1:HW_NIC_SRIOV': 'required',
      'trait_B:HW_NIC_SRIOV': 'required',
    });
    expect(await cardsOf(shared)).toEqual([0, 2]);

    const flavorRef = await flavorWith(admin, { ...two, group_policy: 'isolate' });
    expect((await refusal({ flavorRef })).message).toBe(
      `${NO_HOST} 2 lack 2 CUSTOM_CARD (most free: 0), 1 cannot meet all of the flavor's request groups at once.`,
    );
    await admin.destroy(shared.id);
    expect(await cardsOf(await admin.boot({ flavorRef }))).toEqual([1, 1]);
  });

  test('may claim more than the guest gets', async () => {
    const [{ resources }] = Object.values(await claimOf(await boot({ 'resources:VCPU': '4' })));
    expect(resources).toEqual({ VCPU: 4, MEMORY_MB: 512, DISK_GB: 1 });
  });

  test.each([
    [{ 'resources:VCPU': '0' }, 'claim 0 VCPU, but its guest would use 1'],
    [{ 'resources1:MEMORY_MB': '256' }, 'claim 256 MEMORY_MB, but its guest would use 512'],
    [{ 'resources:CUSTOM_CARD': 'many' }, 'whole number'],
    [{ 'resources:PCPU': '1' }, 'does not support'],
    [{ 'trait:HW_NIC_SRIOV': 'preferred' }, 'either required or forbidden'],
    [{ 'aggregate_instance_extra_specs:ssd': '>= 2' }, 'does not support'],
  ])('%j is refused at once', async (specs, message) => {
    const reply = await admin.request({ flavorRef: await flavorWith(admin, specs) });
    expect(outcomeOf(reply)).toEqual([400, expect.stringContaining(message)]);
  });
});

describe('several servers in one request', () => {
  const statusesOf = (servers) => servers.map((server) => server.status);
  let flavorRef;
  beforeAll(async () => {
    flavorRef = await admin.makeFlavor({ vcpus: 40 });
  });

  test('get nothing at all if fewer than min_count fit', async () => {
    const { message } = await refusal({ flavorRef, min_count: 4 });
    expect(message).toBe(
      `${NO_HOST} 3 lack 40 vCPUs (most free: 24). Only 3 of the 4 servers that min_count asks for fit.`,
    );
    const { servers } = await admin.compute.ok('GET', '/servers/detail');
    expect(servers.map((server) => [server.status, hostOf(server), server.fault.message])).toEqual(
      Array(4).fill(['ERROR', null, message]),
    );
    expect(await admin.ports()).toEqual([]);
    expect(await admin.usage()).toEqual({ h1: 0, h2: 0, h3: 0 });
  });

  test('are placed beyond min_count as far as they fit', async () => {
    const fields = { flavorRef, min_count: 2, max_count: 4 };
    expect(await dryRun(admin, fields)).toMatchObject({ fits: false, count: 3 });
    expect(statusesOf(await bootAll(admin, fields))).toEqual(['ACTIVE', 'ACTIVE', 'ACTIVE', 'ERROR']);
    expect((await admin.ports()).map((port) => port['binding:host_id']).sort()).toEqual(['h1', 'h2', 'h3']);
  });
});

describe('a dry run', () => {
  test('says that servers fit, and leaves nothing', async () => {
    const fields = { flavorRef: await admin.makeFlavor({ vcpus: 64 }), min_count: 3 };
    const providers = () => admin.placement.ok('GET', '/resource_providers');
    const before = await providers();
    expect(await dryRun(member, fields)).toEqual({ fits: true, message: 'fits', count: 3 });
    expect((await dryRun(admin, fields)).hosts.sort()).toEqual(['h1', 'h2', 'h3']);

    expect(await providers()).toEqual(before);
    await admin.expectNothingLeft();
    expect((await bootAll(admin, fields)).map(hostOf).sort()).toEqual(['h1', 'h2', 'h3']);
  });

  test.each([
    [{ flavorRef: 'missing' }, 400],
    [{ networks: [{ uuid: NOWHERE }] }, 400],
    [{ colour: 'red' }, 400],
    [{ host: 'h1' }, 403],
  ])('refuses %j as a create does', async (fields, status) => {
    const real = outcomeOf(await member.request(fields));
    expect(real[0]).toBe(status);
    expect(outcomeOf(await member.berth.post('/servers/dry-run', bodyOf(member, fields)))).toEqual(real);
  });

  test("follows Nova's microversion header, if there is one", async () => {
    const at = (version) => member.berth.with({ 'openstack-api-version': `compute ${version}` });
    const body = bodyOf(member, { hostname: 'web' });
    expect((await at('2.89').post('/servers/dry-run', body)).status).toBe(400);
    expect((await at('2.90').post('/servers/dry-run', body)).status).toBe(200);
    expect(await dryRun(member, { hostname: 'web', networks: undefined })).toMatchObject({ fits: true });
  });
});

describe('hints', () => {
  test('put a server beside others, or apart from them', async () => {
    const [a, b, c] = await Promise.all(['h1', 'h2', 'h3'].map((host) => admin.boot({ host })));
    expect((await bootAll(admin, { min_count: 2 }, { same_host: b.id })).map(hostOf)).toEqual(['h2', 'h2']);
    expect((await bootAll(admin, {}, { different_host: [a.id, c.id] })).map(hostOf)).toEqual(['h2']);
    expect((await refusal({}, { same_host: [a.id], different_host: a.id })).message).toBe(
      `${NO_HOST} 2 have no server that the same_host hint names, 1 has a server that the different_host hint names.`,
    );
    // Another project's server is nowhere.
    expect((await refusal({}, { same_host: a.id }, member)).message).toContain('3 have no server');
  });

  test('different_host also holds for a move, and same_host does not', async () => {
    const [a, b] = await Promise.all(['h1', 'h2'].map((host) => admin.boot({ host })));
    const [{ id }] = await bootAll(admin, {}, { same_host: a.id, different_host: b.id });
    await liveMigrate(admin, id, 'h2');
    expect(hostOf(await admin.settled(id))).toBe('h1');
    await liveMigrate(admin, id);
    expect(hostOf(await admin.settled(id))).toBe('h3');
  });

  test.each([
    [{ build_near_host_ip: '192.0.2.1' }, 'does not support the scheduler hint build_near_host_ip'],
    [{ same_host: 'web' }, 'same_host'],
    [{ group: NOWHERE }, `Instance group ${NOWHERE} could not be found.`],
  ])('%j is refused', async (hints, message) => {
    const reply = await admin.compute.post('/servers', bodyOf(admin, {}, hints));
    expect(outcomeOf(reply)).toEqual([400, expect.stringContaining(message)]);
  });
});

describe('a server group', () => {
  const hostsIn = async (group, count) => (await bootAll(admin, { min_count: count }, { group })).map(hostOf);

  test('is shown by microversion, and only to its project', async () => {
    const id = await makeGroup(member, 'anti-affinity', { max_server_per_host: '2' });
    const [server] = await bootAll(member, {}, { group: id });
    const path = `/os-server-groups/${id}`;
    const common = { id, name: 'anti-affinity', members: [server.id] };
    expect((await member.computeAt('2.1').ok('GET', path)).server_group).toEqual({
      ...common,
      policies: ['anti-affinity'],
      metadata: {},
    });
    const owner = { project_id: member.projectId, user_id: member.userId };
    expect((await admin.compute.ok('GET', '/os-server-groups?all_projects=1')).server_groups).toEqual([
      { ...common, ...owner, policy: 'anti-affinity', rules: { max_server_per_host: 2 } },
    ]);
    expect(server.server_groups).toEqual([id]);

    const foreign = await makeGroup(admin, 'affinity');
    expect((await member.compute.ok('GET', '/os-server-groups?all_projects=1')).server_groups).toHaveLength(
      1,
    );
    expect((await member.compute.delete(`/os-server-groups/${foreign}`)).status).toBe(404);
    expect((await member.compute.post('/servers', bodyOf(member, {}, { group: foreign }))).status).toBe(400);

    await member.compute.ok('DELETE', path);
    expect((await member.show(server.id)).server_groups).toEqual([]);
  });

  test.each([
    ['2.14', { policies: ['soft-affinity'] }],
    ['2.63', { policies: ['affinity', 'anti-affinity'] }],
    ['2.64', { policies: ['affinity'] }],
    ['2.64', { policy: 'affinity', rules: { max_server_per_host: 2 } }],
  ])('at %s cannot be %j', async (version, fields) => {
    const body = { server_group: { name: 'bad', ...fields } };
    expect((await member.computeAt(version).post('/os-server-groups', body)).status).toBe(400);
  });

  test('with affinity stays on one host, even when that is full', async () => {
    const group = await makeGroup(admin, 'affinity');
    const hosts = [...(await hostsIn(group, 2)), ...(await hostsIn(group, 1))];
    expect(new Set(hosts).size).toBe(1);
    expect((await refusal({ flavorRef: await admin.makeFlavor({ vcpus: 62 }) }, { group })).message).toBe(
      `${NO_HOST} 2 lack the other members of the affinity group, 1 lacks 62 vCPUs (most free: 61).`,
    );
  });

  test('with anti-affinity has no more on a host than its rule allows, unless the host is forced', async () => {
    const group = await makeGroup(admin, 'anti-affinity', { max_server_per_host: 2 });
    expect((await hostsIn(group, 6)).sort()).toEqual(['h1', 'h1', 'h2', 'h2', 'h3', 'h3']);
    expect((await refusal({}, { group })).message).toBe(
      `${NO_HOST} 3 have 2 members of the anti-affinity group already.`,
    );
    expect((await bootAll(admin, { availability_zone: 'nova:h1' }, { group })).map(hostOf)).toEqual(['h1']);
  });

  test('counts a member on both hosts until its move is confirmed', async () => {
    const group = await makeGroup(admin, 'anti-affinity');
    const [{ id }] = await bootAll(admin, { min_count: 2 }, { group });
    await admin.act(id, { migrate: null });
    expect((await admin.settled(id)).status).toBe('VERIFY_RESIZE');
    expect((await dryRun(admin, {}, { group })).message).toContain('3 have a member');
    await admin.act(id, { confirmResize: null });
    await eventually(async () => (await dryRun(admin, {}, { group })).fits).toBe(true);
  });

  test('with a soft policy outweighs free memory, and gives way to a full host', async () => {
    await admin.boot({ host: 'h1', flavorRef: await admin.makeFlavor({ ram: 100 * GIB }) });
    const apart = await hostsIn(await makeGroup(admin, 'soft-anti-affinity'), 4);
    expect([apart.slice(0, 3).sort(), apart.length]).toEqual([['h1', 'h2', 'h3'], 4]);

    const group = await makeGroup(admin, 'soft-affinity');
    const flavorRef = await admin.makeFlavor({ vcpus: 30 });
    const [first, second, third] = await bootAll(admin, { flavorRef, min_count: 3 }, { group });
    expect(hostOf(second)).toBe(hostOf(first));
    expect([third.status, hostOf(third) === hostOf(first)]).toEqual(['ACTIVE', false]);
  });

  test('and its members count against quotas', async () => {
    const limits = { server_groups: 1, server_group_members: 2 };
    await admin.compute.ok('PUT', `/os-quota-sets/${member.projectId}`, { quota_set: limits });
    onTestFinished(() => liftQuotas(admin, member));
    const group = await makeGroup(member, 'affinity');
    const another = { server_group: { name: 'second', policy: 'affinity' } };
    expect((await member.compute.post('/os-server-groups', another)).status).toBe(403);

    expect(await bootAll(member, { max_count: 5 }, { group })).toHaveLength(2);
    expect(outcomeOf(await member.compute.post('/servers', bodyOf(member, {}, { group })))).toEqual([
      403,
      'Quota exceeded, too many servers in group',
    ]);
  });
});

test('a server keeps its own host name, disk config and access address', async () => {
  const compute = admin.computeAt('2.90');
  const fields = { hostname: 'Web-1', 'OS-DCF:diskConfig': 'AUTO', accessIPv6: '2001:0DB8:0:0:0:0:0:01' };
  const { server } = await compute.ok('POST', '/servers', bodyOf(admin, fields));
  expect(server['OS-DCF:diskConfig']).toBe('AUTO');
  expect(await admin.show(server.id)).toMatchObject({
    'OS-EXT-SRV-ATTR:hostname': 'Web-1',
    'OS-DCF:diskConfig': 'AUTO',
    accessIPv6: '2001:db8::1',
  });
  expect((await compute.post('/servers', bodyOf(admin, { ...fields, max_count: 2 }))).status).toBe(400);
});

test('packing fills the fullest host that fits, of however many', async () => {
  const { admin: packer } = await startCloud({ hosts: 12, compute: { scheduling: 'pack' } });
  await liftQuotas(packer);
  await packer.boot({ host: 'h11', flavorRef: await packer.makeFlavor({ vcpus: 62, ram: 2 * GIB }) });
  await packer.boot({ host: 'h7' });
  const hosts = [hostOf(await packer.boot()), ...(await bootAll(packer, { min_count: 3 })).map(hostOf)];
  expect(hosts).toEqual(['h11', 'h11', 'h7', 'h7']);
});
