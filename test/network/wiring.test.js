import { describe, expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { reach } from './agent.js';
import { useNetwork } from './support.js';

const REACH = {
  east: reach({ bridge: ['lab'], tunnelAddress: '192.0.2.1' }),
  west: reach({ bridge: ['lab'], tunnelAddress: '192.0.2.2' }),
  idle: reach({ tunnelAddress: '192.0.2.3' }),
};
const cloud = useNetwork({ hosts: Object.entries(REACH).map(([name, networks]) => ({ name, networks })) });

const portOn = (network, host, fields) => cloud.admin.port(network, { 'binding:host_id': host, ...fields });
const change = (port, fields) => cloud.admin.ok('PUT', `/ports/${port.id}`, { port: fields });
const sent = (host, kind, { id }) => eventually(() => cloud.agents[host].state[kind].get(id));
const segmentOn = (host, network) => {
  return eventually(() =>
    [...cloud.agents[host].state.segments.values()].find((item) => item.networkId === network.id),
  );
};
const statusOf = (port) => eventually(async () => (await cloud.admin.show('port', port)).status);

describe('a host is sent', () => {
  test('its own ports and their segments, for as long as it has them', async () => {
    const network = await cloud.admin.networkWith('10.0.0.0/24');
    const port = await portOn(network, 'east');
    await sent('east', 'ports', port).toMatchObject({
      role: 'guest',
      macAddress: port.mac_address,
      addresses: [{ subnetId: network.subnet.id, address: '10.0.0.2' }],
      active: true,
      enabled: true,
      obstacle: null,
    });
    await cloud.admin.ok('PUT', `/subnets/${network.subnet.id}`, {
      subnet: { dns_nameservers: ['10.0.0.53'] },
    });
    await segmentOn('east', network).toMatchObject({ mtu: 1450, subnets: [{ dnsServers: ['10.0.0.53'] }] });
    await cloud.admin.ok('PUT', `/networks/${network.id}`, { network: { admin_state_up: false } });
    await sent('east', 'ports', port).toMatchObject({ enabled: false });

    await cloud.admin.ok('DELETE', `/ports/${port.id}`);
    await segmentOn('east', network).toBeUndefined();
    expect(cloud.agents.idle.updates).toEqual([{ type: 'network', sequence: 0, changes: {} }]);
  });

  test('the tunnel addresses of the hosts that share a segment', async () => {
    const network = await cloud.admin.networkWith('10.0.0.0/24');
    await portOn(network, 'east');
    const other = await portOn(network, 'west');
    await segmentOn('east', network).toMatchObject({ peers: ['192.0.2.1', '192.0.2.2'] });
    await cloud.connect('west', reach({ tunnelAddress: '192.0.2.20' }));
    await segmentOn('east', network).toMatchObject({ peers: ['192.0.2.1', '192.0.2.20'] });

    await cloud.connect('west', reach({ overlay: 'local' }));
    await sent('west', 'ports', other).toMatchObject({ obstacle: expect.stringContaining('no tunnel') });
    await cloud.connect('west', REACH.west);
    await change(other, { 'binding:host_id': '' });
    await segmentOn('east', network).toMatchObject({ peers: ['192.0.2.1'] });
  });

  test('no obstacle for a port that moves between two hosts with no tunnel', async () => {
    for (const name of ['old', 'new']) await cloud.connect(name, reach({ overlay: 'local' }));
    const port = await portOn(await cloud.admin.networkWith('10.0.0.0/24'), 'old');
    await change(port, { device_owner: 'compute:nova' });
    await cloud.admin.ok('POST', `/ports/${port.id}/bindings`, { binding: { host: 'new' } });
    await sent('new', 'ports', port).toMatchObject({ active: false, obstacle: null });
    await sent('old', 'ports', port).toMatchObject({ active: true, obstacle: null });
  });

  test('the members of the groups that its rules name, wherever they are', async () => {
    const network = await cloud.admin.networkWith('10.0.0.0/24');
    const make = async (name, fields) =>
      (await cloud.admin.ok('POST', `/${name.replaceAll('_', '-')}s`, { [name]: fields }))[name];
    const [web, clients] = [
      await make('security_group', { name: 'web' }),
      await make('security_group', { name: 'clients' }),
    ];
    await portOn(network, 'east', { security_groups: [web.id] });
    const client = await portOn(network, 'west', { security_groups: [clients.id] });
    const rule = await make('security_group_rule', {
      security_group_id: web.id,
      direction: 'ingress',
      remote_group_id: clients.id,
    });
    await sent('east', 'members', client).toEqual({ groupIds: [clients.id], addresses: ['10.0.0.3'] });
    await change(client, { allowed_address_pairs: [{ ip_address: '10.1.0.0/16' }] });
    await sent('east', 'members', client).toMatchObject({ addresses: ['10.0.0.3', '10.1.0.0/16'] });

    await cloud.admin.ok('DELETE', `/security-group-rules/${rule.id}`);
    await sent('east', 'members', client).toBeUndefined();
  });

  test("a flat network's unbound ports, if it is the one host that answers their DHCP", async () => {
    const flat = { 'provider:network_type': 'flat', 'provider:physical_network': 'lab' };
    const port = await cloud.admin.port(await cloud.admin.networkWith('10.0.0.0/24', flat));
    const holders = () => Object.keys(REACH).filter((host) => cloud.agents[host].state.ports.has(port.id));
    await eventually(holders).toHaveLength(1);
    const [first] = holders();
    await change(port, { mac_address: '02:00:00:00:00:01' });
    await sent(first, 'ports', port).toMatchObject({ role: 'outside', macAddress: '02:00:00:00:00:01' });

    cloud.agents[first].disconnect();
    const second = first === 'east' ? 'west' : 'east';
    await sent(second, 'ports', port).toMatchObject({ role: 'outside' });
    await cloud.connect(first, REACH[first]);
    await change(port, { 'binding:host_id': first });
    await sent(first, 'ports', port).toMatchObject({ role: 'guest' });
    await eventually(holders).toEqual([first]);
  });
});

describe("a port's status", () => {
  test('is what the host of its binding last said, and no other host', async () => {
    const network = await cloud.admin.networkWith('10.0.0.0/24');
    const [port, witness] = [await portOn(network, 'east'), await portOn(network, 'west')];
    cloud.agents.west.report({ portId: port.id, wired: true }, { portId: witness.id, wired: true });
    await statusOf(witness).toBe('ACTIVE');
    await statusOf(port).toBe('DOWN');

    cloud.agents.east.report({ portId: port.id, wired: true });
    await statusOf(port).toBe('ACTIVE');
    cloud.agents.east.report({ portId: port.id, wired: false, fault: 'no \0bridge' });
    await eventually(() => cloud.admin.show('port', port)).toMatchObject({
      status: 'DOWN',
      'binding:vif_details': { wiring_fault: 'no bridge' },
    });
  });

  test('catches up with what changed while the host was away', async () => {
    const network = await cloud.admin.networkWith('10.0.0.0/24');
    const [lost, gained] = [await portOn(network, 'east'), await portOn(network, 'east')];
    cloud.agents.east.report({ portId: lost.id, wired: true });
    await statusOf(lost).toBe('ACTIVE');

    await cloud.connect('east', REACH.east, [{ portId: gained.id, wired: true }]);
    await statusOf(lost).toBe('DOWN');
    await statusOf(gained).toBe('ACTIVE');
  });
});
