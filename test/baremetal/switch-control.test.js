import { expect, test } from 'vitest';
import { SwitchRefusal } from '../../src/network/switches/drivers/driver.ts';
import { MemorySwitch } from '../network/switches/memory-switch.js';
import { eventually } from '../support/cloud.js';
import { freshMac } from './api-support.js';
import { CabledSite } from './cabled-site.js';
import { addProvisioning, FLAT } from './gateway.js';

const [PROVISIONING, TENANT] = [100, 200];
const NEUTRON = { network_interface: 'neutron' };

const vlan = (id) => ({ ...FLAT, 'provider:network_type': 'vlan', 'provider:segmentation_id': id });
const at = (port, name = 'tor') => ({ local_link_connection: { switch_info: name, port_id: port } });

async function startSite() {
  const tor = new MemorySwitch({ Uplink: [] });
  const site = await CabledSite.start({ switches: tor.plan({ gw1: 'Uplink' }) });
  await addProvisioning(site.cloud, vlan(PROVISIONING));
  return { site, tor, tenantNetwork: await site.admin.makeNetwork(vlan(TENANT)) };
}

test("a node's ports follow its side, and the gateway's trunk has the VLANs that it serves", async () => {
  const { site, tor, tenantNetwork } = await startSite();
  tor.accessVlans.p2 = 1;
  await site.enrol('n1', [at('p1'), { ...at('p2'), pxe_enabled: false }], NEUTRON);
  const { port } = await site.attach('n1', tenantNetwork);
  await site.rack.provision('n1', 'adopt');
  expect([tor.accessVlans, tor.vlans('Uplink'), await site.statusOf(port)]).toEqual([
    { p1: TENANT },
    [TENANT],
    'ACTIVE',
  ]);

  const { port: later } = await site.attach('n1', tenantNetwork);
  await eventually(() => site.statusOf(later)).toBe('ACTIVE');
  expect(tor.accessVlans).toEqual({ p1: TENANT, p2: TENANT });
  await site.rack.api.ok('DELETE', `/nodes/n1/vifs/${port.id}`);
  await eventually(() => tor.accessVlans).toEqual({ p2: TENANT });

  await site.boot('n1', 'deleted');
  expect(tor.accessVlans).toEqual({ p1: PROVISIONING });
  await eventually(() => tor.vlans('Uplink')).toEqual([PROVISIONING]);
  await site.rack.provision('n1', 'abort');
  await eventually(() => [tor.accessVlans, tor.vlans('Uplink')]).toEqual([{}, []]);
  await eventually(() => site.admin.root.ok('GET', '/networking/berth/v1/node-switch-ports')).toEqual({
    node_switch_ports: [],
  });
  expect(tor.overlaps).toBe(0);
});

test('a move counts only once it has been read back, and outlasts a switch that is away and a restart', async () => {
  const { site, tor } = await startSite();
  const { system } = await site.enrol('n1', [at('p1')], NEUTRON);
  tor.ignored.add(PROVISIONING);
  await site.ask('n1', 'inspect');
  await site.untilFault('p1 is unchanged after the commands to move it');
  expect(await site.timeOut('n1')).toContain('port p1 of switch tor is not on VLAN 100: p1 is unchanged');

  tor.ignored.clear();
  tor.isReachable = false;
  await site.ask('n1', 'inspect');
  await site.untilFault('No route to host');
  expect(system.power).toBe('Off');
  await site.cloud.restart(() => {
    tor.isReachable = true;
  });
  await site.untilBooting('n1');
  expect(tor.accessVlans).toEqual({ p1: PROVISIONING });

  await site.cloud.restart(() => {
    tor.accessVlans.p1 = TENANT;
  });
  await eventually(() => tor.accessVlans).toEqual({ p1: PROVISIONING });
});

test('a switch port that Berth may not set is refused, and never touched', async () => {
  const { site, tor, tenantNetwork } = await startSite();
  await site.enrol('n1', [at('p1')], NEUTRON);
  await site.boot('n1');
  const { id } = await site.enrol('n2', [], NEUTRON);
  expect(await site.ask('n2', 'inspect')).toMatch(/^400 .*has no port, so Berth knows of no switch port/);
  const cases = [
    [{}, 'lacks switch_info or port_id'],
    [at('p2', 'spine'), 'the switch plan has no switch "spine"'],
    [at('p2\nreload'), 'is not a port name'],
    [at('p2,p3'), 'is not a port name'],
    [at('uplink'), 'port uplink of switch tor belongs to host gw1'],
    [at('P1'), 'port P1 of switch tor is in use by node'],
  ];
  for (const [link, reason] of cases) {
    const { uuid } = await site.rack.addPort(id, link);
    expect(await site.ask('n2', 'inspect')).toMatch(new RegExp(`^400 .*${reason}`));
    expect((await site.attach('n2', tenantNetwork)).outcome).toMatch(
      /^400 .*names no switch port that Berth may set/,
    );
    await site.rack.api.ok('DELETE', `/ports/${uuid}`);
  }
  expect(tor.accessVlans).toEqual({ p1: PROVISIONING });
});

test('a mistyped switch port holds the node up only until it is corrected', async () => {
  const { site, tor } = await startSite();
  const { read } = tor.access;
  tor.access.read = async (ports) => {
    if (ports.includes('p99')) throw new SwitchRefusal('there is no p99');
    return read(ports);
  };
  await site.enrol('n1', [at('p99')], NEUTRON);
  await site.ask('n1', 'inspect');
  await site.untilFault('there is no p99');
  expect(await site.timeOut('n1')).toContain('there is no p99');

  const { ports } = await site.rack.api.ok('GET', '/nodes/n1/ports');
  const correction = { op: 'replace', path: '/local_link_connection/port_id', value: 'p1' };
  await site.rack.api.ok('PATCH', `/ports/${ports[0].uuid}`, [correction]);
  await site.boot('n1');
  expect(tor.accessVlans).toEqual({ p1: PROVISIONING });
});

test('a spare NIC that Berth could not close is refused, unless it is unmanaged', async () => {
  const { site } = await startSite();
  const link = { switch_id: '02:00:00:00:00:01', port_id: 'p2' };
  const spare = (more) => ({ pxe_enabled: false, local_link_connection: { ...link, ...more } });
  await site.enrol('n1', [at('p1'), spare()], NEUTRON);
  expect(await site.ask('n1', 'provide')).toMatch(/^400 .*lacks switch_info or port_id/);
  await site.enrol('n2', [at('p3'), spare({ network_type: 'unmanaged' })], NEUTRON);
  await site.boot('n2', 'provide');
});

test('each network interface reaches one kind of network', async () => {
  const { site, tenantNetwork } = await startSite();
  await site.enrol('switched', [at('p1')], NEUTRON);
  await site.enrol('flat');
  const flat = await site.admin.makeNetwork(FLAT);
  expect((await site.attach('switched', flat)).outcome).toMatch(/^400 .*cannot join a flat network/);
  expect((await site.attach('flat', tenantNetwork)).outcome).toMatch(/^400 .*cannot join a VLAN network/);
  expect(await site.ask('flat', 'inspect')).toMatch(/^400 .*cannot join a VLAN network/);
});

test("all of a port group's members go on its VLAN, unless its mode needs more of the switch", async () => {
  const { site, tor, tenantNetwork } = await startSite();
  const { id } = await site.enrol('n1', [], NEUTRON);
  const fields = { node_uuid: id, address: freshMac(), mode: '802.3ad', standalone_ports_supported: false };
  const group = await site.rack.api.ok('POST', '/portgroups', fields);
  for (const port of ['p1', 'p2'])
    await site.rack.addPort(id, { ...at(port), portgroup_uuid: group.uuid, pxe_enabled: false });
  expect((await site.attach('n1', tenantNetwork)).outcome).toMatch(
    /^400 .*mode 802.3ad, which Berth cannot set up/,
  );

  await site.rack.api.ok('PATCH', `/portgroups/${group.uuid}`, [
    { op: 'add', path: '/mode', value: 'active-backup' },
  ]);
  await site.attach('n1', tenantNetwork);
  await site.rack.provision('n1', 'adopt');
  expect(tor.accessVlans).toEqual({ p1: TENANT, p2: TENANT });
});
