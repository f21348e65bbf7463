// A router on a gateway host, and its replicas on two others, with namespaces in place of guests.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Lab } from './lab/lab.js';
import { portOf, ruleOf, segmentOf } from './lab/network-state.js';
import { RemoteDriver } from './lab/remote-driver.js';
import { StandIn } from './lab/stand-in.js';

const [ROUTER, GROUP] = [randomUUID(), randomUUID()];
const HOSTS = ['gateway', 'east', 'west'].map((name, index) => ({
  name,
  index,
  address: `198.51.100.${index + 1}`,
}));
const [gateway, east, west] = HOSTS;
/** Each has one segment, and a guest on the host of its number. */
const NETWORKS = [1, 2].map((number) => ({
  number,
  id: randomUUID(),
  routerPortId: randomUUID(),
  routerMac: `fa:16:3e:00:00:0${number}`,
  subnets: [
    { id: randomUUID(), ipVersion: 4, cidr: `10.${number}.0.0/24`, gateway: `10.${number}.0.1` },
    { id: randomUUID(), ipVersion: 6, cidr: `fd00:${number}::/64`, gateway: `fd00:${number}::1` },
  ].map((subnet) => ({
    ...subnet,
    dhcp: false,
    addressMode: null,
    advertisementMode: null,
    dnsServers: [],
    routes: [],
  })),
}));
const RULES = [4, 6].flatMap((ipVersion) => [
  ruleOf('egress', { ipVersion }),
  ruleOf('ingress', { ipVersion, protocol: 6, ports: { first: 80, last: 80 } }),
]);

const lab = new Lab();
let ann;

function stateOf(host, { distributed = true, routes = [] } = {}) {
  const state = { segments: {}, ports: {}, groups: { [GROUP]: { rules: RULES } }, routers: {} };
  const peers = HOSTS.map(({ address }) => address);
  for (const { number, id, subnets, routerPortId, routerMac, guest } of NETWORKS) {
    state.segments[id] = segmentOf(id, { type: 'vxlan', id: number }, { subnets, peers });
    if (number === host.index)
      Object.assign(state.ports, guest.port(id, { security: { groupIds: [GROUP], addressPairs: [] } }));
    if (host !== gateway && !distributed) continue;
    const addresses = subnets.map((subnet) => ({ subnetId: subnet.id, address: subnet.gateway }));
    const replica =
      host === gateway ? {} : { active: false, replicaMacAddress: `f6:00:00:00:0${host.index}:0${number}` };
    state.ports[routerPortId] = portOf(id, routerMac, addresses, { role: 'router', ...replica });
    const interfacePortIds = NETWORKS.map((network) => network.routerPortId);
    state.routers[ROUTER] = { enabled: true, interfacePortIds, gateway: null, routes, floatingIps: [] };
  }
  return state;
}

const send = (options) => Promise.all(HOSTS.map((host) => host.driver.change(stateOf(host, options), 0)));
const setGatewayCable = (state) => gateway.machine.ip(`link set underlay ${state}`);

async function start(host) {
  await host.driver?.kill();
  host.driver = new RemoteDriver(host.machine);
  const options = { stateDir: lab.path(host.name), accelerator: 'tcg', tunnelAddress: host.address };
  await host.driver.call('open', { ...options, gateway: host === gateway });
}

beforeAll(async () => {
  const rack = lab.addNamespace('switch');
  rack.ip('link add rack up type bridge');
  for (const host of HOSTS) {
    host.machine = lab.addNamespace(host.name);
    rack.ip(`link add ${host.name} master rack up type veth peer name underlay netns ${host.machine.name}`);
    host.machine.ip(`address add ${host.address}/24 dev underlay`);
    host.machine.ip('link set underlay up');
  }
  for (const network of NETWORKS) {
    const { number, subnets, routerMac } = network;
    network.guest = new StandIn(lab, HOSTS[number].machine, [`10.${number}.0.10`, `fd00:${number}::10`]);
    for (const subnet of subnets) {
      network.guest.machine.ip(`route add default via ${subnet.gateway}`);
      // Only the gateway host answers for the router, and the tests unplug it.
      network.guest.machine.ip(`neighbour add ${subnet.gateway} lladdr ${routerMac} dev eth0`);
    }
  }
  ann = NETWORKS[0].guest;
  await Promise.all([...HOSTS.map(start), ...NETWORKS.map(({ guest }) => guest.ready)]);
  await send();
});

afterAll(() => lab.close());

test("traffic between subnets needs no router's host, and still meets the security groups", async () => {
  setGatewayCable('down');
  for (const address of ['10.2.0.10', 'fd00:2::10']) {
    await ann.reaches(address, 80);
    await ann.isKeptFrom(address, 22);
  }
});

test("the router's own addresses and extra routes are left to its host", async () => {
  expect(await ann.ping('10.2.0.1', 1)).toBe(false);
  await send({ routes: [{ destination: '10.2.0.8/29', nextHop: '10.2.0.10' }] });
  await ann.isKeptFrom('10.2.0.10', 80);

  setGatewayCable('up');
  expect(await ann.ping('10.2.0.1')).toBe(true);
  await ann.reaches('10.2.0.10', 80);
  await send();
});

test('a connection outlives an agent, and the replicas themselves', async () => {
  const connection = await ann.reaches('10.2.0.10', 80);
  await start(east);
  setGatewayCable('down');
  expect(await ann.stillTalks(connection)).toBe(true);

  await send({ distributed: false });
  await ann.isKeptFrom('10.2.0.10', 80);
  setGatewayCable('up');
  expect(await ann.stillTalks(connection)).toBe(true);
  for (const { machine } of [east, west]) {
    expect(machine.linkNames().filter((name) => name.startsWith('bdr'))).toEqual([]);
    expect(await machine.run(['nft', 'list', 'tables'])).not.toContain('replicas');
  }
});
