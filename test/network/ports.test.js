import { randomUUID } from 'node:crypto';
import { beforeEach, describe, expect, test } from 'vitest';
import { addressesOf, HOSTS, outcome, ownerIn, useNetwork } from './support.js';

const cloud = useNetwork();
let project;
let network;

beforeEach(async () => {
  project = cloud.newProject();
  network = await project.networkWith('10.0.0.0/24');
});

const MAC = '52:54:00:ab:cd:ef';
const create = (client, fields) => client.post('/ports', { port: { network_id: network.id, ...fields } });
const update = (client, { id }, port) => client.put(`/ports/${id}`, { port });
const updated = async (client, port, fields) => (await update(client, port, fields)).body.port;
const exactly = (address) => ({ fixed_ips: [{ ip_address: address }] });

describe('ports', () => {
  test('are not made by the thousand addresses in one request', async () => {
    const port = { network_id: network.id, fixed_ips: Array(64).fill({ subnet_id: randomUUID() }) };
    const { body } = await cloud.admin.post('/ports', { ports: Array(16).fill(port) });
    expect(body.NeutronError.message).toContain('at most 1000 addresses');
  });

  test('start unbound and down, and only their project sees them', async () => {
    const port = await project.port(network, {
      name: 'web',
      security_groups: [],
      'binding:vnic_type': 'normal',
    });
    expect(port).toMatchObject({
      name: 'web',
      status: 'DOWN',
      mac_address: expect.stringMatching(/^fa:16:3e(:\w\w){3}$/),
    });
    expect(port).not.toHaveProperty('binding:host_id');
    expect(await cloud.admin.show('port', port)).toMatchObject({ ...port, 'binding:vif_type': 'unbound' });

    const other = cloud.newProject();
    const replies = [
      await other.get(`/ports/${port.id}`),
      await update(other, port, {}),
      await other.delete(`/ports/${port.id}`),
    ];
    expect(replies.map(outcome)).toEqual(Array(3).fill('404 PortNotFound'));
    expect(await other.list('ports')).toEqual([]);
  });

  test.each([
    [{ 'binding:vnic_type': 'direct' }, '400 HTTPBadRequest'],
    [{ security_groups: ['default'] }, '400 HTTPBadRequest'],
    [{ mac_address: '01:00:5e:00:00:01' }, '400 HTTPBadRequest'],
    [{ device_owner: 'compute:nova' }, '400 HTTPBadRequest'],
    [{ fixed_ips: [{}] }, '400 HTTPBadRequest'],
    [exactly('10.0.0.255'), '400 InvalidIpForNetwork'],
    [
      { fixed_ips: [{ ip_address: '10.0.0.5' }, { ip_address: '10.0.0.5' }] },
      '409 IpAddressAlreadyAllocated',
    ],
    [{ 'binding:host_id': 'sim1' }, '403 PolicyNotAuthorized'],
  ])('%j is refused, new or changed', async (fields, expected) => {
    const port = await project.port(network);
    expect(outcome(await create(project, fields))).toBe(expected);
    expect(outcome(await update(project, port, fields))).toBe(expected);
    expect(await project.list('ports')).toEqual([port]);
  });

  test('a MAC address is unique on its network, and changes only while unbound', async () => {
    await project.port(network, { mac_address: MAC.toUpperCase() });
    expect(outcome(await create(project, { mac_address: MAC }))).toBe('409 MacAddressInUse');
    const port = await project.port(network);
    expect(outcome(await update(project, port, { mac_address: MAC }))).toBe('409 MacAddressInUse');
    expect((await updated(project, port, { mac_address: null })).mac_address).not.toBe(port.mac_address);
    await update(cloud.admin, port, { 'binding:host_id': 'sim1' });
    expect(outcome(await update(project, port, { mac_address: null }))).toBe('409 PortBound');
  });

  test('an update keeps the addresses that it can, and frees the others', async () => {
    const port = await project.port(network, exactly('10.0.0.9'));
    const any = { subnet_id: network.subnet.id };
    const change = async (...fixed_ips) => addressesOf(await updated(project, port, { fixed_ips }));
    expect(await change(any, any, { ip_address: '10.0.0.2' })).toEqual(['10.0.0.9', '10.0.0.3', '10.0.0.2']);
    expect(await change({ ip_address: '10.0.0.3' })).toEqual(['10.0.0.3']);
    expect(addressesOf(await project.port(network))).toEqual(['10.0.0.2']);
    const elsewhere = await project.networkWith('10.0.0.0/24');
    expect((await update(project, port, { fixed_ips: [{ subnet_id: elsewhere.subnet.id }] })).status).toBe(
      400,
    );
  });

  test('are found by address', async () => {
    const ports = [await project.port(network, exactly('10.0.0.21')), await project.port(network)];
    const find = (...terms) => project.list('ports', terms.map((term) => `fixed_ips=${term}`).join('&'));
    expect(await find('ip_address=10.0.0.2')).toEqual([ports[1]]);
    expect(await find('ip_address_substr=.21', `subnet_id=${network.subnet.id}`)).toEqual([ports[0]]);
    expect(await find(`subnet_id=${randomUUID()}`)).toEqual([]);
    expect((await project.get('/ports?fixed_ips=10.0.0.2')).status).toBe(400);
  });

  test("on a shared network, only the network's project chooses addresses", async () => {
    const guest = cloud.newProject();
    const share = (shared) => cloud.admin.ok('PUT', `/networks/${network.id}`, { network: { shared } });
    await share(true);
    const port = await guest.port(network, { fixed_ips: [{ subnet_id: network.subnet.id }] });
    for (const fields of [exactly('10.0.0.1'), { mac_address: MAC }, { device_owner: 'network:dhcp' }]) {
      expect(outcome(await create(guest, fields))).toBe('403 PolicyNotAuthorized');
      expect(outcome(await update(guest, port, fields))).toBe('403 PolicyNotAuthorized');
    }
    await expect(cloud.boot(guest, [{ networkId: network.id, fixedIp: '10.0.0.1' }])).rejects.toMatchObject({
      status: 403,
    });
    await guest.ok('DELETE', `/ports/${port.id}`);
    await share(false);
  });

  test('a port made while its network is deleted either stops that or is refused', async () => {
    const replies = await Promise.all([create(project, {}), project.delete(`/networks/${network.id}`)]);
    expect(['201,409 NetworkInUse', '404 NetworkNotFound,204']).toContain(replies.map(outcome).join());
  });
});

describe('binding by hand', () => {
  const bindTo = (port, host) => updated(cloud.admin, port, { 'binding:host_id': host });
  const failed = (text) => ({
    'binding:vif_type': 'binding_failed',
    'binding:vif_details': { failure_reason: expect.stringContaining(text) },
  });

  test('fails with a reason, and can be tried again', async () => {
    const [first, second] = [await project.port(network), await project.port(network)];
    expect(await bindTo(second, 'nowhere')).toMatchObject({
      ...failed('no live agent'),
      'binding:host_id': 'nowhere',
    });
    expect(await bindTo(first, 'kvm1')).toMatchObject({ 'binding:vif_type': 'bridge', status: 'DOWN' });
    expect(await bindTo(second, 'kvm2')).toMatchObject(failed('no tunnel'));
    expect(await bindTo(first, null)).toMatchObject({ 'binding:vif_type': 'unbound', 'binding:host_id': '' });
    expect(await bindTo(second, 'kvm2')).toMatchObject({ 'binding:vif_type': 'bridge' });
    expect(await cloud.admin.list('ports', 'binding:host_id=kvm2')).toMatchObject([{ id: second.id }]);
  });

  test('needs a host on the physical network', async () => {
    const lab = await cloud.admin.network({
      'provider:network_type': 'flat',
      'provider:physical_network': 'lab',
    });
    expect(await cloud.admin.port(lab, { 'binding:host_id': 'kvm2' })).toMatchObject(
      failed('cannot reach lab'),
    );
  });
});

describe('a port given to a server', () => {
  const boot = (port, who = project) => cloud.boot(who, [{ portId: port.id }], HOSTS.sim1);

  test('cannot be taken from it, and is free again afterwards', async () => {
    const port = await project.port(network);
    const serverId = await boot(port);
    const { admin } = cloud;
    const changes = [
      { device_id: '' },
      { device_owner: '' },
      { mac_address: MAC },
      { fixed_ips: [] },
      { 'binding:host_id': 'sim2' },
      { 'binding:host_id': null },
    ];
    for (const fields of changes) expect(outcome(await update(admin, port, fields))).toBe('409 PortInUse');
    expect(outcome(await admin.delete(`/ports/${port.id}`))).toBe('409 PortInUse');
    expect((await create(project, { device_id: serverId })).status).toBe(400);

    const { mac_address, fixed_ips } = port;
    const same = {
      mac_address,
      fixed_ips,
      device_id: serverId,
      device_owner: 'compute:nova',
      'binding:host_id': 'sim1',
    };
    expect(await updated(admin, port, { ...same, name: 'renamed' })).toMatchObject({
      ...same,
      name: 'renamed',
    });

    await cloud.release(serverId);
    const free = {
      fixed_ips,
      device_id: '',
      device_owner: '',
      status: 'DOWN',
      'binding:vif_type': 'unbound',
    };
    expect(await admin.show('port', port)).toMatchObject(free);
    expect(outcome(await project.delete(`/ports/${port.id}`))).toBe('204');
  });

  test('goes to one of the servers that race for it', async () => {
    const port = await project.port(network);
    const results = await Promise.allSettled([1, 2, 3, 4].map(() => boot(port)));
    expect(results.map((result) => result.reason?.status ?? 0).sort()).toEqual([0, 409, 409, 409]);
  });

  test("must be the project's own, free, and have an address", async () => {
    const refuses = (attempt, status, text) =>
      expect(attempt).rejects.toMatchObject({ status, message: expect.stringContaining(text) });
    const port = await project.port(network);
    const nic = { portId: port.id };
    const operator = { projectId: 'admin', caller: { ...cloud.admin.caller, roles: new Set(['admin']) } };
    await refuses(boot(port, cloud.newProject()), 400, 'could not be found');
    await refuses(boot(port, operator), 400, 'not usable');
    await refuses(cloud.boot(project, [nic, nic]), 400, 'twice');
    await refuses(boot(await project.port(network, { device_id: 'appliance' })), 409, 'still in use');
    await refuses(boot(await project.port(network, { fixed_ips: [] })), 400, 'requires a FixedIP');
    const owners = [ownerIn(project), ownerIn(project)];
    await refuses(
      cloud.app.db.write((tx) => cloud.serverPorts.attach(tx, project.caller, owners, [nic])),
      400,
      'one server only',
    );
  });
});
