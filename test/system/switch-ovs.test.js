import { writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readSwitchPlan } from '../../src/network/index.ts';
import { TrunkedCloud } from '../network/switches/support.js';
import { Lab } from './lab/lab.js';
import { OpenVSwitch } from './lab/ovs-switch.js';

const lab = new Lab();
let tor;

beforeAll(async () => {
  tor = await OpenVSwitch.start(lab.addNamespace('switch'), lab.path('tor'));
  await tor.addBridge('tor');
});
afterAll(() => lab.close());

function planFor(ports, timeoutSeconds = 20) {
  const switches = { tor: { driver: 'ovs', database: tor.database, 'timeout-seconds': timeoutSeconds } };
  const hosts = Object.entries(ports).map(([host, port]) => [host, { physnet1: { switch: 'tor', port } }]);
  writeFileSync(lab.path('plan.json'), JSON.stringify({ switches, hosts: Object.fromEntries(hosts) }));
  return readSwitchPlan(lab.path('plan.json'));
}

function addPort(name, ...settings) {
  return tor.addPort('tor', name, ...settings, '--', 'set', 'Interface', name, 'type=internal');
}

/** A machine that has `address` on VLAN 100, and is cabled to the port of its name. */
async function addHost(name, address) {
  const machine = lab.addNamespace(name);
  await tor.cable('tor', name, { machine, link: 'eth0' }, 'trunks=4095');
  const ovs = await OpenVSwitch.start(machine, lab.path(name));
  await ovs.addBridge('br0');
  await ovs.addPort('br0', 'eth0');
  await ovs.vsctl('set Port br0 tag=100');
  machine.ip(`address add ${address}/24 dev br0`);
  return machine;
}

test('tagged packets cross the switch only while both hosts have a port of the VLAN', async () => {
  const kvm1 = await addHost('kvm1', '192.0.2.1');
  await addHost('kvm2', '192.0.2.2');
  const ping = (seconds) => kvm1.run(['ping', '-c1', `-w${seconds}`, '192.0.2.2']);
  await tor.vsctl('set Port kvm2 trunks=7');
  const cloud = await TrunkedCloud.forTest(await planFor({ kvm1: 'kvm1', kvm2: 'kvm2' }));
  const network = await cloud.network(100);

  const first = await cloud.bind(network, 'kvm1');
  await cloud.settle();
  await expect(ping(1)).rejects.toMatchObject({ code: 1 });

  const second = await cloud.bind(network, 'kvm2');
  await cloud.settle();
  expect(await tor.trunks('kvm2')).toEqual([7, 100]);
  kvm1.ip('neighbour flush all');
  await ping(20);

  await cloud.remove(first);
  await cloud.settle();
  await tor.run(['ovs-appctl', 'revalidator/wait']);
  await expect(ping(1)).rejects.toMatchObject({ code: 1 });
  await cloud.remove(second);
  await cloud.settle();
  expect(await tor.trunks('kvm2')).toEqual([7]);
});

test('a list never becomes all VLANs, and a port that allows all never gets a list', async () => {
  await addPort('listed', 'trunks=7');
  await addPort('open');
  const cloud = await TrunkedCloud.forTest(await planFor({ kvm1: 'listed', kvm2: 'open' }));
  const network = await cloud.network(100);
  const port = await cloud.bind(network, 'kvm1');
  await cloud.bind(network, 'kvm2');
  await cloud.settle();
  expect(await tor.trunks('open')).toEqual([]);
  expect(await cloud.trunk('open')).toMatchObject({ confirmed_vlans: [100], owned_vlans: [] });

  await tor.vsctl('remove Port listed trunks 7');
  await cloud.remove(port);
  await cloud.settle();
  expect(await tor.trunks('listed')).toEqual([4095]);
});

test('nothing is written to a list that has changed since it was read', async () => {
  await addPort('edited', 'trunks=100');
  const driver = (await planFor({ kvm1: 'edited' }, 1)).switches.get('tor');
  const change = { port: 'edited', from: new Set([7, 100]), add: [], remove: [100] };
  await expect(driver.change([change], new AbortController().signal)).rejects.toThrow('no answer within 1 s');
  expect(await tor.trunks('edited')).toEqual([100]);
});

test('a missing port and an access port are reported, and hold up no other', async () => {
  await addPort('access', 'tag=5');
  await addPort('sound', 'trunks=7');
  const cloud = await TrunkedCloud.forTest(await planFor({ kvm1: 'absent', kvm2: 'access', kvm3: 'sound' }));
  const network = await cloud.network(100);
  for (const host of ['kvm1', 'kvm2', 'kvm3']) await cloud.bind(network, host);
  await cloud.errorOn('absent').toContain('no row "absent" in table Port');
  await cloud.errorOn('access').toBe('access is in access mode, and not a trunk');
  await expect.poll(() => tor.trunks('sound'), { timeout: 20_000 }).toEqual([7, 100]);
  expect(await tor.trunks('access')).toEqual([]);
});

test('a change waits out a switch that is away, and a restart of Berth', async () => {
  await addPort('patient', 'trunks=7');
  const plan = await planFor({ kvm1: 'patient' });
  const cloud = await TrunkedCloud.forTest(plan);
  await tor.stopDatabase();
  await cloud.bind(await cloud.network(100), 'kvm1');
  await cloud.errorOn('patient').toContain('database connection failed');
  await cloud.restart(plan);
  await tor.startDatabase();
  await cloud.settle();
  expect(await tor.trunks('patient')).toEqual([7, 100]);
});
