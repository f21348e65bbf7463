import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { openCloud } from '../support/cloud.js';

let cloud;
let admin;
let member;
const ids = {};
beforeAll(async () => {
  cloud = await openCloud();
  admin = cloud.admin;
  member = await admin.addTenant('lab');
  const uuid = await member.makeNetwork();
  for (const [name, tags] of Object.entries({
    'web-1': ['web', 'blue'],
    'web-2': ['web'],
    db: [],
    gone: [],
  })) {
    const networks = [{ uuid, fixed_ip: `192.0.2.${101 + Object.keys(ids).length}` }];
    ids[name] = (await member.boot({ name, tags, networks, metadata: { role: name } })).id;
  }
  await member.act(ids.db, { 'os-stop': null });
  await member.settled(ids.db);
  await member.destroy(ids.gone);
  ids.admins = (await admin.boot({ name: 'admins', host: 'h1' })).id;
});
afterAll(() => cloud.stop());

const names = async (tenant, query) =>
  (await tenant.compute.ok('GET', `/servers?${query}`)).servers.map((server) => server.name);

describe('the list', () => {
  test.each([
    ['', ['db', 'web-2', 'web-1']],
    ['name=^web-\\d$', ['web-2', 'web-1']],
    ["name=' or 1=1 --", []],
    ['name=\\bweb\\b', ['web-2', 'web-1']],
    ['limit=0', []],
    ['status=shutoff', ['db']],
    ['status=ACTIVE&status=PAUSED', ['web-2', 'web-1']],
    ['tags=web,blue', ['web-1']],
    ['tags-any=blue,web', ['web-2', 'web-1']],
    ['not-tags=web,blue', ['db', 'web-2']],
    ['not-tags-any=blue,web', ['db']],
    ['ip=192.0.2.102', ['web-2']],
    ['power_state=4', ['db']],
    ['locked=true', []],
    ['config_drive=true', []],
    ['progress=0&auto_disk_config=false&availability_zone=nova', ['db', 'web-2', 'web-1']],
    ['availability_zone=other', []],
    ['sort_key=progress&sort_key=locked&sort_key=display_name&sort_dir=asc', ['db', 'web-1', 'web-2']],
    ['sort_key=display_name&sort_dir=asc', ['db', 'web-1', 'web-2']],
    ['changes-since=2000-01-01T00:00:00Z', ['gone', 'db', 'web-2', 'web-1']],
    ['changes-before=2000-01-01T00:00:00Z', []],
  ])('with "%s" has %j', async (query, expected) => {
    expect(await names(member, query)).toEqual(expected);
  });

  test.each([
    ['all_tenants=1', 403],
    ['host=h1', 403],
    ['sort_key=host', 403],
    ['created_at=today', 400],
    ['deleted=true', 403],
    ['status=sleepy', 400],
    ['name=(', 400],
    ['limit=many', 400],
    ['sort_key=colour', 400],
    ['changes-since=2030-02-30', 400],
    ['colour=red', 400],
  ])('with "%s" gives a member %i', async (query, status) => {
    expect((await member.compute.get(`/servers?${query}`)).status).toBe(status);
  });

  test('shows an admin other projects on request', async () => {
    expect(await names(admin, '')).toEqual(['admins']);
    expect(await names(admin, `all_tenants&project_id=${member.projectId}`)).toEqual([
      'db',
      'web-2',
      'web-1',
    ]);
    expect(await names(admin, 'all_tenants=1&deleted=true')).toEqual(['gone']);
    expect(await names(admin, 'host=h2')).toEqual([]);
  });

  test('finds a server by the time that it shows', async () => {
    const { created, 'OS-SRV-USG:launched_at': launched } = await member.show(ids.db);
    expect(await names(member, `created_at=${created}&launched_at=${launched}`)).toEqual(['db']);
    expect(await names(member, `terminated_at=${created}`)).toEqual([]);
  });

  test('pages an admin through the servers by host', async () => {
    const page = async (query) =>
      (await admin.compute.ok('GET', `/servers/detail?all_tenants&sort_key=host&sort_dir=asc&${query}`))
        .servers;
    const first = await page('limit=2');
    const hosts = [...first, ...(await page(`marker=${first[1].id}`))].map(
      (server) => server['OS-EXT-SRV-ATTR:host'],
    );
    expect(hosts).toHaveLength(4);
    expect(hosts).toEqual(hosts.toSorted());
  });

  test("pages by its links, and takes no other project's server as a marker", async () => {
    const first = await member.compute.ok('GET', '/servers/detail?limit=2');
    const second = await member.root.ok('GET', first.servers_links[0].href.slice(cloud.origin.length));
    expect([...first.servers, ...second.servers].map((server) => server.name)).toEqual([
      'db',
      'web-2',
      'web-1',
    ]);
    expect(second.servers_links).toBeUndefined();
    expect((await member.compute.get(`/servers?marker=${ids.admins}`)).status).toBe(400);
  });
});

test.each([
  ['2.3', '2.2', 'OS-EXT-SRV-ATTR:hostname'],
  ['2.9', '2.8', 'locked'],
  ['2.16', '2.15', 'host_status'],
  ['2.19', '2.18', 'description'],
  ['2.26', '2.25', 'tags'],
  ['2.47', '2.46', 'flavor.original_name'],
  ['2.63', '2.62', 'trusted_image_certificates'],
  ['2.71', '2.70', 'server_groups'],
  ['2.73', '2.72', 'locked_reason'],
])('microversion %s, unlike %s, shows %s', async (since, before, field) => {
  const show = async (version) => (await admin.computeAt(version).ok('GET', `/servers/${ids.db}`)).server;
  expect(await show(since)).toHaveProperty(field);
  expect(await show(before)).not.toHaveProperty(field);
});

test('a member does not learn the host', async () => {
  const server = await member.show(ids.db);
  expect(server.metadata).toEqual({ role: 'db' });
  expect(Object.keys(server).filter((key) => /SRV-ATTR|host_status/.test(key))).toEqual([]);
});

test('an action in the wrong state is a conflict, and one that Berth lacks says so', async () => {
  const start = await member.act(ids['web-1'], { 'os-start': null });
  expect(start.body.conflictingRequest.message).toBe(
    `Cannot 'start' instance ${ids['web-1']} while it is in vm_state active`,
  );
  expect((await member.act(ids.db, { reboot: { type: 'SOFT' } })).status).toBe(409);
  expect((await member.act(ids.db, { resetNetwork: null })).body.badRequest.message).toContain(
    'does not support the action resetNetwork',
  );
});

test('a reboot shows in the console log and in the history', async () => {
  const id = ids['web-1'];
  const { headers } = await member.act(id, { reboot: { type: 'SOFT' } });
  await member.settled(id);
  const log = async (length) => (await member.act(id, { 'os-getConsoleOutput': { length } })).body.output;
  expect(await log(null)).toContain('boot 1');
  expect(await log(3)).toBe('Simulated guest, boot 2\nweb-1 login:\n');

  const { instanceActions } = await member.compute.ok('GET', `/servers/${id}/os-instance-actions`);
  const requestId = headers.get('x-openstack-request-id');
  expect(instanceActions).toMatchObject([
    { action: 'reboot', request_id: requestId, message: null },
    { action: 'create' },
  ]);
});
