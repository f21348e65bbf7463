// The agent's bridges, tunnels and Open vSwitch ports on two hosts, with namespaces in place of guests.
import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { OWN_GROUP } from '../../src/agent/network/links.ts';
import { linkName } from '../../src/agent/network/names.ts';
import { eventually, killChild, Lab } from './lab/lab.js';
import { bridgeName, ruleOf, segmentOf } from './lab/network-state.js';
import { OpenVSwitch } from './lab/ovs-switch.js';
import { RemoteDriver } from './lab/remote-driver.js';
import { StandIn } from './lab/stand-in.js';

const [BLUE, RED, GROUP] = Array.from({ length: 3 }, () => randomUUID());
const [EAST, WEST] = ['198.51.100.2', '198.51.100.1'];
const [ANN, BOB, OUTSIDER] = ['192.0.2.10', '192.0.2.11', '192.0.2.12'];
const FLAT = { type: 'flat', physicalNetwork: 'physnet1' };
const SECURED = { security: { groupIds: [GROUP], addressPairs: [] } };
const GROUPS = {
  [GROUP]: { rules: [ruleOf('egress'), ruleOf('ingress', { protocol: 6, ports: { first: 80, last: 80 } })] },
};

const lab = new Lab();
const east = {
  options: { bridges: { physnet1: 'br-phys' }, ovsBridges: { trunk: 'br-ex' }, tunnelAddress: EAST },
};
const west = { options: { tunnelAddress: WEST, gateway: true } };
let ovs;
/** On `east` and on `west`. */
let ann;
let bob;
/** A machine on a cable from `east`'s Open vSwitch. */
let outsider;

const vxlan = (id, peers = [EAST, WEST]) => segmentOf(BLUE, { type: 'vxlan', id }, { peers });
const link = (name) => east.machine.links().find(({ ifname }) => ifname === name);
const ownLinks = () => east.machine.linkNames().filter((name) => /^b(rb|v)/.test(name));
const reportOfAnn = async () =>
  (await east.driver.call('network.reports')).find(({ portId }) => portId === ann.portId);

const echoesAtEast = async () => /IcmpInEchos +(\d+)/.exec(await east.machine.run(['nstat', '-asz']))[1];

async function start(host, overrides) {
  await host.driver?.kill();
  host.driver = new RemoteDriver(host.machine, {
    ...ovs.environment,
    PATH: `${lab.path('bin')}:${process.env.PATH}`,
  });
  const options = {
    stateDir: lab.path(host.machine.name),
    accelerator: 'tcg',
    ...host.options,
    ...overrides,
  };
  await host.driver.call('open', options);
}

/** Makes the guest's port on the segment all that the host has. */
function wire(host, guest, segment, id = BLUE) {
  guest.machine.ip('neighbour flush all');
  return host.driver.change(
    { segments: { [id]: segment }, ports: guest.port(id, SECURED), groups: GROUPS },
    0,
  );
}

beforeAll(async () => {
  lab.wire();
  [east.machine, west.machine] = [lab.host, lab.office];
  ovs = await OpenVSwitch.start(east.machine, lab.path('ovs'));
  await ovs.addBridge('br-ex');
  ann = new StandIn(lab, east.machine, [ANN]);
  bob = new StandIn(lab, west.machine, [BOB]);
  outsider = new StandIn(lab, east.machine, [OUTSIDER], (machine) => {
    east.machine.ip(`link add cable up type veth peer name eth0 netns ${machine.name}`);
  });
  await outsider.machine.run(['ethtool', '-K', 'eth0', 'tx', 'off']);
  await ovs.addPort('br-ex', 'cable', 'tag=10');
  await Promise.all([start(east), start(west), ann.ready, bob.ready, outsider.ready]);
});

afterAll(() => lab.close());

test('a host reports its fabrics', async () => {
  expect((await east.driver.call('describeHost')).networks).toEqual({
    physical: ['physnet1', 'trunk'],
    overlay: 'shared',
    dataPlane: {
      fabrics: [
        {
          kind: 'bridge',
          mappings: { physnet1: 'br-phys' },
          segmentTypes: expect.arrayContaining(['flat', 'vxlan']),
        },
        {
          kind: 'ovs',
          mappings: { trunk: 'br-ex' },
          segmentTypes: ['flat', 'vlan'],
          details: { datapath_type: 'netdev' },
        },
      ],
      tunnelAddress: EAST,
      gateway: false,
    },
  });
  expect((await west.driver.call('describeHost')).networks.dataPlane.gateway).toBe(true);
});

test("the previous release's interfaces are left alone until a state is known, and then taken over", async () => {
  const old = bridgeName(randomUUID());
  east.machine.ip(`link add ${old} group ${OWN_GROUP} up type bridge`);
  east.machine.ip('link add brb-operator type bridge');
  east.machine.ip(`link set ${ann.tap} master br-phys up`);
  await start(east);
  expect([await ann.ping('192.0.2.1'), link(old)?.ifname]).toEqual([true, old]);

  await wire(east, ann, segmentOf(BLUE, FLAT));
  expect([link(ann.tap).master, link(old), await ann.ping('192.0.2.1')]).toEqual([
    bridgeName(BLUE),
    undefined,
    true,
  ]);
  east.machine.ip('link delete brb-operator');
});

test("a flat segment leaves the operator's bridge its MTU and address, and is filtered", async () => {
  const cable = link('phys');
  await wire(east, ann, segmentOf(BLUE, FLAT, { mtu: 1450 }));
  await expect(lab.office.run(['ping', '-c', '1', '-W', '0.3', ANN])).rejects.toMatchObject({ code: 1 });
  expect(await ann.ping('192.0.2.1')).toBe(true);
  expect(link('br-phys')).toMatchObject({ mtu: 1500, address: cable.address });
});

test("a port is at fault while the operator's bridge is down", async () => {
  east.machine.ip('link set br-phys down');
  onTestFinished(() => east.machine.ip('link set br-phys up'));
  await wire(east, ann, segmentOf(BLUE, FLAT));
  expect(await reportOfAnn()).toMatchObject({ wired: false, fault: 'Bridge br-phys is down.' });
});

test('a guest whose bridge has gone does not reach the host', async () => {
  await wire(east, ann, segmentOf(BLUE, FLAT));
  const before = await echoesAtEast();
  east.machine.ip(`link delete ${bridgeName(BLUE)}`);
  ann.machine.ip(`route add ${EAST} dev eth0`);
  onTestFinished(() => ann.machine.ip(`route delete ${EAST}`));
  await ann.ping(EAST, 0.3);
  expect(await echoesAtEast()).toBe(before);
});

describe('VXLAN', () => {
  beforeEach(() => Promise.all([wire(east, ann, vxlan(7)), wire(west, bob, vxlan(7))]));

  test('joins guests on two hosts, under their security groups', async () => {
    await ann.reaches(BOB, 80);
    await bob.reaches(ANN, 80);
    await ann.isKeptFrom(BOB, 22);
    expect(ownLinks().flatMap((name) => link(name).addr_info)).toEqual([]);
  });

  test('keeps segments apart, and passes an id on to a new segment', async () => {
    await wire(east, ann, vxlan(8), RED);
    await ann.isKeptFrom(BOB, 80);
    await wire(east, ann, vxlan(8));
    expect(await reportOfAnn()).toMatchObject({ wired: true });
  });

  test('neither hears nor sends to a host that is no longer a peer', async () => {
    await bob.reaches(ANN, 80);
    await east.driver.change({ segments: { [BLUE]: vxlan(7, [EAST]) } });
    await bob.isKeptFrom(ANN, 80);
    expect(await east.machine.run(['bridge', 'fdb', 'show'])).not.toContain(WEST);
  });

  test('loses no packet and no connection while an agent restarts', async () => {
    const connection = await ann.reaches(BOB, 80);
    await west.driver.change({ groups: { [GROUP]: { rules: [ruleOf('ingress')] } } });
    const indexes = () => ownLinks().map((name) => link(name).ifindex);
    const before = indexes();
    const ping = ann.machine.spawn(['ping', '-i', '0.005', BOB]);
    await eventually(() => expect(ping.output).toContain('icmp_seq'));
    await start(east);
    expect(await reportOfAnn()).toMatchObject({ wired: true });
    await wire(east, ann, vxlan(7));
    await killChild(ping);
    const answered = ping.output
      .match(/(?<=icmp_seq=)\d+(?= )/g)
      .map(Number)
      .sort((a, b) => a - b);
    expect(answered).toEqual(answered.map((_, index) => index + 1));
    expect([indexes(), await ann.stillTalks(connection)]).toEqual([before, true]);
  });

  test('is rebuilt from the saved state after a restart of the host', async () => {
    await east.driver.kill();
    for (const name of ownLinks()) east.machine.ip(`link delete ${name}`);
    await start(east);
    await ann.reaches(BOB, 80);
  });

  test('is repaired after others have changed it', async () => {
    const tunnel = linkName('tunnel', BLUE);
    await east.machine.run(['bridge', 'fdb', 'delete', '00:00:00:00:00:00', 'dev', tunnel, 'dst', WEST]);
    east.machine.ip(`link set ${tunnel} nomaster`);
    east.machine.ip(`link set ${bridgeName(BLUE)} down mtu 1000`);
    await east.driver.call('network.repair');
    await ann.reaches(BOB, 80);
    expect(link(bridgeName(BLUE))).toMatchObject({ mtu: 1450, addr_info: [] });
  });

  test('carries on through a repair that fails', async () => {
    mkdirSync(lab.path('bin'));
    onTestFinished(() => rmSync(lab.path('bin'), { recursive: true }));
    symlinkSync('/bin/false', lab.path('bin/tc'));
    await east.driver.call('network.repair');
    expect(driverReport(ann.portId).fault).toContain('tc failed');
    expect(link(ann.tap).master).toBe(bridgeName(BLUE));
    await ann.reaches(BOB, 80);
  });

  test("says so when the tunnel's interface is down", async () => {
    east.machine.ip('link set mgmt down');
    onTestFinished(() => east.machine.ip('link set mgmt up'));
    await east.driver.call('network.repair');
    expect((await reportOfAnn()).fault).toBe("The tunnel's interface mgmt is down.");
  });

  test("goes on while the kernel refuses another segment, and that one's ports say why", async () => {
    east.machine.ip('link add operators type vxlan id 9 dstport 4789');
    const [portId, other] = [randomUUID(), randomUUID()];
    const segments = { [RED]: vxlan(9), [other]: vxlan(10) };
    await east.driver.change({ segments, ports: { [portId]: ann.port(RED)[ann.portId] } });
    expect(driverReport(portId)).toEqual({
      portId,
      wired: false,
      fault: expect.stringMatching(/^ip failed: .*exists/),
    });
    expect(link(linkName('tunnel', other)).master).toBe(bridgeName(other));
    await ann.reaches(BOB, 80);

    east.machine.ip('link delete operators');
    await eventually(() => expect(driverReport(portId)).toEqual({ portId, wired: false }));
  });

  test('reports an obstacle as the fault', async () => {
    await east.driver.change({ ports: ann.port(BLUE, { obstacle: 'The switch is away.' }) });
    expect(await reportOfAnn()).toMatchObject({ wired: false, fault: 'The switch is away.' });
  });

  test.each([
    [{ mtu: 1500 }, 'The tunnel needs an MTU of 1550, but mgmt carries only 1500.'],
    [{ peers: ['2001:db8::2'] }, `Tunnel address ${EAST} cannot reach 2001:db8::2, of another IP version.`],
  ])('says why it cannot carry %j', async (overrides, fault) => {
    await wire(east, ann, { ...vxlan(7), ...overrides });
    expect(await reportOfAnn()).toMatchObject({ wired: false, fault });
  });

  test('runs over IPv6', async () => {
    const peers = ['2001:db8::1', '2001:db8::2'];
    for (const [index, [host, guest]] of [
      [east, ann],
      [west, bob],
    ].entries()) {
      host.machine.ip('link set mgmt mtu 1520');
      host.machine.ip(`address add ${peers[index]}/64 dev mgmt nodad`);
      await start(host, { tunnelAddress: peers[index] });
      await wire(host, guest, vxlan(7, peers));
    }
    await ann.reaches(BOB, 80);
  });

  const driverReport = (id) => east.driver.reports.findLast(({ portId }) => portId === id);
});

describe('Open vSwitch', () => {
  const vlan = (id) => segmentOf(BLUE, { type: 'vlan', physicalNetwork: 'trunk', id }, { mtu: 1450 });

  test('carries a VLAN, under the security groups, and no other', async () => {
    await wire(east, ann, vlan(10));
    await outsider.reaches(ANN, 80);
    await outsider.isKeptFrom(ANN, 22);
    expect(link('br-ex').mtu).toBe(1500);
    await wire(east, ann, vlan(11), RED);
    await ann.isKeptFrom(OUTSIDER, 80);
  });

  test('gives a guest no way to the host', async () => {
    await wire(east, ann, vlan(10));
    await east.driver.change({ ports: ann.port(BLUE) });
    const outer = link(linkName('outer', BLUE));
    const before = await echoesAtEast();
    east.machine.ip(`route add ${ANN} dev ${outer.ifname}`);
    ann.machine.ip(`route add ${EAST} dev eth0`);
    // The lab's own cable would answer, as any port of a switch in user space does.
    east.machine.ip('link set cable arp off');
    await ann.ping(EAST, 0.3);
    expect(ann.machine.ip(`neighbour show ${EAST}`)).not.toContain(outer.address);
    ann.machine.ip(`neighbour replace ${EAST} lladdr ${outer.address} dev eth0`);
    await ann.ping(EAST, 0.3);
    expect(await echoesAtEast()).toBe(before);
  });

  test('carries a flat segment untagged', async () => {
    await wire(east, ann, segmentOf(RED, { type: 'flat', physicalNetwork: 'trunk' }), RED);
    await ann.isKeptFrom(OUTSIDER, 80);
    await ovs.vsctl('clear Port cable tag');
    await ann.reaches(OUTSIDER, 80);
  });

  test('that is away is a fault until it is back', async () => {
    await ovs.stopDatabase();
    await wire(east, ann, vlan(10));
    expect((await reportOfAnn()).fault).toContain('ovs-vsctl failed');
    await ovs.startDatabase();
    await eventually(async () => expect(await reportOfAnn()).toMatchObject({ wired: true }));
  });

  test("keeps only the operator's ports once the state is empty", async () => {
    await east.driver.change({}, 0);
    expect([await ovs.vsctl('list-ports br-ex'), ownLinks()]).toEqual(['cable', []]);
  });

  test('must have the bridge that the operator names', async () => {
    const refusal = 'There is no Open vSwitch bridge "br-none" for physical network "trunk".';
    await expect(start(east, { ovsBridges: { trunk: 'br-none' } })).rejects.toThrow(refusal);
  });
});
