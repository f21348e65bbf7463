import { expect, onTestFinished, test, vi } from 'vitest';
import * as addresses from '../../src/baremetal/ramdisk/addresses.ts';
import { Client } from '../support/client.js';
import { eventually } from '../support/cloud.js';
import { freshMac } from './api-support.js';
import { CabledSite, PROVISIONING_URL } from './cabled-site.js';
import { addProvisioning, FLAT, Gateway } from './gateway.js';

test('a NIC that can boot has an address and a boot file only on the provisioning side', async () => {
  const site = await CabledSite.start();
  const { networkId, gateway } = await addProvisioning(site.cloud);
  const { id, macs } = await site.enrol('n1', [{}, { pxe_enabled: false }, { physical_network: 'physnet2' }]);
  const { port: vif } = await site.attach('n1', networkId);

  await site.boot('n1');
  const [server] = await site.admin.ports('?device_owner=network:dhcp');
  const [own] = await site.admin.ports(`?device_id=${id}`);
  const fileServer = server.fixed_ips[0].ip_address;
  const netboot = { scriptUrl: `${PROVISIONING_URL}/berth/v1/boot/ipxe`, fileServer, isSpare: false };
  expect(gateway.clients).toMatchObject([
    { macAddress: macs[0], addresses: [{ address: own.fixed_ips[0].ip_address }], netboot },
  ]);
  expect(gateway.state.ports.get(server.id).servesBootFiles).toBe(true);
  expect(await site.statusOf(vif)).toBe('DOWN');
  for (const port of [server, own])
    expect((await site.admin.network.delete(`/ports/${port.id}`)).status).toBe(409);

  await site.rack.provision('n1', 'abort');
  expect(await site.admin.ports()).toMatchObject([{ id: vif.id }]);
  await eventually(() => gateway.state.ports.size).toBe(0);

  await site.rack.provision('n1', 'manage');
  await site.rack.provision('n1', 'adopt');
  expect(await site.statusOf(vif)).toBe('ACTIVE');
  expect(gateway.clients).toMatchObject([
    { macAddress: macs[0], addresses: [{ address: vif.fixed_ips[0].ip_address }] },
  ]);
  expect(gateway.clients[0].netboot).toBeUndefined();
  gateway.fail('dnsmasq died');
  await eventually(() => site.statusOf(vif)).toBe('DOWN');
});

test('a job is refused with what the site or the node lacks', async () => {
  const site = await CabledSite.start();
  const { admin, cloud } = site;
  await site.enrol('n1');
  const expectRefusal = async (reason, name = 'n1') => {
    expect(await site.ask(name, 'provide')).toMatch(new RegExp(`^400 .*${reason}`));
  };
  await admin.makeNetwork({ name: 'provisioning' });
  await expectRefusal('does not exist as a flat or VLAN network');
  const { network } = await admin.network.ok('POST', '/networks', {
    network: { name: 'provisioning', ...FLAT },
  });
  await expectRefusal('has no IPv4 subnet with DHCP');
  await admin.network.ok('POST', '/subnets', {
    subnet: { network_id: network.id, ip_version: 4, cidr: '203.0.113.0/24' },
  });
  await expectRefusal('no agent runs with --gateway');
  expect((await site.attach('n1', network.id)).outcome).toMatch(/^400 .*has no gateway to answer DHCP/);

  await Gateway.start(cloud, 'old', { netboot: null });
  await Gateway.start(cloud, 'bare', { netboot: { fault: 'no undionly.kpxe' } });
  await Gateway.start(cloud, 'far', { physical: ['physnet2'] });
  await expectRefusal(
    'old cannot boot .*too old.*; bare cannot boot .*no undionly.kpxe.*; far cannot reach physnet1',
  );

  await site.enrol('n2', [{ pxe_enabled: false }]);
  await expectRefusal('has no port with pxe_enabled', 'n2');
  await site.enrol('n3', []);
  await expectRefusal('it has no port. Add one, or inspect the node', 'n3');
  await admin.makeNetwork({ name: 'provisioning', ...FLAT, 'provider:physical_network': 'physnet2' });
  await expectRefusal('is ambiguous');
});

test("the machine stays off until the gateway is ready, across a restart, and a stall names the gateway's fault", async () => {
  const site = await CabledSite.start();
  const { gateway } = await addProvisioning(site.cloud);
  const { system } = await site.enrol('n1');
  gateway.fail('dnsmasq died');
  await site.ask('n1', 'inspect');
  await site.untilFault('dnsmasq died');
  expect(await site.timeOut('n1')).toContain('gateway gw1 cannot serve the node: dnsmasq died');
  expect(await site.admin.ports()).toEqual([]);

  await site.ask('n1', 'inspect');
  await site.untilFault('dnsmasq died');
  await site.cloud.restart();
  expect(system.power).toBe('Off');
  gateway.fail(undefined);
  await site.untilBooting('n1');
  expect(await site.admin.ports('?device_owner=baremetal:provisioning')).toHaveLength(1);
});

test('nodes go to another gateway when theirs is forced down', async () => {
  const site = await CabledSite.start();
  const { gateway } = await addProvisioning(site.cloud);
  const other = await Gateway.start(site.cloud, 'gw2');
  await site.enrol('n1');
  await site.boot('n1');
  const { clients } = gateway;
  expect([clients.length, other.clients.length]).toEqual([1, 0]);
  await gateway.stop();
  await site.admin.setService('gw1', { forced_down: true });
  await eventually(() => other.clients).toEqual(clients);
});

test('nodes that come and go together share one file server, and leave nothing', async () => {
  const site = await CabledSite.start();
  const { gateway } = await addProvisioning(site.cloud);
  const names = ['n1', 'n2', 'n3'];
  for (const name of names) await site.enrol(name);
  await Promise.all(names.map((name) => site.boot(name)));
  expect(await site.admin.ports('?device_owner=network:dhcp')).toHaveLength(1);
  expect(new Set(gateway.clients.map((client) => client.addresses[0].address)).size).toBe(3);
  await Promise.all(names.map((name) => site.rack.provision(name, 'abort')));
  expect(await site.admin.ports()).toEqual([]);
});

test('a node waits for an address while the provisioning network is full', async () => {
  const site = await CabledSite.start();
  // Its five addresses are the file server's and four for NICs.
  await addProvisioning(site.cloud, FLAT, '203.0.113.0/29');
  await site.enrol('n1', [{}, {}, {}]);
  const { id, system } = await site.enrol('n2', [{}, {}]);
  await site.boot('n1');
  await site.ask('n2', 'inspect');
  await eventually(async () => (await site.rack.show('n2')).provision_state).toBe('inspecting');
  expect([system.power, await site.admin.ports(`?device_id=${id}`)]).toEqual(['Off', []]);

  await site.rack.provision('n1', 'abort');
  site.cloud.clock.advance(5000);
  await site.untilBooting('n2');
});

test('an unknown machine keeps the address that it took until the last such inspection ends', async () => {
  const site = await CabledSite.start();
  const { networkId, gateway } = await addProvisioning(site.cloud);
  const { macs } = await site.enrol('known');
  const { port } = await site.admin.network.ok('POST', '/ports', { port: { network_id: networkId } });
  await site.enrol('n1', []);
  await site.enrol('n2', []);
  await site.boot('n1');
  const booting = () => gateway.clients.filter((client) => client.netboot);
  const [{ address }] = booting()[0].addresses;
  await site.boot('n2');
  expect(booting().map((client) => client.netboot.isSpare)).toEqual([true, true, true, true]);

  // The test's loopback address has to stand for one of the subnet's.
  const peer = vi.spyOn(addresses, 'peerOf');
  onTestFinished(() => peer.mockRestore());
  const introduce = (mac, from) => {
    peer.mockReturnValue(from);
    return new Client(site.cloud.origin).get(`/berth/v1/boot/newcomer?mac=${mac}`);
  };
  const mac = freshMac();
  expect((await introduce('nonsense', address)).status).toBe(400);
  // None of these may claim an address: an enrolled NIC, another port's MAC, and a machine that got no spare one.
  await introduce(macs[0], address);
  await introduce(port.mac_address, address);
  await introduce(freshMac(), port.fixed_ips[0].ip_address);
  expect(String((await introduce(mac, address)).body)).toContain('/berth/v1/boot/ipxe');
  const claimed = () => booting().filter((client) => !client.netboot.isSpare);
  await eventually(claimed).toMatchObject([{ macAddress: mac, addresses: [{ address }] }]);

  await site.rack.provision('n1', 'abort');
  expect(await site.admin.ports(`?fixed_ips=ip_address=${address}`)).toHaveLength(1);
  await site.rack.provision('n2', 'abort');
  expect(await site.admin.ports()).toMatchObject([{ id: port.id }]);
});
