import { randomUUID } from 'node:crypto';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { isAlive, kill } from '../../src/agent/process.ts';
import { port, segment, subnet } from '../agent/network/states.js';
import { killChild, Lab } from './lab/lab.js';
import { ServiceHost, soon } from './lab/service-host.js';

/** Answers each datagram with the machine's name and the address that it came from. */
const MIRROR = `
  import { createSocket } from 'node:dgram';
  const socket = createSocket('udp4');
  socket.on('message', (_, from) => socket.send(process.argv[1] + ' saw ' + from.address, from.port, from.address));
  socket.bind(7, () => console.log('ready'));`;
/** Always from one port, so that a tracked connection is used again. */
const SEND = `
  use IO::Socket::INET; alarm 5;
  my $socket = IO::Socket::INET->new(PeerAddr => "$ARGV[0]:7", LocalPort => 4000, Proto => 'udp') or die $!;
  $socket->send('?');`;
const ASK = `${SEND} $socket->recv(my $answer, 100); print $answer;`;

const lab = new Lab();
const host = new ServiceHost(lab);
const slaac = { addressMode: 'slaac', advertisementMode: 'slaac', dnsServers: ['10.0.0.53'] };
const external = segment([subnet('192.0.2.0/24', '192.0.2.1'), subnet('2001:db8::/64', '2001:db8::1')], 1500);
const blue = segment([subnet('10.0.0.0/24', '10.0.0.1'), subnet('2001:db8:b::/64', '2001:db8:b::1', slaac)]);
const green = segment([subnet('10.0.1.0/24', '10.0.1.1')]);
const gatewayPort = port('router', external, ['192.0.2.10', '2001:db8::10']);
const bluePort = port('router', blue, ['10.0.0.1', '2001:db8:b::1']);
const greenPort = port('router', green, ['10.0.1.1']);
const floatingPort = port('floating', external, ['192.0.2.20']);
const ports = [gatewayPort, bluePort, greenPort, floatingPort];
const router = {
  id: randomUUID(),
  enabled: true,
  interfacePortIds: [bluePort.id, greenPort.id],
  gateway: { portId: gatewayPort.id, snat: true },
  routes: [],
  floatingIps: [],
};
const machines = {};

beforeAll(async () => {
  machines.office = host.addMachine(external, { address: '192.0.2.1/24' });
  machines.office.ip('address add 203.0.113.1/32 dev lo');
  machines.office.ip('route add 10.0.0.0/16 via 192.0.2.10');
  machines.web = host.addMachine(blue, { address: '10.0.0.5/24', gateway: '10.0.0.1' });
  machines.cache = host.addMachine(blue, { address: '10.0.0.6/24', gateway: '10.0.0.1' });
  machines.store = host.addMachine(green, { address: '10.0.1.5/24', gateway: '10.0.1.1' });
  const mirrors = Object.entries(machines).map(([name, machine]) =>
    machine.spawn([process.execPath, '--input-type=module', '--eval', MIRROR, name]),
  );
  for (const mirror of mirrors) await soon(() => expect(mirror.output).toContain('ready'));
});
afterEach(() => host.sync({}));
afterAll(async () => {
  await host.close();
  lab.close();
});

function sync(changes = {}, more = {}) {
  return host.sync({
    segments: [external, blue, green],
    ports,
    routers: [{ ...router, ...changes }],
    ...more,
  });
}

function floatingTo(fixedAddress) {
  return { floatingIps: [{ portId: floatingPort.id, address: '192.0.2.20', fixedAddress }] };
}

const ask = (name, address) => machines[name].run(['perl', '-e', ASK, address]);
const ping = (name, address, seconds = 5) => machines[name].run(['ping', '-c1', `-W${seconds}`, address]);
const expectSilence = (name, address) => expect(ping(name, address, 0.3)).rejects.toMatchObject({ code: 1 });

test('joins its networks, and hides them behind its gateway', async () => {
  expect(await sync()).toEqual({
    [gatewayPort.id]: { wired: true },
    [bluePort.id]: { wired: true },
    [greenPort.id]: { wired: true },
    [floatingPort.id]: { wired: false },
  });
  expect(await ask('web', '10.0.1.5')).toBe('store saw 10.0.0.5');
  expect(await ask('web', '192.0.2.1')).toBe('office saw 192.0.2.10');
  await ping('web', '203.0.113.1');
  await ping('office', '192.0.2.10');
  expect(machines.web.ip('neighbour show 10.0.0.1')).toContain(bluePort.macAddress);
  await expectSilence('office', '10.0.0.5');
  await expectSilence('office', '10.0.0.1');
});

test('with SNAT but no IPv4 address of its own, it lets out only floating IPs', async () => {
  const onlyIpv6 = { ...gatewayPort, addresses: gatewayPort.addresses.slice(1) };
  await sync(floatingTo('10.0.0.5'), { ports: [onlyIpv6, bluePort, greenPort, floatingPort] });
  const echoes = () => machines.office.run(['nstat', '-asz', 'IcmpInEchos']);
  const before = await echoes();
  await expectSilence('cache', '192.0.2.1');
  expect(await echoes()).toBe(before);
  expect(await ask('web', '192.0.2.1')).toBe('office saw 192.0.2.20');
});

test('without SNAT addresses pass as they are, and a change applies to connections in use', async () => {
  await sync();
  expect(await ask('web', '192.0.2.1')).toBe('office saw 192.0.2.10');
  await sync({ gateway: { portId: gatewayPort.id, snat: false } });
  expect(await ask('web', '192.0.2.1')).toBe('office saw 10.0.0.5');
  expect(await ask('office', '10.0.0.5')).toBe('web saw 192.0.2.1');
  await sync();
  expect(await ask('web', '192.0.2.1')).toBe('office saw 192.0.2.10');
});

test('a floating IP works from outside, from inside and from its own guest', async () => {
  await sync();
  // This leaves a tracked connection to the address that has no translation.
  await machines.cache.run(['perl', '-e', SEND, '192.0.2.20']);
  expect((await sync(floatingTo('10.0.0.5')))[floatingPort.id]).toEqual({ wired: true });
  expect(await ask('office', '192.0.2.20')).toBe('web saw 192.0.2.1');
  expect(await ask('web', '192.0.2.1')).toBe('office saw 192.0.2.20');
  expect(await ask('cache', '192.0.2.20')).toBe('web saw 192.0.2.10');
  expect(await ask('web', '192.0.2.20')).toBe('web saw 192.0.2.20');
});

test('a floating IP takes its connections along when it moves or goes, even while no agent runs', async () => {
  await sync(floatingTo('10.0.0.5'));
  expect(await ask('office', '192.0.2.20')).toBe('web saw 192.0.2.1');
  expect(await ask('web', '192.0.2.1')).toBe('office saw 192.0.2.20');
  await host.killAgent();
  await sync(floatingTo('10.0.0.6'));
  expect(await ask('office', '192.0.2.20')).toBe('cache saw 192.0.2.1');
  expect(await ask('web', '192.0.2.1')).toBe('office saw 192.0.2.10');
  await sync();
  await expectSilence('office', '192.0.2.20');
});

test('tells the neighbours when an address arrives', async () => {
  await sync();
  machines.office.ip('neighbour replace 192.0.2.20 dev eth0 lladdr 02:00:00:00:00:01 nud stale');
  await sync(floatingTo('10.0.0.5'));
  await soon(() => expect(machines.office.ip('neighbour show 192.0.2.20')).toContain(gatewayPort.macAddress));
});

test('follows extra routes while it has them', async () => {
  machines.store.ip('address add 172.16.0.1/32 dev lo');
  machines.store.ip('address add 172.17.0.1/32 dev lo');
  machines.cache.ip('address add 172.17.0.1/32 dev lo');
  const routes = [
    { destination: '172.16.0.1/32', nextHop: '10.0.1.5' },
    { destination: '172.17.0.0/16', nextHop: '10.0.1.5' },
    { destination: '172.17.0.0/16', nextHop: '10.0.0.6' },
    { destination: '2001:db8:c::/48', nextHop: '2001:db8:b::5' },
    { destination: '2001:db8:c::/48', nextHop: '2001:db8:b::6' },
    { destination: '::102:304/128', nextHop: '2001:db8:b::6' },
  ];
  await sync({ routes });
  await ping('web', '172.16.0.1');
  await ping('web', '172.17.0.1');
  expect((await sync())[bluePort.id]).toEqual({ wired: true });
  await expectSilence('web', '172.16.0.1');
});

test('advertises a SLAAC prefix, and forwards IPv6', async () => {
  machines.office.ip('address add 2001:db8::1/64 dev eth0 nodad');
  machines.office.ip('route add 2001:db8:b::/64 via 2001:db8::10');
  machines.fresh = host.addMachine(blue, { macAddress: 'fa:16:3e:00:00:07' });
  await sync();
  const address = '2001:db8:b:0:f816:3eff:fe00:7';
  await soon(() => expect(machines.fresh.ip('-6 address show dev eth0 -tentative')).toContain(address));
  expect(machines.fresh.ip('-6 route show default')).toContain('mtu 1450');
  await soon(() => ping('fresh', '2001:db8::1', 1));
  await ping('office', address);
  expect(machines.office.ip('-6 route show default')).toBe('');
});

test('advertises the other IPv6 modes as their subnets say', async () => {
  const modes = ['dhcpv6-stateful', 'dhcpv6-stateless', null];
  const subnets = modes.map((mode, index) =>
    subnet(`2001:db8:${index + 1}::/64`, null, { advertisementMode: mode }),
  );
  const network = segment(subnets);
  const inside = port('router', network, ['2001:db8:1::1', '2001:db8:2::1', '2001:db8:3::1']);
  const machine = host.addMachine(network, {});
  await sync({ interfacePortIds: [inside.id], gateway: null }, { segments: [network], ports: [inside] });
  await soon(() => expect(machine.ip('-6 route show')).toMatch(/2001:db8:1::\/64[\s\S]*2001:db8:2::\/64/));
  expect(machine.ip('-6 route show')).not.toContain('2001:db8:3:');
  expect(machine.ip('-6 address show').match(/2001:db8:\d/g)).toEqual(['2001:db8:2']);
});

test('forwards nothing while it is down, and nothing through a port that is', async () => {
  await sync({}, { ports: [gatewayPort, bluePort, { ...greenPort, enabled: false }] });
  await ping('web', '192.0.2.1');
  await expectSilence('web', '10.0.1.5');
  const reports = await sync({ enabled: false });
  expect(Object.values(reports)).toEqual(ports.map(() => ({ wired: false })));
  await expectSilence('web', '192.0.2.1');
});

test('an interface can pass from one router to another in one step', async () => {
  const other = { ...router, id: randomUUID(), gateway: null };
  await sync({}, { routers: [router, { ...other, interfacePortIds: [] }] });
  const reports = await sync({}, { routers: [other, { ...router, interfacePortIds: [] }] });
  expect([reports[bluePort.id], reports[gatewayPort.id]]).toEqual([{ wired: true }, { wired: true }]);
  expect(await ask('web', '10.0.1.5')).toBe('store saw 10.0.0.5');
});

test('loses no packet to a restart of the agent, and is rebuilt when it has died', async () => {
  await sync(floatingTo('10.0.0.5'));
  const before = host.processes();
  const pings = machines.office.spawn(['ping', '-i0.01', '192.0.2.20']);
  const answered = () =>
    [...pings.output.matchAll(/bytes from .* icmp_seq=(\d+)/g)].map(([, n]) => Number(n));
  await soon(() => expect(answered()).not.toEqual([]));
  await host.killAgent();
  await sync(floatingTo('10.0.0.5'));
  const count = answered().length;
  await soon(() => expect(answered().length).toBeGreaterThan(count + 5));
  await killChild(pings);
  const numbers = answered().sort((one, other) => one - other);
  expect(numbers).toEqual(numbers.map((_, index) => index + 1));
  expect(host.processes()).toEqual(before);

  kill(before[0]);
  await soon(() => expect(isAlive(before[0])).toBe(false));
  await sync(floatingTo('10.0.0.5'));
  expect(await ask('office', '192.0.2.20')).toBe('web saw 192.0.2.1');
  expect(before.filter(isAlive)).toEqual([]);
});
