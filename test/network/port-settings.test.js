import { beforeEach, describe, expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { HOSTS, outcome, useNetwork } from './support.js';

const OLD_HOST = { name: 'old', networks: { physical: [], overlay: 'local' } };
const cloud = useNetwork({ hosts: { sim1: HOSTS.sim1, old: OLD_HOST } });
let project;
let network;

beforeEach(async () => {
  project = cloud.newProject();
  network = await project.networkWith('10.0.0.0/24', { port_security_enabled: true });
});

const MAC = '52:54:00:ab:cd:ef';
const OFF = { port_security_enabled: false };
const create = (client, fields) => client.post('/ports', { port: { network_id: network.id, ...fields } });
const update = (client, { id }, port) => client.put(`/ports/${id}`, { port });
const updated = async (port, fields) => (await project.ok('PUT', `/ports/${port.id}`, { port: fields })).port;
const makeGroup = async (client) =>
  (await client.ok('POST', '/security-groups', { security_group: {} })).security_group.id;
const pairs = (...addresses) => ({ allowed_address_pairs: addresses.map((ip_address) => ({ ip_address })) });
const option = (opt_name, opt_value, ip_version = 4) => ({ opt_name, opt_value, ip_version });
const options = (...extra_dhcp_opts) => ({ extra_dhcp_opts });

describe('port security', () => {
  test("is the network's unless the port says otherwise, and brings the default group", async () => {
    const open = await project.network(OFF);
    const secured = { port_security_enabled: true, security_groups: [expect.any(String)] };
    const unsecured = { ...OFF, security_groups: [] };
    expect(await project.port(network)).toMatchObject({ ...secured, revision_number: 1 });
    expect(await project.port(open, { port_security_enabled: true })).toMatchObject(secured);
    expect(await project.port(open)).toMatchObject(unsecured);
    expect(await project.port(network, OFF)).toMatchObject({ ...unsecured, revision_number: 1 });
    expect(await project.port(network, { device_owner: 'network:dhcp' })).toMatchObject(unsecured);
    expect(await project.list('ports', 'port_security_enabled=true')).toHaveLength(2);
  });

  test('is needed for groups and address pairs', async () => {
    const security_groups = [await makeGroup(project)];
    const port = await project.port(network, pairs('10.0.0.9'));
    const replies = [
      await create(project, { ...OFF, security_groups }),
      await create(project, { ...OFF, ...pairs('10.0.0.9') }),
      await update(project, port, { ...OFF, security_groups: [] }),
      await update(project, port, { ...OFF, ...pairs() }),
      await update(project, port, { ...OFF, allowed_address_pairs: null, security_groups: null }),
      await update(project, port, { security_groups }),
    ];
    expect(replies.map(outcome)).toEqual([
      '400 PortSecurityAndIPRequiredForSecurityGroups',
      '409 AddressPairAndPortSecurityRequired',
      '409 AddressPairAndPortSecurityRequired',
      '409 PortSecurityPortHasSecurityGroup',
      '200',
      '400 PortSecurityAndIPRequiredForSecurityGroups',
    ]);
  });

  test("is for the network's project to loosen, on a shared network", async () => {
    await cloud.admin.ok('PUT', `/networks/${network.id}`, { network: { shared: true } });
    const guest = cloud.newProject();
    const port = await guest.port(network, { port_security_enabled: true, security_groups: [], ...pairs() });
    for (const fields of [OFF, pairs('10.0.0.1')]) {
      expect(outcome(await create(guest, fields))).toBe('403 PolicyNotAuthorized');
      expect(outcome(await update(guest, port, fields))).toBe('403 PolicyNotAuthorized');
    }
    expect(outcome(await update(guest, port, { security_groups: [await makeGroup(guest)] }))).toBe('200');
  });

  test('is not turned on where the host cannot enforce it', async () => {
    const port = await project.port(network, OFF);
    await cloud.boot(project, [{ portId: port.id }], OLD_HOST);
    const reply = await update(project, port, { port_security_enabled: true });
    expect([outcome(reply), reply.body.NeutronError.message]).toEqual([
      '409 PortBound',
      expect.stringContaining('too old'),
    ]);
    expect(await project.show('port', port)).toMatchObject(OFF);
  });
});

test("a port's groups are its project's own, are replaced as a whole, and stay while it is in them", async () => {
  const [web, db] = [await makeGroup(project), await makeGroup(project)];
  const foreign = await makeGroup(cloud.newProject());
  const port = await project.port(network, { security_groups: [web] });
  await project.port(network);
  expect(outcome(await create(project, { security_groups: [foreign] }))).toBe('404 SecurityGroupNotFound');
  expect(outcome(await update(project, port, { security_groups: [foreign] }))).toBe(
    '404 SecurityGroupNotFound',
  );
  expect(await project.list('ports', `security_groups=${web}&security_groups=${db}`)).toEqual([port]);
  expect(outcome(await project.delete(`/security-groups/${web}`))).toBe('409 SecurityGroupInUse');

  await update(cloud.admin, port, { security_groups: [foreign] });
  const security_groups = [db, foreign].sort();
  expect(await updated(port, { security_groups })).toMatchObject({ security_groups });
  expect(outcome(await project.delete(`/security-groups/${web}`))).toBe('204');
  await project.ok('DELETE', `/ports/${port.id}`);
  expect(outcome(await project.delete(`/security-groups/${db}`))).toBe('204');
});

test("address pairs take the port's MAC address unless they have one", async () => {
  const own = { ip_address: 'FD00::0:9', mac_address: MAC.toUpperCase() };
  const port = await project.port(network, { allowed_address_pairs: [{ ip_address: '0.0.0.0/0' }, own] });
  expect(port.allowed_address_pairs).toEqual([
    { ip_address: '0.0.0.0/0', mac_address: port.mac_address },
    { ip_address: 'fd00::9', mac_address: MAC },
  ]);
  expect((await updated(port, { mac_address: MAC, ...pairs('10.0.0.9') })).allowed_address_pairs).toEqual([
    { ip_address: '10.0.0.9', mac_address: MAC },
  ]);
});

test('DHCP options are merged by their number and IP version, and null removes one', async () => {
  const v6 = option('dns-server', 'fd00::53', 6);
  const port = await project.port(
    network,
    options(option('bootfile-name', 'a.efi'), option('mtu', '1400'), v6),
  );
  const changes = [option('67', 'b.efi'), option('mtu', null), option('dns-server', '10.0.0.53', '4')];
  expect((await updated(port, options(...changes))).extra_dhcp_opts).toEqual([
    option('67', 'b.efi'),
    v6,
    option('dns-server', '10.0.0.53'),
  ]);
});

test('bad pairs and options are refused on a new port or an old one, and change nothing', async () => {
  const port = await project.port(network);
  const refusals = [
    [pairs('10.0.0.9', '10.0.0.9'), 'duplicate address pair'],
    [pairs(...Array.from({ length: 11 }, (_, index) => `10.0.1.${index}`)), 'exceeds the maximum 10'],
    [pairs('224.0.0.18'), 'multicast'],
    [pairs('10.0.0.0/8, 11.0.0.0/8'), 'not a valid IP subnet'],
    [{ allowed_address_pairs: [{ mac_address: MAC }] }, 'ip_address'],
    [{ allowed_address_pairs: [{ ip_address: '10.0.0.9', mac_address: 'ff:ff:ff:ff:ff:ff' }] }, 'unicast'],
    [options(option('tag:x,router', '10.0.0.1')), 'not a DHCPv4 option'],
    [options(option('bootfile-name', 'a\nb')), 'printable'],
    [options(option('router', 'gateway')), 'must be addresses'],
    [options(option('51', '60')), 'protocol itself'],
    [options(option('mtu', '1400'), option('26', '1300')), 'given twice'],
    [options(option('mtu', '1400', 5)), 'ip_version'],
  ];
  for (const [fields, text] of refusals) {
    for (const { status, body } of [await create(project, fields), await update(project, port, fields)]) {
      expect([status, body.NeutronError?.message]).toEqual([400, expect.stringContaining(text)]);
    }
  }
  expect(await project.list('ports')).toEqual([port]);
});

test("each change to a server's port, its groups or their rules reaches its host", async () => {
  const { state } = cloud.agents.sim1;
  const [web, admins] = [await makeGroup(project), await makeGroup(project)];
  const port = await project.port(network, { security_groups: [] });
  const serverId = await cloud.boot(project, [{ portId: port.id }]);
  const onHost = () => eventually(() => state.ports.get(port.id));
  const remotes = () =>
    eventually(() => state.groups.get(web)?.rules.flatMap((rule) => rule.remoteGroupId ?? []));
  await onHost().toMatchObject({ enabled: true, security: { groupIds: [] } });

  await updated(port, { admin_state_up: false, ...pairs('10.0.1.0/24'), ...options(option('mtu', '1400')) });
  await onHost().toMatchObject({
    enabled: false,
    security: { addressPairs: [{ macAddress: port.mac_address, address: '10.0.1.0/24' }] },
    dhcpOptions: [{ ipVersion: 4, name: 'mtu', value: '1400' }],
  });
  const change = { serverId, projectId: project.projectId, action: 'add', group: web };
  await cloud.app.db.write((tx) => cloud.serverPorts.changeGroup(tx, change));
  await onHost().toMatchObject({ security: { groupIds: [web] } });

  const security_group_rule = { security_group_id: web, direction: 'ingress', remote_group_id: admins };
  const allowAdmins = () => project.ok('POST', '/security-group-rules', { security_group_rule });
  const rule = (await allowAdmins()).security_group_rule;
  await remotes().toEqual([admins]);
  const member = await project.port(network, { security_groups: [admins] });
  await eventually(() => state.members.get(member.id)?.groupIds).toEqual([admins]);
  await updated(member, { security_groups: [] });
  await eventually(() => state.members.has(member.id)).toBe(false);
  await project.ok('DELETE', `/security-group-rules/${rule.id}`);
  await remotes().toEqual([]);
  await allowAdmins();
  await remotes().toEqual([admins]);
  await project.ok('DELETE', `/security-groups/${admins}`);
  await remotes().toEqual([]);

  await updated(port, { ...OFF, security_groups: [], ...pairs() });
  await onHost().toMatchObject({ security: null });
});
