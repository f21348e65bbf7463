// Two projects' guests on two hosts, over VXLAN and behind routers. The tests are one story, in order.
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { isAlive } from '../../src/agent/process.ts';
import { ask, BRIEF_S, Guest, PingStream } from './lab/guest.js';
import { eventually } from './lab/lab.js';
import {
  addLookAlikes,
  addStaleThings,
  everythingOn,
  lookAlikesOn,
  ownLinksOn,
  STALE,
} from './lab/leftovers.js';
import { tapName } from './lab/network-state.js';
import { serviceProcesses } from './lab/services.js';
import { change, make, makeNetwork, makePort, remove, Site, show } from './lab/site.js';

/** The office's address on the external network. */
const OUTSIDE = '192.0.2.1';
const OUTSIDE_SERVER = `http.createServer((q, r) => r.end('office sees ' + q.socket.remoteAddress)).listen(80, '${OUTSIDE}')`;

/** Throws away what the config drive gave. */
const BY_DHCP = `
cat > /tmp/apply-lease <<'END'
#!/bin/sh
echo "$1 $ip/$mask $router $mtu" >> /tmp/leases
[ "$1" = deconfig ] && ip -4 address flush dev eth0
[ "$1" = bound ] || exit 0
ip address add "$ip/$mask" dev eth0
set -- $staticroutes
while [ $# -gt 0 ]; do ip route add "$1" via "$2" dev eth0; shift 2; done
END
chmod +x /tmp/apply-lease
udhcpc -i eth0 -s /tmp/apply-lease -p /tmp/udhcpc.pid -O mtu -O staticroutes -t 0 -T 1
`;

const site = new Site();
let gateway, other, lookAlikes;
let external, blue, red, group;
let blue1, blue2, red1, red2;

/** A project with a router and the network 10.0.0.0/24. */
async function makeProject(name, fields) {
  const tenant = await site.admin.addTenant(name, 'admin');
  const network = await makeNetwork(tenant, fields, { cidr: '10.0.0.0/24' });
  const router = await make(tenant, 'router', { external_gateway_info: { network_id: external.id } });
  await tenant.network.ok('PUT', `/routers/${router.id}/add_router_interface`, {
    subnet_id: network.subnet.id,
  });
  return Object.assign(tenant, { lan: network, router });
}

function allow(fields) {
  return make(blue, 'security_group_rule', { security_group_id: group.id, direction: 'ingress', ...fields });
}

const tcp = (port) => ({ protocol: 'tcp', port_range_min: port, port_range_max: port });

/** Guests with the same number have the same IP and MAC addresses. */
async function createGuest(tenant, name, fields, options) {
  const number = `1${name.at(-1)}`;
  const port = await makePort(tenant, tenant.lan, `10.0.0.${number}`, {
    mac_address: `fa:16:3e:00:00:${number}`,
    ...fields,
  });
  return new Guest(site, tenant, name).create([port], options);
}

async function giveFloatingIp(guest) {
  const fields = { floating_network_id: external.id, port_id: guest.port.id };
  guest.floatingIp = await make(guest.tenant, 'floatingip', fields);
  guest.outsideAddress = guest.floatingIp.floating_ip_address;
}

beforeAll(async () => {
  site.wire();
  [gateway, other] = [site.addHost('gateway'), site.addHost('other')];
  site.office.ip(`link add phys up type veth peer name phys netns ${gateway.machine.name}`);
  site.office.ip(`address add ${OUTSIDE}/24 dev phys`);
  site.office.spawn([process.execPath, '--eval', OUTSIDE_SERVER]);
  gateway.bridge('physnet1', 'phys');
  gateway.flags.push('--gateway');
  for (const host of site.hosts) {
    host.flags.push('--tunnel-address', host.address);
    await addLookAlikes(host);
  }
  lookAlikes = await Promise.all(site.hosts.map(lookAlikesOn));
  await site.open();

  const provider = { 'provider:network_type': 'flat', 'provider:physical_network': 'physnet1' };
  const subnet = { cidr: '192.0.2.0/24', gateway_ip: OUTSIDE, enable_dhcp: false };
  external = await makeNetwork(site.admin, { 'router:external': true, ...provider }, subnet);
  blue = await makeProject('blue', {});
  // With no firewall of their own, red's guests would hear whatever leaked.
  red = await makeProject('red', { port_security_enabled: false });
  group = await make(blue, 'security_group', { name: 'lab' });
  await Promise.all([{ protocol: 'icmp' }, tcp(22), tcp(80)].map(allow));
  const secured = { security_groups: [group.id] };
  [blue1, blue2, red1, red2] = await Promise.all([
    createGuest(blue, 'blue1', secured, { host: gateway }),
    createGuest(blue, 'blue2', secured, { host: other, script: BY_DHCP }),
    createGuest(red, 'red1', {}, { host: other }),
    createGuest(red, 'red2', {}, { host: gateway }),
  ]);
  await Promise.all([blue1, blue2, red1].map(giveFloatingIp));
});

afterEach(({ task }) => site.explainFailure({ task }));
afterAll(() => site.close());

test("the guests boot, and their ports, the routers' ports and the floating IPs become ACTIVE", async () => {
  await Promise.all([blue1, blue2, red1].map((guest) => guest.logIn({ address: guest.outsideAddress })));
  await red2.logIn({ through: red1 });

  await eventually(async () => {
    const ports = (await site.admin.ports()).filter((port) => port.device_owner !== 'network:floatingip');
    expect(
      ports
        .map((port) => `${port.device_owner.split(':').at(-1)} ${port['binding:host_id']} ${port.status}`)
        .sort(),
    ).toEqual([
      ...Array(2).fill('nova gateway ACTIVE'),
      ...Array(2).fill('nova other ACTIVE'),
      ...Array(2).fill('router_gateway gateway ACTIVE'),
      ...Array(2).fill('router_interface gateway ACTIVE'),
    ]);
    for (const { tenant, floatingIp } of [blue1, blue2, red1])
      expect(await show(tenant, 'floatingip', floatingIp)).toMatchObject({ status: 'ACTIVE' });
  });
});

test('a guest gets its address by DHCP through the firewall, and renews it', async () => {
  const leases = () => blue2.run(['cat', '/tmp/leases']);
  expect(await leases()).toContain('bound 10.0.0.12/24 10.0.0.1 1450');
  await blue2.run(['kill -USR1 $(cat /tmp/udhcpc.pid)']);
  await eventually(async () => expect(await leases()).toContain('renew 10.0.0.12/24'));
});

test('guests on two hosts ping each other over VXLAN, with the largest packet that the network allows', async () => {
  expect(blue.lan).toMatchObject({ 'provider:network_type': 'vxlan', mtu: 1450 });
  for (const [from, to] of [
    [blue1, blue2],
    [blue2, blue1],
  ]) {
    expect(await from.run(['ping -c1 -W30 -s1422', to.address])).toContain('1 packets received');
    // In fragments, which the firewall has to join and split again.
    expect(await from.run(['ping -c1 -W30 -s4000', to.address])).toContain('1 packets received');
  }
});

test("another project's network with the same addresses hears nothing, and gives its own answers", async () => {
  const heard = () => Promise.all([blue1, blue2, red1, red2].map((guest) => guest.pingsHeard()));
  const before = await heard();
  const gained = async () => (await heard()).map((count, index) => count - before[index]);
  const shout = async (from, to) => {
    // Nobody answers a broadcast, but all who hear it count it, the sender too.
    await from.ping('10.0.0.255', { seconds: BRIEF_S });
    expect(await from.ping(to.address)).toBe(true);
  };
  await shout(blue1, blue2);
  expect(await gained()).toEqual([1, 2, 0, 0]);
  await shout(red2, red1);
  expect(await gained()).toEqual([1, 2, 2, 1]);

  expect(await ask(blue1, '10.0.0.12')).toBe('blue2 sees 10.0.0.11');
  expect(await ask(red1, '10.0.0.12')).toBe('red2 sees 10.0.0.11');
});

/** Port 80 stays open throughout, which shows that nothing else is in the way. */
async function expectPort81Closed(from, to) {
  await eventually(async () => expect(await ask(from, to.address, 81, BRIEF_S)).toBeUndefined());
  expect(await ask(from, to.address, 80)).toBe(`${to.name} sees ${from.address}`);
}

function expectPort81Open(from, to) {
  return eventually(async () =>
    expect(await ask(from, to.address, 81, 5)).toBe(`${to.name} sees ${from.address}`),
  );
}

test('a rule opens a TCP port to the members of a group, and deleting it closes the port', async () => {
  expect(await ask(blue1, blue2.address, 81, BRIEF_S)).toBeUndefined();
  const rule = await allow({ ...tcp(81), remote_group_id: group.id });
  await expectPort81Open(blue1, blue2);
  expect(await ask(site.office, blue2.outsideAddress, 81, BRIEF_S)).toBeUndefined();

  await remove(blue, 'security_group_rule', rule);
  await expectPort81Closed(blue1, blue2);
});

test('a spoofed source is dropped until an address pair permits it', async () => {
  const from = '10.0.0.99';
  await blue1.run([`ip address add ${from}/32 dev eth0`]);
  const before = await blue2.pingsHeard();
  // The honest pings show that the way is open, and that the one between them has had its time.
  expect(await blue1.ping(blue2.address)).toBe(true);
  expect(await blue1.ping(blue2.address, { from, seconds: BRIEF_S })).toBe(false);
  expect(await blue1.ping(blue2.address)).toBe(true);
  expect(await blue2.pingsHeard()).toBe(before + 2);

  await change(blue, 'port', blue1.port, { allowed_address_pairs: [{ ip_address: from }] });
  await eventually(async () => expect(await blue1.ping(blue2.address, { from, seconds: 5 })).toBe(true));
});

test('a floating IP answers from outside and from inside, and is the source of what its guest sends', async () => {
  for (const guest of [blue1, blue2, red1]) {
    expect(await ask(site.office, guest.outsideAddress)).toBe(`${guest.name} sees ${OUTSIDE}`);
    expect(await ask(guest, OUTSIDE)).toBe(`office sees ${guest.outsideAddress}`);
    expect(await ask(blue1, guest.outsideAddress)).toBe(`${guest.name} sees ${blue1.outsideAddress}`);
  }
});

test("a guest without a floating IP goes out with its router's address", async () => {
  const [{ ip_address: shared }] = red.router.external_gateway_info.external_fixed_ips;
  expect(await ask(red2, OUTSIDE)).toBe(`office sees ${shared}`);
  expect(await ask(red2, blue2.outsideAddress)).toBe(`blue2 sees ${shared}`);
});

test('a megabyte passes the router and the tunnel, each way, although their MTUs differ', async () => {
  const copy = `head -c 1000000 /dev/zero | "$@" cat | wc -c`;
  expect(await site.office.run(['sh', '-c', copy, 'sh', ...site.sshTo(blue2.outsideAddress)])).toBe(
    '1000000',
  );
});

/** Fails if a ping is lost meanwhile. `work` is given a function that waits for a few more to pass. */
async function losesNothing(work) {
  // What blue2 prints arrives over a TCP connection through its floating IP, open since the first test.
  const streams = await Promise.all([
    PingStream.start(blue2, blue1.address),
    PingStream.start(site.office, blue2.outsideAddress),
  ]);
  await work(() => Promise.all(streams.map((stream) => stream.flows())));
  await Promise.all(streams.map((stream) => stream.expectNoLoss()));
}

/** Waits for the rule, and deletes it. An agent that has made this second change has finished the first. */
async function untilAgentsCatchUp(rule) {
  await Promise.all([expectPort81Open(blue1, blue2), expectPort81Open(blue2, blue1)]);
  await remove(blue, 'security_group_rule', rule);
  await Promise.all([expectPort81Closed(blue1, blue2), expectPort81Closed(blue2, blue1)]);
}

const stopAgents = (signal) => Promise.all(site.hosts.map((host) => host.stop(signal)));
const startAgents = () => Promise.all(site.hosts.map((host) => host.start()));

test.each(['SIGTERM', 'SIGKILL'])('restarting the agents with %s loses no ping and no connection', (signal) =>
  losesNothing(async (pingsPass) => {
    await stopAgents(signal);
    const rule = await allow(tcp(81));
    await pingsPass();
    await startAgents();
    await untilAgentsCatchUp(rule);
  }),
);

test('nor does killing the control plane', () =>
  losesNothing(async (pingsPass) => {
    await site.killControlPlane();
    await pingsPass();
    await site.startControlPlane();
    await untilAgentsCatchUp(await allow(tcp(81)));
  }));

test("returning agents remove what was deleted meanwhile and what is stale, and nothing of the operator's", async () => {
  expect(site.hosts.map(ownLinksOn)).toEqual([
    'bdh bdh brb brb brb brt brt brt brt bvi bvo bvx bvx tap tap',
    'bdh bdh brb brb bvx bvx tap tap',
  ]);
  const services = () => site.hosts.flatMap((host) => serviceProcesses(host.stateDir));
  const servicesBefore = services();
  const stream = await PingStream.start(blue2, blue1.address);
  await stopAgents('SIGKILL');

  await remove(red, 'floatingip', red1.floatingIp);
  await red.network.ok('PUT', `/routers/${red.router.id}/remove_router_interface`, {
    subnet_id: red.lan.subnet.id,
  });
  await remove(red, 'router', red.router);
  expect(await ask(site.office, red1.outsideAddress)).toBe(`red1 sees ${OUTSIDE}`);
  for (const { id } of [red1, red2]) await red.compute.ok('DELETE', `/servers/${id}`);
  await Promise.all(site.hosts.map(addStaleThings));
  await startAgents();

  await eventually(async () => {
    expect(site.hosts.map(ownLinksOn)).toEqual(['bdh brb brb brt brt bvi bvo bvx tap', 'bdh brb bvx tap']);
    for (const host of site.hosts) {
      expect(host.machine.qemuPids()).toHaveLength(1);
      const everything = await everythingOn(host);
      for (const gone of [STALE, tapName(red1.port.id), tapName(red2.port.id)])
        expect(everything).not.toContain(gone);
    }
    // Blue's DHCP servers and router are the very same processes.
    expect(servicesBefore.filter(isAlive)).toEqual(services());
    expect(services()).toHaveLength(servicesBefore.length / 2);
  });
  expect(await ask(site.office, red1.outsideAddress, 80, BRIEF_S)).toBeUndefined();
  expect(await Promise.all(site.hosts.map(lookAlikesOn))).toEqual(lookAlikes);
  await stream.expectNoLoss();
});
