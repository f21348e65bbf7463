import { afterAll, afterEach, expect, test } from 'vitest';
import { isAlive, kill } from '../../src/agent/process.ts';
import { DHCP_OPTIONS, dhcpOptionFault } from '../../src/protocol/index.ts';
import { dhcpOptions, port, randomMac, segment, subnet } from '../agent/network/states.js';
import { DhcpClient, variables } from './lab/dhcp-client.js';
import { killChild, Lab, processStatus } from './lab/lab.js';
import { ServiceHost, soon } from './lab/service-host.js';

const lab = new Lab();
const [host, otherHost] = [new ServiceHost(lab), new ServiceHost(lab)];
const dhcp = new DhcpClient(lab);
const [SCRIPT, UDHCPC] = [dhcp.script, dhcp.command];
const [lease, expectNoLease] = [dhcp.lease.bind(dhcp), dhcp.expectNoLease.bind(dhcp)];

afterEach(() => Promise.all([host.sync({}), otherHost.sync({})]));
afterAll(async () => {
  await Promise.all([host.close(), otherHost.close()]);
  lab.close();
});

function startDhclient(machine, ...flags) {
  const files = ['-cf', '/dev/null', '-lf', lab.path(`${machine.name}.leases`), '--no-pid', '-sf', SCRIPT];
  return machine.spawn(['dhclient', '-d', ...flags, ...files, 'eth0']);
}

async function lease6(machine, ...flags) {
  await soon(() => expect(machine.ip('-6 address show dev eth0 -tentative')).toContain('fe80:'));
  const client = startDhclient(machine, '-6', ...flags);
  await soon(() => expect(client.output).toMatch(/new_dhcp6_server_id[\s\S]*end=/));
  await killChild(client);
  return variables(client.output);
}

function blue(more) {
  return segment([subnet('10.0.0.0/24', '10.0.0.1', more)]);
}

test("a guest gets its address, its subnet's settings and its own options", async () => {
  const routes = [{ destination: '10.9.0.0/16', nextHop: '10.0.0.9' }];
  const network = blue({ dnsServers: ['10.0.0.53', '2001:db8::53', '10.0.0.54'], routes });
  const awkward = 'a,b "c" \\n #d tag:e';
  const options = { 'bootfile-name': 'pxelinux.0', 'server-ip-address': '10.0.0.7', 'time-offset': '-3600' };
  const guest = port('guest', network, ['10.0.0.5'], {
    dhcpOptions: dhcpOptions(4, {
      ...options,
      'domain-search': 'a.example, B.example',
      224: awkward,
      225: '01:ff',
    }),
  });
  expect(await host.sync({ segments: [network], ports: [guest] })).toEqual({});

  const asked = ['mtu', 'staticroutes', 'search', 'bootfile', '2', '224', '225'].flatMap((name) => [
    '-O',
    name,
  ]);
  const got = await lease(host.addMachine(network, guest), ...asked);
  expect(got).toMatchObject({
    ip: '10.0.0.5',
    mask: '24',
    router: '10.0.0.1',
    dns: '10.0.0.53 10.0.0.54',
    mtu: '1450',
    staticroutes: `${got.serverid}/32 0.0.0.0 10.9.0.0/16 10.0.0.9 0.0.0.0/0 10.0.0.1`,
    bootfile: 'pxelinux.0',
    siaddr: '10.0.0.7',
    timezone: String(2 ** 32 - 3600),
    search: 'a.example b.example',
    opt224: Buffer.from(awkward).toString('hex'),
    opt225: '01ff',
  });
  expect(got.serverid).toMatch(/^169\.254\./);
});

test('a subnet without gateway or DNS gives none, and the server is unprivileged and serves no DNS', async () => {
  const network = blue({ gateway: null });
  const machine = port('outside', network, ['10.0.0.5']);
  expect(await host.sync({ segments: [network], ports: [machine] })).toEqual({
    [machine.id]: { wired: true },
  });
  const got = await lease(host.addMachine(network, machine));
  expect([got.ip, got.router, got.dns]).toEqual(['10.0.0.5', undefined, undefined]);

  const [holder, server] = host.processes();
  for (const { pid } of [holder, server]) expect(processStatus(pid).Uid).not.toMatch(/\b0\b/);
  expect(processStatus(server.pid)).toMatchObject({ Name: 'dnsmasq', CapEff: '0000000000003400' });
  const sockets = await host.namespace.run(['nsenter', `--net=/proc/${holder.pid}/ns/net`, 'ss', '-Hlntu']);
  expect(sockets.match(/:\d+/g)).toEqual([':67']);
});

test("the host takes no IPv6 address on a server's leg when the network's MTU rises", async () => {
  const network = blue();
  const ports = [port('guest', network, ['10.0.0.5'])];
  host.namespace.ip(`link set ${host.bridgeOf(network)} mtu 1000`);
  for (const mtu of [1000, 1450]) await host.sync({ segments: [{ ...network, mtu }], ports });
  expect(host.namespace.ip(`address show ${host.legs()[0]}`)).not.toContain('inet6');
});

test('after a MAC change the new MAC gets the address, and the old one nothing', async () => {
  const network = blue();
  const before = port('outside', network, ['10.0.0.5']);
  const after = { ...before, macAddress: randomMac() };
  const [oldMachine, newMachine] = [host.addMachine(network, before), host.addMachine(network, after)];
  await host.sync({ segments: [network], ports: [before] });
  expect((await lease(oldMachine)).ip).toBe('10.0.0.5');
  await expectNoLease(newMachine);

  await host.sync({ segments: [network], ports: [after] });
  expect((await lease(newMachine)).ip).toBe('10.0.0.5');
  await expectNoLease(oldMachine);
});

test('a client renews with its own host, and with the next one after a move', async () => {
  const network = blue();
  const guest = port('guest', network, ['10.0.0.5'], { dhcpOptions: dhcpOptions(4, { T1: '3' }) });
  const others = ['10.0.0.6', '10.0.0.7'].map((address) => port('guest', network, [address]));
  host.join(network, otherHost);
  await host.sync({ segments: [network], ports: [guest, others[0]] });
  await otherHost.sync({ segments: [network], ports: [others[1]] });
  const machine = host.addMachine(network, { ...guest, address: '10.0.0.5/24' });
  machine.ip('route add 169.254.0.0/16 dev eth0');
  const client = startDhclient(machine, '-4');
  await soon(() => expect(client.output).toMatch(/reason=BOUND[\s\S]*bound to/));
  const server = variables(client.output).new_dhcp_server_identifier;
  const expectRenewal = async () => {
    client.output = '';
    await soon(() => expect(client.output).toMatch(new RegExp(`DHCPREQUEST .* to ${server} .*\nDHCPACK`)));
  };
  await expectRenewal();

  await otherHost.sync({ segments: [network], ports: [guest, others[1]] });
  await host.sync({});
  machine.ip('neighbour flush dev eth0');
  await expectRenewal();
  await killChild(client);

  await host.sync({ segments: [network], ports: [guest] });
  const whileBothKnowIt = await machine.run([...UDHCPC, '-q', '-n']);
  expect(whileBothKnowIt).toContain('ip=10.0.0.5');
  expect(whileBothKnowIt).not.toContain('event=nak');
});

test('DHCPv6 gives addresses on a stateful subnet, and only settings on a stateless one', async () => {
  const dnsServers = ['10.0.0.53', '2001:db8::53'];
  const stateful = segment([subnet('2001:db8:1::/56', null, { addressMode: 'dhcpv6-stateful', dnsServers })]);
  const stateless = segment([
    subnet('2001:db8:2::/64', null, { addressMode: 'dhcpv6-stateless', dnsServers }),
  ]);
  const options = dhcpOptions(6, { 'domain-search': 'six.example' });
  const one = port('guest', stateful, ['2001:db8:1:7::5'], { dhcpOptions: options });
  const other = port('guest', stateless, ['2001:db8:2::5']);
  expect(await host.sync({ segments: [stateful, stateless], ports: [one, other] })).toEqual({});

  const leases = [lease6(host.addMachine(stateful, one)), lease6(host.addMachine(stateless, other), '-S')];
  const [full, settings] = await Promise.all(leases);
  expect(full).toMatchObject({
    new_ip6_address: '2001:db8:1:7::5',
    new_dhcp6_name_servers: '2001:db8::53',
    new_dhcp6_domain_search: 'six.example.',
  });
  expect([settings.new_ip6_address, settings.new_dhcp6_name_servers]).toEqual([undefined, '2001:db8::53']);
});

test('dnsmasq starts with every option and kind of value that the API lets through', async () => {
  const network = segment([subnet('10.0.0.0/24', null), subnet('2001:db8::/64', null)]);
  const values = [
    ...['0', '1', '300', '4294967295', '-1', '1s', 's', '01:02', '::', '10.0.0.1', '10.0.0.1, 10.0.0.2'],
    ...[
      '[2001:db8::1],::ffff:10.0.0.1',
      '10.0.0.0/8,10.0.0.1',
      'A_b.xn--c.',
      ' ',
      '"'.repeat(255),
      'a'.repeat(63),
    ],
  ];
  const names = Array.from({ length: 255 }, (_, index) => String(index + 1));
  const ports = values.map((value, index) => {
    const options = [4, 6].flatMap((ipVersion) => names.map((name) => ({ ipVersion, name, value })));
    const allowed = options.filter((option) => !dhcpOptionFault(option));
    return port('guest', network, [`10.0.0.${index + 1}`, `2001:db8::${index + 1}`], {
      dhcpOptions: allowed,
    });
  });
  const tried = ports.flatMap((each) => each.dhcpOptions.map(({ name }) => Number(name)));
  expect(tried).toEqual(expect.arrayContaining(Object.values(DHCP_OPTIONS[4])));
  expect(await host.sync({ segments: [network], ports })).toEqual({});
});

test("a port's or a network's fault is reported, and stops no other", async () => {
  const [good, blocked] = [blue(), blue()];
  const taken = `bdh${blocked.id.replaceAll('-', '').slice(0, 12)}`;
  host.namespace.ip(`link add ${taken} type bridge`);
  const [served, stuck] = [good, blocked].map((network) => port('guest', network, ['10.0.0.5']));
  const spoiled = port('guest', good, ['10.0.0.6'], { dhcpOptions: dhcpOptions(4, { wpad: 'a\nport=53' }) });
  expect(await host.sync({ segments: [good, blocked], ports: [served, stuck, spoiled] })).toEqual({
    [stuck.id]: { wired: false, fault: expect.stringContaining(`${taken} exists, and is not Berth's`) },
    [spoiled.id]: { wired: false, fault: expect.stringContaining('printable ASCII') },
  });
  expect((await lease(host.addMachine(good, served))).ip).toBe('10.0.0.5');

  await host.sync({});
  expect(host.legs()).toEqual([taken]);
  host.namespace.ip(`link delete ${taken}`);
});

test('a new agent adopts a server, repairs what died, and removes what is not wanted', async () => {
  const network = blue();
  const guest = port('guest', network, ['10.0.0.5']);
  const state = { segments: [network], ports: [guest] };
  const machine = host.addMachine(network, guest);
  await host.sync(state);
  const first = host.processes();
  await host.killAgent();
  await host.sync(state);
  expect(host.processes()).toEqual(first);
  expect(first.map(isAlive)).toEqual([true, true]);

  const end = async (identity) => {
    kill(identity);
    await soon(() => expect(isAlive(identity)).toBe(false));
  };
  const mishaps = [
    () => end(host.processes()[1]),
    () => end(host.processes()[0]),
    () => host.namespace.ip(`link delete ${host.legs()[0]}`),
    () => host.namespace.ip(`link set ${host.legs()[0]} nomaster`),
  ];
  for (const mishap of mishaps) {
    await mishap();
    expect(await host.sync(state)).toEqual({});
    expect((await lease(machine)).ip).toBe('10.0.0.5');
  }

  const last = host.processes();
  await host.killAgent();
  await host.sync({});
  expect([host.legs(), host.processes(), [...first, ...last].filter(isAlive)]).toEqual([[], [], []]);
});
