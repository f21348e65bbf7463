import { afterAll, beforeAll, expect, test } from 'vitest';
import { openCloud } from '../support/cloud.js';

let cloud;
let member;
let web;
let openNetwork;

const makeGroup = async (tenant, name) =>
  (await tenant.network.ok('POST', '/security-groups', { security_group: { name } })).security_group;
const named = (...names) => ({ security_groups: names.map((name) => ({ name })) });
const groupsOf = async (id) => (await member.show(id)).security_groups?.map((group) => group.name).sort();
const refusal = ({ status, body }) => `${status} ${Object.values(body)[0].message}`;
const add = (id, name, tenant = member) => tenant.act(id, { addSecurityGroup: { name } });
const remove = (id, name) => member.act(id, { removeSecurityGroup: { name } });

beforeAll(async () => {
  cloud = await openCloud({ hosts: 1 });
  member = await cloud.admin.addTenant('lab');
  await cloud.admin.compute.ok('PUT', `/os-quota-sets/${member.projectId}`, { quota_set: { instances: -1 } });
  web = await makeGroup(member, 'web');
  openNetwork = { uuid: await member.makeNetwork({ port_security_enabled: false }) };
});
afterAll(() => cloud.stop());

test('a boot takes groups by name or id, and else the default one', async () => {
  const twins = [await makeGroup(member, 'twin'), await makeGroup(member, 'twin')];
  const server = await member.boot(named('web', web.id, twins[1].id));
  expect([server.status, await groupsOf(server.id)]).toEqual(['ACTIVE', ['twin', 'web']]);
  const [port] = await member.ports(`?device_id=${server.id}`);
  expect(port.security_groups).toEqual([web.id, twins[1].id].sort());
  expect(await groupsOf(await member.create())).toEqual(['default']);

  const foreign = await makeGroup(cloud.admin, 'foreign');
  const before = await member.ports('?fields=id');
  expect(refusal(await member.request(named('twin')))).toMatch(/^409 Multiple security groups/);
  expect(refusal(await member.request(named(foreign.id)))).toBe(
    `400 Security group ${foreign.id} not found.`,
  );
  expect(await member.ports('?fields=id')).toEqual(before);
});

test('a network without port security takes no group, and a supplied port keeps its own', async () => {
  const networks = [{ uuid: member.networkId }, openNetwork];
  expect(refusal(await member.request({ networks, ...named('web') }))).toMatch(
    /^400 .*port security disabled/,
  );
  expect(
    await groupsOf(await member.create({ networks: [openNetwork], ...named('default') })),
  ).toBeUndefined();

  const mixed = await member.create({ networks });
  expect(refusal(await add(mixed, 'web'))).toMatch(/^400 .*port security disabled/);
  expect(await groupsOf(mixed)).toEqual(['default']);

  const { port } = await member.network.ok('POST', '/ports', { port: { network_id: member.networkId } });
  expect(await groupsOf(await member.create({ networks: [{ port: port.id }], ...named('web') }))).toEqual([
    'default',
  ]);
});

test('a group is added to and removed from every port of a server', async () => {
  const id = await member.create({ networks: [{ uuid: member.networkId }, { uuid: member.networkId }] });
  const groupsOfPorts = async () =>
    (await member.ports(`?device_id=${id}`)).map((port) => port.security_groups);
  const replies = await Promise.all([add(id, 'web'), add(id, 'web', cloud.admin), remove(id, 'default')]);
  expect(replies.map((reply) => reply.status)).toEqual([202, 202, 202]);
  expect(await groupsOfPorts()).toEqual([[web.id], [web.id]]);
  expect(await groupsOf(id)).toEqual(['web']);

  expect(refusal(await remove(id, 'default'))).toMatch(/^404 .*not associated/);
  expect(refusal(await add(id, 'missing'))).toMatch(/^404 Security group missing/);
  expect((await add(id, ' ')).status).toBe(400);
  expect(refusal(await add(await member.create({ networks: 'none' }), 'web'))).toMatch(/^404 .*no ports/);
});

test("a server's groups are listed in Nova's format, with their ingress rules", async () => {
  const group = await makeGroup(member, 'db');
  const allow = (fields) => {
    const security_group_rule = { security_group_id: group.id, direction: 'ingress', ...fields };
    return member.network.ok('POST', '/security-group-rules', { security_group_rule });
  };
  await allow({ protocol: 'tcp', port_range_min: 5432, port_range_max: 5432, remote_group_id: web.id });
  await allow({ protocol: 'icmp' });
  const id = await member.create(named('db'));

  const { security_groups: groups } = await member.compute.ok('GET', `/servers/${id}/os-security-groups`);
  expect(groups).toMatchObject([{ id: group.id, name: 'db', tenant_id: member.projectId }]);
  expect(groups[0].rules.toSorted((a, b) => a.from_port - b.from_port)).toMatchObject([
    { ip_protocol: 'icmp', from_port: -1, to_port: -1, group: {}, ip_range: { cidr: '0.0.0.0/0' } },
    { ip_protocol: 'tcp', from_port: 5432, to_port: 5432, group: { name: 'web' }, parent_group_id: group.id },
  ]);
});

test("of another project's group that an admin has named, a project learns only the id", async () => {
  const { admin } = cloud;
  const [hidden, own] = [await makeGroup(admin, 'hidden'), await makeGroup(member, 'watched')];
  const security_group_rule = { security_group_id: own.id, direction: 'ingress', remote_group_id: hidden.id };
  await admin.network.ok('POST', '/security-group-rules', { security_group_rule });
  const id = await member.create();
  const [port] = await member.ports(`?device_id=${id}`);
  await admin.network.ok('PUT', `/ports/${port.id}`, { port: { security_groups: [own.id, hidden.id] } });

  const listed = async (tenant) =>
    (await tenant.compute.ok('GET', `/servers/${id}/os-security-groups`)).security_groups;
  expect(await groupsOf(id)).toEqual([hidden.id, 'watched']);
  expect(await listed(member)).toMatchObject([
    { id: own.id, rules: [{ group: { name: hidden.id, tenant_id: null } }] },
  ]);
  expect(await listed(admin)).toMatchObject([{ id: hidden.id }, { rules: [{ group: { name: 'hidden' } }] }]);
});

test('a server still shows the groups of a port that has lost its last address', async () => {
  const { network } = await member.network.ok('POST', '/networks', { network: {} });
  const fields = { network_id: network.id, ip_version: 6, cidr: 'fd00::/64', ipv6_address_mode: 'slaac' };
  const { subnet } = await member.network.ok('POST', '/subnets', { subnet: fields });
  const { id } = await member.boot({ networks: [{ uuid: network.id }] });
  await member.network.ok('DELETE', `/subnets/${subnet.id}`);
  expect([await groupsOf(id), (await member.show(id)).addresses]).toEqual([['default'], {}]);
});

test("Nova's early microversions show a project's own groups", async () => {
  const other = await cloud.admin.addTenant('other');
  const own = await makeGroup(other, 'own');
  const early = other.computeAt('2.35');
  const { security_groups: groups } = await early.ok('GET', '/os-security-groups');
  expect(groups.map((group) => group.name)).toEqual(['default', 'own']);
  expect(await early.ok('GET', `/os-security-groups/${own.id}`)).toEqual({ security_group: groups[1] });
  expect(await early.ok('GET', '/os-security-groups?name=own')).toEqual({ security_groups: [groups[1]] });
  expect((await early.get(`/os-security-groups/${web.id}`)).status).toBe(404);
  expect((await other.computeAt('2.36').get('/os-security-groups')).status).toBe(404);
});

test("a server's addresses show its floating IP for as long as it has one", async () => {
  const make = async (name, fields) =>
    (await member.network.ok('POST', `/${name}s`, { [name]: fields }))[name];
  const outside = await cloud.admin.makeNetwork({ 'router:external': true }, '203.0.113.0/24');
  const inside = await member.makeNetwork({ name: 'inside' }, '10.0.0.0/24');
  const { id } = await member.boot({ networks: [{ uuid: inside }] });
  const [port] = await member.ports(`?device_id=${id}`);
  const [{ subnet_id, ip_address }] = port.fixed_ips;
  const router = await make('router', { external_gateway_info: { network_id: outside } });
  await member.network.ok('PUT', `/routers/${router.id}/add_router_interface`, { subnet_id });
  const floating = await make('floatingip', { floating_network_id: outside, port_id: port.id });

  const common = { version: 4, 'OS-EXT-IPS-MAC:mac_addr': port.mac_address };
  const fixed = { ...common, addr: ip_address, 'OS-EXT-IPS:type': 'fixed' };
  expect((await member.show(id)).addresses).toEqual({
    inside: [fixed, { ...common, addr: floating.floating_ip_address, 'OS-EXT-IPS:type': 'floating' }],
  });
  await member.network.ok('DELETE', `/floatingips/${floating.id}`);
  expect((await member.show(id)).addresses).toEqual({ inside: [fixed] });

  const [ofRouter] = await member.ports(`?device_id=${router.id}&network_id=${inside}`);
  const secure = await member.network.put(`/ports/${ofRouter.id}`, { port: { port_security_enabled: true } });
  expect([secure.status, secure.body.NeutronError.type]).toEqual([409, 'ServicePortInUse']);
});
