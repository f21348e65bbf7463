// A bridge host and an Open vSwitch host on one switch, and a third that is not. The tests are one story, in order.
import { writeFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { ask, Guest, PingStream } from './lab/guest.js';
import { eventually } from './lab/lab.js';
import {
  addLookAlikes,
  addStaleThings,
  everythingOn,
  lookAlikesOn,
  ownLinksOn,
  STALE,
} from './lab/leftovers.js';
import { OpenVSwitch } from './lab/ovs-switch.js';
import { change, make, makeNetwork, makePort, remove, Site, show } from './lab/site.js';

const VLAN = 100;
/** The operator's own VLAN on the trunk. */
const KEPT = 7;

const site = new Site();
let admin, tor, bridged, switched, unplugged, metal, lookAlikes;
let lan, overlay, onBridge, onOvs;

const trunk = () => tor.trunks('to-switched');

/**
 * The switch trunks VLANs to `switched`. Its other ports are access ports of one VLAN, so that `bridged` needs no 802.1Q
 * in its kernel, and sees a flat network.
 */
async function layCables() {
  site.wire();
  [bridged, switched, unplugged] = ['bridged', 'switched', 'unplugged'].map((name) => site.addHost(name));
  metal = site.addNamespace('metal');
  [tor, switched.ovs] = await Promise.all([
    OpenVSwitch.start(site.addNamespace('tor'), site.path('tor')),
    OpenVSwitch.start(switched.machine, site.path('ovs')),
  ]);
  await tor.addBridge('tor');
  await tor.cable('tor', 'to-switched', { machine: switched.machine, link: 'phys' }, `trunks=${KEPT}`);
  await tor.cable('tor', 'to-bridged', { machine: bridged.machine, link: 'phys' }, `tag=${VLAN}`);
  await tor.cable('tor', 'to-office', { machine: site.office, link: 'phys' }, `tag=${VLAN}`);
  await tor.cable('tor', 'to-metal', { machine: metal, link: 'eth0' }, `tag=${VLAN}`);
  site.office.ip('address add 192.0.2.1/24 dev phys');

  bridged.bridge('access', 'phys');
  await switched.ovs.addBridge('br-ovs');
  await switched.ovs.addPort('br-ovs', 'phys');
  switched.flags.push('--ovs-bridge', 'trunk=br-ovs');
  switched.environment = switched.ovs.environment;
  for (const host of site.hosts) host.flags.push('--tunnel-address', host.address);
}

beforeAll(async () => {
  await layCables();
  await addLookAlikes(switched);
  lookAlikes = await lookAlikesOn(switched);
  const plan = {
    switches: { tor: { driver: 'ovs', database: tor.database } },
    hosts: { switched: { trunk: { switch: 'tor', port: 'to-switched' } } },
  };
  writeFileSync(site.path('switches.json'), JSON.stringify(plan));
  await site.open('--switches', site.path('switches.json'), '--vlan-ranges', `trunk:${VLAN}:${VLAN + 9}`);
  admin = site.admin;

  const segments = [
    { 'provider:network_type': 'vlan', 'provider:physical_network': 'trunk' },
    { 'provider:network_type': 'flat', 'provider:physical_network': 'access' },
  ];
  lan = await makeNetwork(
    admin,
    { segments },
    { cidr: '192.0.2.0/24', allocation_pools: [{ start: '192.0.2.100', end: '192.0.2.199' }] },
  );
  overlay = await makeNetwork(admin, {}, { cidr: '10.0.0.0/24', gateway_ip: null });
  const [{ id }] = (await admin.network.ok('GET', '/security-groups?name=default')).security_groups;
  const ssh = { direction: 'ingress', protocol: 'tcp', port_range_min: 22, port_range_max: 22 };
  await make(admin, 'security_group_rule', { security_group_id: id, ...ssh });
});

afterEach(({ task }) => site.explainFailure({ task }));
afterAll(() => site.close());

async function createGuest(name, host, number) {
  const ports = [
    await makePort(admin, lan, `192.0.2.${number}`),
    await makePort(admin, overlay, `10.0.0.${number}`),
  ];
  return new Guest(site, admin, name).create(ports, { host });
}

async function settled(id) {
  await eventually(async () => expect((await admin.show(id)).status).not.toBe('BUILD'));
  return admin.show(id);
}

async function destroy(...ids) {
  for (const id of ids) await admin.compute.ok('DELETE', `/servers/${id}`);
  for (const id of ids)
    await eventually(async () => expect((await admin.compute.get(`/servers/${id}`)).status).toBe(404));
}

test("each host binds the segment that it can carry, and the trunk gains the VLAN with the host's first port", async () => {
  expect(lan.segments[0]['provider:segmentation_id']).toBe(VLAN);
  onBridge = await createGuest('on-bridge', bridged, 11);
  await settled(onBridge.id);
  expect(await show(admin, 'port', onBridge.port)).toMatchObject({
    status: 'ACTIVE',
    'binding:vif_type': 'bridge',
  });
  expect(await trunk()).toEqual([KEPT]);

  onOvs = await createGuest('on-ovs', switched, 12);
  await settled(onOvs.id);
  expect(await trunk()).toEqual([KEPT, VLAN]);
  expect(await show(admin, 'port', onOvs.port)).toMatchObject({
    status: 'ACTIVE',
    'binding:vif_type': 'ovs',
  });
});

test('their guests talk through the switch, and over VXLAN', async () => {
  await Promise.all([onBridge.logIn(), onOvs.logIn()]);
  for (const net of ['192.0.2', '10.0.0']) {
    expect(await ask(onBridge, `${net}.12`)).toBe(`on-ovs sees ${net}.11`);
    expect(await ask(onOvs, `${net}.11`)).toBe(`on-bridge sees ${net}.12`);
  }
  expect(await onOvs.run(['ping -c1 -W30 -s1472', onBridge.address])).toContain('1 packets received');
});

test('the host without the physical network is never chosen, although it is the emptiest', async () => {
  const onOverlay = await settled(await admin.create({ networks: [{ uuid: overlay.id }] }));
  expect(onOverlay).toMatchObject({ status: 'ACTIVE', 'OS-EXT-SRV-ATTR:host': 'unplugged' });
  await destroy(onOverlay.id);

  const ids = await Promise.all([1, 2].map(() => admin.create({ networks: [{ uuid: lan.id }] })));
  for (const server of await Promise.all(ids.map(settled)))
    expect(server, server.fault?.message).toMatchObject({
      status: 'ACTIVE',
      'OS-EXT-SRV-ATTR:host': expect.toBeOneOf(['bridged', 'switched']),
    });
  await destroy(...ids);
  expect(await trunk()).toEqual([KEPT, VLAN]);
});

test('a server that asks for that host is told why not, and a port bound there by hand reads binding_failed', async () => {
  const reason = 'cannot reach trunk or access';
  const server = await settled(await admin.create({ networks: [{ uuid: lan.id }], host: 'unplugged' }));
  expect(server).toMatchObject({ status: 'ERROR', fault: { message: expect.stringContaining(reason) } });

  const port = await makePort(admin, lan, '192.0.2.13');
  expect(await change(admin, 'port', port, { 'binding:host_id': 'unplugged' })).toMatchObject({
    status: 'DOWN',
    'binding:vif_type': 'binding_failed',
    'binding:vif_details': { failure_reason: expect.stringContaining(reason) },
  });
  await eventually(() => expect(ownLinksOn(unplugged)).toBe(''));
  await remove(admin, 'port', port);
});

/** The address that a DHCP client with this MAC is given, if any. */
async function leaseFor(mac, tries) {
  metal.ip(`link set eth0 address ${mac}`);
  const client = `busybox udhcpc -i eth0 -f -q -n -s /bin/true -T 1 -t ${tries} 2>&1 || true`;
  return /lease of (\S+) obtained/.exec(await metal.run(['sh', '-c', client]))?.[1];
}

test("a machine on the wire gets an unbound port's address by DHCP, and after a MAC change only the new MAC does", async () => {
  const [before, after] = ['52:54:00:00:00:01', '52:54:00:00:00:02'];
  const port = await makePort(admin, lan, '192.0.2.50', { mac_address: before });
  expect(await leaseFor(before, 60)).toBe('192.0.2.50');
  expect(await leaseFor(after, 1)).toBeUndefined();

  // The old lease has twelve hours to run.
  await change(admin, 'port', port, { mac_address: after });
  expect(await leaseFor(after, 60)).toBe('192.0.2.50');
  expect(await leaseFor(before, 2)).toBeUndefined();
  expect(await leaseFor(after, 60)).toBe('192.0.2.50');
  await remove(admin, 'port', port);
});

test.each(['SIGTERM', 'SIGKILL'])(
  'after %s, the Open vSwitch host drops only what is unwanted, and no ping',
  async (signal) => {
    const ovsPorts = async () => (await switched.ovs.vsctl('list-ports br-ovs')).split('\n');
    const portsBefore = await ovsPorts();
    const spare = await make(admin, 'network', {
      'provider:network_type': 'vlan',
      'provider:physical_network': 'trunk',
    });
    const port = await make(admin, 'port', { network_id: spare.id, 'binding:host_id': 'switched' });
    await eventually(async () => {
      expect(await ovsPorts()).toHaveLength(portsBefore.length + 1);
      expect(await trunk()).toEqual([KEPT, VLAN, spare['provider:segmentation_id']]);
    });
    const stream = await PingStream.start(onOvs, onBridge.address);

    await Promise.all([bridged.stop(signal), switched.stop(signal)]);
    await remove(admin, 'port', port);
    await remove(admin, 'network', spare);
    await addStaleThings(switched);
    await stream.flows();
    await Promise.all([bridged.start(), switched.start()]);

    await eventually(async () => {
      expect(await ovsPorts()).toEqual(portsBefore);
      expect(ownLinksOn(switched)).toBe('bdh bdh brb brb bvi bvo bvx tap tap');
      expect(await everythingOn(switched)).not.toContain(STALE);
      expect(await trunk()).toEqual([KEPT, VLAN]);
    });
    expect(await lookAlikesOn(switched)).toEqual(lookAlikes);
    await stream.expectNoLoss();
  },
);

test("the trunk loses the VLAN after the host's last port, and the host is as it was", async () => {
  await destroy(onOvs.id);
  await eventually(async () => {
    expect(await trunk()).toEqual([KEPT]);
    expect(ownLinksOn(switched)).toBe('');
    expect(await switched.ovs.vsctl('show')).not.toContain(`tag: ${VLAN}`);
  });
  expect(await lookAlikesOn(switched)).toEqual(lookAlikes);
  expect(await onBridge.ping('192.0.2.1')).toBe(true);
});
