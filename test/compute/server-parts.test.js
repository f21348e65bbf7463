import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { openCloud, Tenant } from '../support/cloud.js';

let cloud;
let admin;
let member;
let api;
let hostless;
beforeAll(async () => {
  cloud = await openCloud();
  admin = cloud.admin;
  member = await admin.addTenant('member');
  api = member.computeAt('2.91');
  await admin.compute.ok('PUT', `/os-quota-sets/${member.projectId}`, {
    quota_set: { instances: -1, cores: -1 },
  });
  hostless = await member.boot({ flavorRef: await admin.makeFlavor({ vcpus: 65 }) });
});
afterAll(() => cloud.stop());

const bootPath = async (fields) => `/servers/${(await member.boot(fields)).id}`;
const statusesOf = async (requests) => (await Promise.all(requests)).map(({ status }) => status);

describe('an update', () => {
  test('changes only what it names, and answers in full from 2.75', async () => {
    const path = await bootPath({ description: 'old', accessIPv6: '2001:db8::1' });
    const change = { name: 'new', accessIPv4: '192.0.2.9', 'OS-DCF:diskConfig': 'AUTO' };
    const { server: short } = await member.computeAt('2.74').ok('PUT', path, { server: change });
    expect(short).toMatchObject({
      ...change,
      description: 'old',
      accessIPv6: '2001:db8::1',
      server_groups: [],
    });
    expect(short.addresses).toEqual({ lab: [{ version: 4, addr: expect.any(String) }] });
    expect(Object.keys(short).filter((key) => /^(OS-EXT|key_name|security)/.test(key))).toEqual([]);

    const full = await api.ok('PUT', path, { server: { description: null, hostname: 'db-1' } });
    expect(full.server).toMatchObject({ ...change, description: null, 'OS-EXT-SRV-ATTR:hostname': 'db-1' });
    expect(full).toEqual(await api.ok('GET', path));
    expect(
      (await member.computeAt('2.89').ok('GET', path)).server['OS-EXT-SRV-ATTR:hostname'],
    ).toBeUndefined();
  });

  test.each([
    ['2.91', { name: '' }],
    ['2.91', { accessIPv4: '2001:db8::1' }],
    ['2.91', { accessIPv6: '' }],
    ['2.91', { hostname: 'a.b' }],
    ['2.91', { hostname: 'web-' }],
    ['2.91', { host_id: 'h1' }],
    ['2.89', { hostname: 'web' }],
    ['2.18', { description: 'text' }],
  ])('at %s refuses %j', async (version, server) => {
    const { body } = await member.computeAt(version).put(`/servers/${hostless.id}`, { server });
    expect(body.badRequest.message).toContain(Object.keys(server)[0]);
  });
});

describe('metadata', () => {
  test('is merged, replaced, and changed by the item', async () => {
    const path = `${await bootPath({ metadata: { a: '1' } })}/metadata`;
    expect(await api.ok('POST', path, { metadata: { b: '2' } })).toEqual({ metadata: { a: '1', b: '2' } });
    expect(await api.ok('PUT', path, { metadata: { c: '3' } })).toEqual({ metadata: { c: '3' } });
    expect(await api.ok('PUT', `${path}/d e`, { meta: { 'd e': '4' } })).toEqual({ meta: { 'd e': '4' } });
    expect((await api.delete(`${path}/c`)).status).toBe(204);
    expect(await api.ok('GET', `${path}/d e`)).toEqual({ meta: { 'd e': '4' } });
    expect(
      await statusesOf([
        api.get(`${path}/constructor`),
        api.delete(`${path}/c`),
        api.put(`${path}/x`, { meta: { y: '1' } }),
        api.post(`/servers/${hostless.id}/metadata`, { metadata: { a: '1' } }),
      ]),
    ).toEqual([404, 404, 400, 409]);
    expect(await api.ok('GET', path)).toEqual({ metadata: { 'd e': '4' } });
  });

  test('keeps to the quota under parallel writes, and can shrink when above it', async () => {
    const path = `${await bootPath()}/metadata`;
    const quota = `/os-quota-sets/${member.projectId}?user_id=${member.userId}`;
    await admin.compute.ok('PUT', quota, { quota_set: { metadata_items: 3 } });
    const statuses = await statusesOf([...'abcde'].map((key) => api.post(path, { metadata: { [key]: '' } })));
    expect(statuses.sort()).toEqual([200, 200, 200, 403, 403]);
    const keys = Object.keys((await api.ok('GET', path)).metadata);
    expect(keys).toHaveLength(3);

    await admin.compute.ok('PUT', quota, { quota_set: { metadata_items: 1 } });
    expect((await api.delete(`${path}/${keys[0]}`)).status).toBe(204);
    await admin.compute.ok('DELETE', quota);
  });
});

test('tags are a set of at most 50', async () => {
  const path = `${await bootPath({ tags: ['a'] })}/tags`;
  const added = await api.put(`${path}/b%20c`);
  expect([added.status, added.headers.get('location')]).toEqual([201, `${api.baseUrl}${path}/b%20c`]);
  expect(await api.ok('GET', path)).toEqual({ tags: ['a', 'b c'] });
  expect((await api.delete(`${path}/a`)).status).toBe(204);
  expect(
    await statusesOf([
      api.put(`${path}/b%20c`),
      api.get(`${path}/b%20c`),
      api.get(`${path}/a`),
      api.delete(`${path}/a`),
      api.put(`${path}/x,y`),
      api.put(`${path}/${'x'.repeat(61)}`),
      api.put(`/servers/${hostless.id}/tags/a`),
      member.computeAt('2.25').get(path),
    ]),
  ).toEqual([204, 204, 404, 404, 400, 400, 409, 404]);

  const many = Array.from({ length: 48 }, (_, index) => `t${index}`);
  expect(await api.ok('PUT', path, { tags: [...many, 't0'] })).toEqual({ tags: many });
  const statuses = await statusesOf([...'xyz'].map((tag) => api.put(`${path}/${tag}`)));
  expect(statuses.sort()).toEqual([201, 201, 400]);
  await api.ok('DELETE', path);
  expect(await api.ok('GET', path)).toEqual({ tags: [] });
});

test("a server's lock, group and zone are shown, and lists are filtered and sorted by them", async () => {
  const { aggregate } = await admin.compute.ok('POST', '/os-aggregates', {
    aggregate: { name: 'east', availability_zone: 'east' },
  });
  const tenant = await admin.addTenant('zoned');
  const { compute } = tenant;
  const plain = await tenant.boot({ name: 'plain' });
  const host = (await admin.show(plain.id))['OS-EXT-SRV-ATTR:host'] === 'h1' ? 'h2' : 'h1';
  await admin.compute.ok('POST', `/os-aggregates/${aggregate.id}/action`, { add_host: { host } });
  const { server_group: group } = await compute.ok('POST', '/os-server-groups', {
    server_group: { name: 'g', policy: 'affinity' },
  });
  const {
    server: { id },
  } = await compute.ok('POST', '/servers', {
    server: { ...tenant.usual, name: 'locked', availability_zone: 'east' },
    'os:scheduler_hints': { group: group.id },
  });
  await tenant.settled(id);
  await tenant.act(id, { lock: { locked_reason: 'demo' } });
  expect(await tenant.show(id)).toMatchObject({
    locked: true,
    locked_reason: 'demo',
    server_groups: [group.id],
    'OS-EXT-AZ:availability_zone': 'east',
  });
  expect((await admin.serviceOf(host)).zone).toBe('east');

  const names = async (query) =>
    (await compute.ok('GET', `/servers?${query}`)).servers.map(({ name }) => name);
  expect(await names('locked=true&locked_by=owner&availability_zone=east')).toEqual(['locked']);
  expect(await names('locked=false&availability_zone=nova')).toEqual(['plain']);
  expect(await names('sort_key=locked&sort_dir=asc')).toEqual(['plain', 'locked']);
  expect(await names(`sort_key=availability_zone&sort_dir=asc&marker=${id}`)).toEqual(['plain']);
  expect(
    await statusesOf([
      compute.post(`/servers/${id}/metadata`, { metadata: {} }),
      compute.put(`/servers/${id}/tags/a`),
      compute.put(`/servers/${id}`, { server: { name: 'renamed' } }),
    ]),
  ).toEqual([409, 201, 200]);
});

test('a server has addresses, and no password, NUMA node or volume', async () => {
  const { id, addresses } = await member.boot();
  const path = `/servers/${id}`;
  const lab = [{ version: 4, addr: addresses.lab[0].addr }];
  expect(await api.ok('GET', `${path}/ips`)).toEqual({ addresses: { lab } });
  expect(await api.ok('GET', `${path}/ips/lab`)).toEqual({ lab });
  expect(await api.ok('GET', `${path}/os-server-password`)).toEqual({ password: '' });
  expect(await api.ok('GET', `${path}/topology`)).toEqual({ nodes: [], pagesize_kb: null });
  expect(await api.ok('GET', `${path}/os-volume_attachments`)).toEqual({ volumeAttachments: [] });
  const attach = await api.post(`${path}/os-volume_attachments`, { volumeAttachment: { volumeId: id } });
  expect(attach.body.badRequest.message).toBe('Berth does not support volumes.');
  expect(
    await statusesOf([
      api.get(`${path}/ips/other`),
      api.delete(`${path}/os-volume_attachments/${id}`),
      member.computeAt('2.77').get(`${path}/topology`),
    ]),
  ).toEqual([404, 404, 404]);
});

test('diagnostics come from a running guest, in the old form and the new', async () => {
  const { id, addresses } = await member.boot({ flavorRef: await admin.makeFlavor({ vcpus: 2 }) });
  const path = `/servers/${id}/diagnostics`;
  expect(await admin.computeAt('2.47').ok('GET', path)).toMatchObject({
    memory: 512 * 1024,
    cpu1_time: expect.any(Number),
    vda_read: expect.any(Number),
  });
  expect(await admin.computeAt('2.48').ok('GET', path)).toMatchObject({
    state: 'running',
    num_cpus: 2,
    memory_details: { maximum: 512 },
    nic_details: [
      { mac_address: addresses.lab[0]['OS-EXT-IPS-MAC:mac_addr'], rx_octets: expect.any(Number) },
    ],
  });
  await member.act(id, { 'os-stop': null });
  await member.settled(id);
  expect(
    await statusesOf([
      api.get(path),
      admin.compute.get(path),
      admin.compute.get(`/servers/${hostless.id}/diagnostics`),
    ]),
  ).toEqual([403, 409, 409]);
});

describe('external events', () => {
  const send = (events, version = '2.82') =>
    admin.computeAt(version).post('/os-server-external-events', { events });

  test('are each answered with a code', async () => {
    const { id } = await member.boot();
    const [port] = await member.ports(`?device_id=${id}`);
    const changed = { name: 'network-changed', server_uuid: id };
    expect(await send([changed])).toMatchObject({
      status: 200,
      body: { events: [{ ...changed, code: 200, status: 'completed' }] },
    });
    const { status, body } = await send([
      changed,
      { ...changed, server_uuid: crypto.randomUUID() },
      { ...changed, server_uuid: hostless.id },
      { ...changed, name: 'power-update' },
      { ...changed, name: 'volume-extended', tag: id },
      { ...changed, name: 'network-vif-deleted', tag: port.id },
    ]);
    expect([status, ...body.events.map(({ code }) => code)]).toEqual([207, 200, 404, 422, 400, 400, 400]);
    expect((await send([{ ...changed, name: 'power-update', tag: 'POWER_ON' }], '2.75')).status).toBe(400);
    expect((await api.post('/os-server-external-events', { events: [changed] })).status).toBe(403);
  });

  test('about power go into the history, and never overrule the host', async () => {
    const { id } = await member.boot();
    const eventAfter = async (tag) => {
      const { headers } = await send([{ name: 'power-update', server_uuid: id, tag }]);
      const path = `/servers/${id}/os-instance-actions/${headers.get('x-openstack-request-id')}`;
      const { action, events } = (await api.ok('GET', path)).instanceAction;
      return { action, ...events[0] };
    };
    expect(await eventAfter('POWER_ON')).toMatchObject({ action: 'start', result: 'Success', details: null });
    const denied = await eventAfter('POWER_OFF');
    expect(denied).toMatchObject({
      action: 'stop',
      result: 'Error',
      details: expect.stringContaining('not confirmed'),
    });
    expect(denied).not.toHaveProperty('traceback');
    expect(await member.show(id)).toMatchObject({ status: 'ACTIVE', 'OS-EXT-STS:power_state': 1 });
  });
});

test('extensions name only what Berth has', async () => {
  const { extensions } = await api.ok('GET', '/extensions');
  expect(extensions).toContainEqual((await api.ok('GET', '/extensions/os-keypairs')).extension);
  expect((await api.get('/extensions/os-volumes')).status).toBe(404);
});

test("a user's own quota counts only their servers, under parallel boots too", async () => {
  const lab = await admin.addTenant('lab');
  const colleague = await admin.addTenant('colleague');
  const [role] = (await admin.identity.ok('GET', '/roles?name=member')).roles;
  await admin.identity.ok('PUT', `/projects/${lab.projectId}/users/${colleague.userId}/roles/${role.id}`);
  const guest = await Tenant.logIn(cloud.origin, 'colleague', 'colleague', 'lab');
  await guest.create(lab.usual);
  await lab.compute.ok('POST', '/os-server-groups', { server_group: { name: 'g', policy: 'affinity' } });

  const own = `?user_id=${lab.userId}`;
  const quota = `/os-quota-sets/${lab.projectId}`;
  await admin.compute.ok('PUT', quota + own, { quota_set: { instances: 2 } });
  expect((await statusesOf([1, 2, 3, 4].map(() => lab.request()))).sort()).toEqual([202, 202, 403, 403]);
  await guest.create(lab.usual);

  expect((await lab.compute.ok('GET', `${quota}/detail${own}`)).quota_set).toMatchObject({
    instances: { limit: 2, in_use: 2 },
    ram: { in_use: 1024 },
    server_groups: { in_use: 1 },
  });
  const { absolute } = (await lab.compute.ok('GET', '/limits')).limits;
  expect(absolute).toMatchObject({ maxTotalInstances: 10, totalInstancesUsed: 4, totalServerGroupsUsed: 1 });
});
