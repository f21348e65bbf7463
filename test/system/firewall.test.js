// The agent's firewall on one host, with real nftables and namespaces in place of guests.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { arp, BROADCAST, ethernet, icmpv6, labelOf, labelsIn, udp } from './lab/frames.js';
import { eventually, Lab } from './lab/lab.js';
import { ruleOf, segmentOf } from './lab/network-state.js';
import { RemoteDriver } from './lab/remote-driver.js';
import { StandIn } from './lab/stand-in.js';

const [BLUE, RED, CLIENTS, SERVERS] = Array.from({ length: 4 }, () => randomUUID());
const [CLIENT, CLIENT6, SERVER, SERVER6] = ['10.0.0.1', 'fd00::1', '10.0.0.2', 'fd00::2'];
const [OPEN, OPEN6] = ['10.0.0.3', 'fd00::3'];
const OTHER_MAC = 'fa:16:3e:00:00:99';
const ALL_OUT = [ruleOf('egress'), ruleOf('egress', { ipVersion: 6 })];
const ALL_IN = [ruleOf('ingress'), ruleOf('ingress', { ipVersion: 6 })];

const lab = new Lab();
let driver;
let client;
let server;
/** It has no port security. */
let open;

const secured = (groupId, addressPairs = []) => ({ security: { groupIds: [groupId], addressPairs } });
const tcp = (first, last = first) => ({ protocol: 6, ports: { first, last } });
const allow = (groupId, ...rules) => driver.change({ groups: { [groupId]: { rules } } });

async function startDriver() {
  driver = new RemoteDriver(lab.host);
  await driver.call('open', { stateDir: lab.path('state'), accelerator: 'tcg' });
}

beforeAll(async () => {
  lab.wire();
  // As on a host whose operator has turned it off: the agent's bridges must not depend on it.
  await lab.host.run([
    'sysctl',
    'net.bridge.bridge-nf-call-iptables=0',
    'net.bridge.bridge-nf-call-ip6tables=0',
  ]);
  client = new StandIn(lab, lab.host, [CLIENT, CLIENT6]);
  server = new StandIn(lab, lab.host, [SERVER, SERVER6]);
  open = new StandIn(lab, lab.host, [OPEN, OPEN6]);
  await Promise.all([startDriver(), client.ready, server.ready, open.ready]);
});

beforeEach(async () => {
  const segments = {
    [BLUE]: segmentOf(BLUE, { type: 'vxlan', id: 1 }),
    [RED]: segmentOf(RED, { type: 'vxlan', id: 2 }),
  };
  const ports = {
    ...client.port(BLUE, secured(CLIENTS)),
    ...server.port(BLUE, secured(SERVERS)),
    ...open.port(BLUE),
  };
  await driver.change(
    { segments, ports, groups: { [CLIENTS]: { rules: ALL_OUT }, [SERVERS]: { rules: [] } } },
    0,
  );
  expect(await driver.call('network.reports')).toEqual(
    Object.keys(ports).map((portId) => ({ portId, wired: true })),
  );
});

afterAll(() => lab.close());

describe('security groups', () => {
  test('let in only what a rule allows, and let its replies out', async () => {
    await client.isKeptFrom(SERVER, 80);
    await allow(
      SERVERS,
      ruleOf('ingress', tcp(79, 81)),
      ruleOf('ingress', { ...tcp(22), ipVersion: 6, protocol: 17 }),
    );
    await client.reaches(SERVER, 80);
    await client.reaches(SERVER6, 22, 'udp');
    await client.isKeptFrom(SERVER, 22);
    await client.isKeptFrom(SERVER, 80, 'udp');
    await client.isKeptFrom(SERVER6, 80);
    await server.isKeptFrom(OPEN, 80);
  });

  test("need both the sender's and the receiver's consent", async () => {
    await allow(SERVERS, ruleOf('ingress', { remoteCidr: `${CLIENT}/32` }));
    await allow(CLIENTS, ruleOf('egress', { ...tcp(22), remoteCidr: '10.0.0.0/24' }));
    await client.reaches(SERVER, 22);
    await client.isKeptFrom(SERVER, 80);
    await open.isKeptFrom(SERVER, 22);
  });

  test('tell ICMP types apart', async () => {
    const echo = (ipVersion, protocol, type, code) =>
      ruleOf('ingress', { ipVersion, protocol, icmp: { type, code } });
    await allow(SERVERS, echo(4, 1, 13, null), echo(6, 58, 128, 1));
    expect([await client.ping(SERVER, 0.3), await client.ping(SERVER6, 0.3)]).toEqual([false, false]);
    await allow(SERVERS, echo(4, 1, 8, null), echo(6, 58, 128, 0));
    expect([await client.ping(SERVER), await client.ping(SERVER6)]).toEqual([true, true]);
  });

  test('cut the connections that only a removed rule allowed', async () => {
    await allow(SERVERS, ruleOf('ingress', tcp(22)), ruleOf('ingress', tcp(80)));
    const [kept, cut] = [await client.reaches(SERVER, 22), await client.reaches(SERVER, 80)];
    await allow(SERVERS, ruleOf('ingress', tcp(1, 30)), ...ALL_OUT);
    expect([await client.stillTalks(kept), await client.isCutOff(cut)]).toEqual([true, true]);
  });

  test("follow a remote group's members, and cut off one that leaves", async () => {
    const member = (...addresses) => ({ groupIds: [CLIENTS], addresses });
    await allow(SERVERS, ...ALL_IN.map((rule) => ({ ...rule, remoteGroupId: CLIENTS })));
    await client.isKeptFrom(SERVER, 80);
    await driver.change({
      members: { [client.portId]: member(CLIENT, CLIENT6), [open.portId]: member('10.0.0.0/30', OPEN) },
    });
    const [kept, cut] = [await client.reaches(SERVER, 80), await open.reaches(SERVER, 80)];
    await client.reaches(SERVER6, 80);
    await driver.change({ members: { [open.portId]: null } });
    expect([await client.stillTalks(kept), await open.isCutOff(cut)]).toEqual([true, true]);
  });

  test('keep the connections of each segment apart', async () => {
    await client.reaches(OPEN, 80);
    await driver.change({ ports: { ...client.port(RED, secured(CLIENTS)), ...open.port(RED) } });
    await client.reaches(OPEN, 80);
    const table = await lab.host.run(['conntrack', '-L', '-p', 'tcp', '-s', CLIENT, '-d', OPEN]);
    expect(new Set(table.match(/zone=\d+/g)).size).toBe(2);
  });
});

describe('frames', () => {
  /** Sends each frame under its key as label, and returns the labels that arrived before a last frame that must. */
  async function delivered(sender, receiver, frames) {
    const run = `r${randomUUID().slice(0, 8)}`;
    const all = {
      ...frames,
      last: (label) => ethernet(sender.mac, BROADCAST, arp(sender.mac, sender.addresses[0], label)),
    };
    await sender.call('send', ...Object.entries(all).map(([name, frame]) => frame(`${run} ${name}`)));
    return eventually(async () => {
      const labels = labelsIn(await receiver.call('received')).filter((label) => label.startsWith(run));
      expect(labels).toContain(`${run} last`);
      return labels.slice(0, -1).map((label) => label.slice(run.length + 1));
    });
  }

  const from =
    (mac, body, ...args) =>
    (label) =>
      ethernet(mac, BROADCAST, body(...args, label));
  const datagram = (mac, source) =>
    from(mac, udp, [source, 9], [source.includes(':') ? 'ff02::1' : '10.0.0.255', 9]);
  const tagged = (mac, tag, source) => (label) =>
    ethernet(mac, BROADCAST, tag + udp([source, 9], ['10.0.0.255', 9], label));

  test("leave a port only from the port's own addresses", async () => {
    const { mac } = client;
    const own = {
      ipv4: datagram(mac, CLIENT),
      ipv6: datagram(mac, CLIENT6),
      probe: from(mac, arp, mac, '0.0.0.0'),
      advertisement: from(mac, icmpv6, CLIENT6, 'ff02::1', 136, CLIENT6),
    };
    const forged = {
      'other mac': datagram(OTHER_MAC, CLIENT),
      'other ipv4': datagram(mac, SERVER),
      'other ipv6': datagram(mac, SERVER6),
      'other link-local': datagram(mac, 'fe80::1'),
      'no ipv4': datagram(mac, '0.0.0.0'),
      'no ipv6': datagram(mac, '::'),
      'arp for other address': from(mac, arp, mac, SERVER),
      'arp for other mac': from(mac, arp, OTHER_MAC, CLIENT),
      'other advertisement': from(mac, icmpv6, CLIENT6, 'ff02::1', 136, SERVER6),
      'not ip': from(mac, (label) => `88b5${labelOf(label)}`),
    };
    expect(await delivered(client, open, { ...forged, ...own })).toEqual(Object.keys(own));
  });

  test('may come from an allowed address pair', async () => {
    const pairs = [
      { macAddress: OTHER_MAC, address: '10.0.0.64/26' },
      { macAddress: client.mac, address: 'fd00::100/120' },
      { macAddress: client.mac, address: '10.0.0.0/31' },
    ];
    await driver.change({ ports: client.port(BLUE, secured(CLIENTS, pairs)) });
    const paired = {
      ipv4: datagram(OTHER_MAC, '10.0.0.70'),
      arp: from(OTHER_MAC, arp, OTHER_MAC, '10.0.0.70'),
      advertisement: from(client.mac, icmpv6, 'fd00::1ff', 'ff02::1', 136, 'fd00::1ff'),
    };
    const forged = {
      'wrong mac': datagram(client.mac, '10.0.0.70'),
      'wrong address': datagram(OTHER_MAC, CLIENT),
      above: from(client.mac, icmpv6, CLIENT6, 'ff02::1', 136, 'fd00::200'),
      below: from(client.mac, icmpv6, CLIENT6, 'ff02::1', 136, 'fd00::ff'),
    };
    expect(await delivered(client, open, { ...forged, ...paired })).toEqual(Object.keys(paired));
  });

  const serving = ({ mac, addresses: [ipv4, ipv6] }) => ({
    offer: from(mac, udp, [ipv4, 67], ['255.255.255.255', 68]),
    offer6: from(mac, udp, [ipv6, 547], ['ff02::1', 546]),
    router: from(mac, icmpv6, ipv6, 'ff02::1', 134, '::'),
  });

  test('of a DHCP server or a router never leave a secured port, and always reach one', async () => {
    const redirect = from(client.mac, icmpv6, CLIENT6, 'ff02::1', 137, CLIENT6);
    expect(await delivered(client, open, { ...serving(client), redirect })).toEqual([]);
    const frames = { ...serving(open), other: datagram(open.mac, OPEN) };
    expect(await delivered(open, server, frames)).toEqual(['offer', 'offer6', 'router']);
  });

  test('of a DHCP client and of neighbour discovery need no rule', async () => {
    const { mac } = server;
    const linkLocal = server.machine.links()[1].addr_info.find(({ scope }) => scope === 'link').local;
    const needed = {
      discover: from(mac, udp, ['0.0.0.0', 68], ['255.255.255.255', 67]),
      solicit: from(mac, udp, [linkLocal, 546], ['ff02::1:2', 547]),
      router: from(mac, icmpv6, linkLocal, 'ff02::2', 133, '::'),
      duplicate: from(mac, icmpv6, '::', 'ff02::1:ff00:2', 135, SERVER6),
    };
    expect(await delivered(server, open, { other: datagram(mac, SERVER), ...needed })).toEqual(
      Object.keys(needed),
    );
  });

  test('with a VLAN tag pass from no guest', async () => {
    const tags = ({ mac, addresses: [address] }) => ({
      vlan: tagged(mac, '8100000a', address),
      priority: tagged(mac, '81000000', address),
      outer: tagged(mac, '88a8000a', address),
    });
    await driver.change({ ports: server.port(BLUE) });
    expect(await delivered(client, open, tags(client))).toEqual([]);
    expect(await delivered(open, server, { ...tags(open), forged: datagram(OTHER_MAC, CLIENT) })).toEqual([
      'forged',
    ]);
  });

  test('for an unknown address are not flooded to a secured port', async () => {
    await allow(SERVERS, ...ALL_IN);
    const to = (mac) => (label) => ethernet(open.mac, mac, udp([OPEN, 9], [SERVER, 9], label));
    expect(await delivered(open, server, { unknown: to('fa:16:3e:00:00:77'), own: to(server.mac) })).toEqual([
      'own',
    ]);
  });
});

describe('a port carries nothing', () => {
  test.each([
    ['while it is disabled', () => client.port(BLUE, { enabled: false }), undefined],
    ['once it has left the state', () => ({ [client.portId]: null }), undefined],
    [
      'if its group is missing',
      () => client.port(BLUE, secured(RED)),
      expect.stringContaining('lacks security group'),
    ],
    [
      'if an address of it is malformed',
      () => client.port(BLUE, secured(CLIENTS, [{ macAddress: OTHER_MAC, address: '10.0.0.9 } accept' }])),
      expect.stringContaining('malformed IP address'),
    ],
  ])('%s', async (_, ports, fault) => {
    await allow(SERVERS, ...ALL_IN);
    const connection = await client.reaches(SERVER, 80);
    await driver.change({ ports: ports() });
    expect(driver.reports.at(-1)).toEqual({ portId: client.portId, wired: false, fault });
    expect(await client.isCutOff(connection)).toBe(true);
    await open.reaches(SERVER, 80);
  });
});

describe('the tables', () => {
  const listing = async () => (await lab.host.run(['nft', 'list', 'ruleset'])).split('\n').sort();

  test('come out the same whether amended or loaded afresh', async () => {
    const amended = await listing();
    await driver.kill();
    await lab.host.run(['nft', 'flush', 'ruleset']);
    await startDriver();
    expect(await listing()).toEqual(amended);
  });

  test('are rewritten in place by a new agent, which clears out what is left over', async () => {
    const tables = () => lab.host.run(['nft', '--handle', 'list', 'chains']);
    const before = await tables();
    await lab.host.run(['nft', 'add chain inet berth leftover; add rule inet berth leaving jump leftover']);
    await driver.kill();
    await startDriver();
    expect(await tables()).toBe(before);
  });

  test("are not rewritten after the agent's own changes, and those do not hide another's", async () => {
    const handles = () => lab.host.run(['nft', '--handle', 'list ruleset']);
    await driver.call('network.repair');
    await allow(SERVERS, ruleOf('ingress', tcp(22)));
    const before = await handles();
    await driver.call('network.repair');
    expect(await handles()).toBe(before);

    await lab.host.run(['nft', 'flush chain inet berth leaving']);
    await allow(SERVERS, ruleOf('ingress', tcp(23)));
    const leaving = () => lab.host.run(['nft', 'list chain inet berth leaving']);
    expect(await leaving()).not.toContain('drop');
    await driver.call('network.repair');
    expect(await leaving()).toContain('drop');
  });

  test("are repaired, and the operator's are left alone", async () => {
    await lab.host.run(['nft', 'add table inet operator']);
    await driver.call('network.repair');
    const before = await listing();
    await lab.host.run(['nft', 'flush chain inet berth leaving']);
    await driver.call('network.repair');
    expect(await listing()).toEqual(before);

    await lab.host.run(['nft', 'delete table bridge berth']);
    await allow(SERVERS, ruleOf('ingress', tcp(22)));
    await client.isKeptFrom(SERVER, 80);
  });
});
