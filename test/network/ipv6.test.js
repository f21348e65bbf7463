import { expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { join, leave, makeRouter } from './l3.js';
import { addressesOf, outcome, useNetwork } from './support.js';

const cloud = useNetwork();

const modes = (address, advertisement) => ({ ipv6_address_mode: address, ipv6_ra_mode: advertisement });
const SLAAC = modes('slaac', 'slaac');
const MAC = 'fa:16:3e:12:34:56';
const FROM_MAC = 'fd00::f816:3eff:fe12:3456';

async function dualStack() {
  const project = cloud.newProject();
  const network = await project.networkWith('10.0.0.0/24');
  const automatic = await project.subnet(network, 'fd00::/64', SLAAC);
  const change = (port, fields) => project.put(`/ports/${port.id}`, { port: fields });
  return { project, network, automatic, change };
}

test.each([
  [modes('slaac', 'slaac'), FROM_MAC],
  [modes('slaac', null), FROM_MAC],
  [modes(null, 'dhcpv6-stateless'), FROM_MAC],
  [modes('dhcpv6-stateless', 'dhcpv6-stateless'), FROM_MAC],
  [modes('dhcpv6-stateful', 'dhcpv6-stateful'), 'fd00::2'],
  [modes(null, null), 'fd00::2'],
])('with %j, a port gets %s', async (fields, address) => {
  const project = cloud.newProject();
  const network = await project.network();
  const subnet = await project.subnet(network, 'fd00::/64', fields);
  expect(await project.show('subnet', subnet)).toMatchObject(fields);
  expect(addressesOf(await project.port(network, { mac_address: MAC }))).toEqual([address]);
  const found = await project.list('subnets', 'ipv6_address_mode=slaac');
  expect(found).toEqual(fields.ipv6_address_mode === 'slaac' ? [subnet] : []);
});

test.each([
  [modes('slaac', 'dhcpv6-stateful'), '400 InvalidInput'],
  [{ ...SLAAC, cidr: 'fd00::/80' }, '400 InvalidInput'],
  [{ ...modes(null, 'dhcpv6-stateless'), cidr: 'fd00::/48' }, '400 InvalidInput'],
  [{ ...modes('dhcpv6-stateful', null), enable_dhcp: false }, '400 InvalidInput'],
  [{ ...SLAAC, cidr: '10.0.0.0/24', ip_version: 4 }, '400 InvalidInput'],
  [modes('magic', null), '400 HTTPBadRequest'],
])('%j is refused', async (fields, expected) => {
  const project = cloud.newProject();
  const subnet = { network_id: (await project.network()).id, ip_version: 6, cidr: 'fd00::/64', ...fields };
  expect(outcome(await project.post('/subnets', { subnet }))).toBe(expected);
});

test('the modes never change, and keep DHCP on', async () => {
  const { project, automatic } = await dualStack();
  const update = async (subnet) => outcome(await project.put(`/subnets/${automatic.id}`, { subnet }));
  expect(await update({ enable_dhcp: false })).toBe('400 InvalidInput');
  expect(await update({ ipv6_ra_mode: null })).toBe('400 HTTPBadRequest');
  expect(await project.show('subnet', automatic)).toEqual(automatic);
});

test('a port has its automatic address whatever fixed_ips say, and no other in that subnet', async () => {
  const { project, network, automatic, change } = await dualStack();
  const port = await project.port(network, { mac_address: MAC, fixed_ips: [{ ip_address: '10.0.0.9' }] });
  expect(addressesOf(port)).toEqual(['10.0.0.9', FROM_MAC]);
  const after = async (fixed_ips) => addressesOf((await change(port, { fixed_ips })).body.port);
  expect(await after([{ ip_address: '10.0.0.8' }])).toEqual(['10.0.0.8', FROM_MAC]);
  expect(await after([{ subnet_id: automatic.id }])).toEqual([FROM_MAC]);
  expect(await after([{ ip_address: FROM_MAC }, { ip_address: '10.0.0.7' }])).toEqual([FROM_MAC, '10.0.0.7']);
  expect(await after([])).toEqual([FROM_MAC]);

  const chosen = { network_id: network.id, fixed_ips: [{ ip_address: 'fd00::9' }] };
  const refusal = '400 AllocationOnAutoAddressSubnet';
  expect(outcome(await change(port, { fixed_ips: chosen.fixed_ips }))).toBe(refusal);
  expect(outcome(await project.post('/ports', { port: chosen }))).toBe(refusal);
});

test('the automatic address follows the MAC address, and the old one is free', async () => {
  const { project, network, change } = await dualStack();
  const port = await project.port(network, { mac_address: MAC });
  const { body } = await change(port, { mac_address: '00:25:90:ab:cd:ef', fixed_ips: port.fixed_ips });
  expect(addressesOf(body.port)).toEqual(['10.0.0.2', 'fd00::225:90ff:feab:cdef']);
  expect(addressesOf(await project.port(network, { mac_address: MAC }))).toEqual(['10.0.0.3', FROM_MAC]);
});

test("a subnet made later reaches the ports that are there, a server's too, and leaves them again", async () => {
  const project = cloud.newProject();
  const network = await project.networkWith('10.0.0.0/24');
  const port = await project.port(network, { mac_address: MAC });
  const bare = await project.port(network, { fixed_ips: [] });
  await cloud.boot(project, [{ portId: port.id }]);
  const before = await project.show('port', port);

  const subnet = await project.subnet(network, 'fd00::/64', SLAAC);
  const after = await project.show('port', port);
  expect(addressesOf(after)).toEqual(['10.0.0.2', FROM_MAC]);
  expect(after.revision_number).toBeGreaterThan(before.revision_number);
  expect((await project.show('port', bare)).fixed_ips).toMatchObject([{ subnet_id: subnet.id }]);

  await project.ok('DELETE', `/subnets/${subnet.id}`);
  expect(addressesOf(await project.show('port', port))).toEqual(['10.0.0.2']);
});

test('no port misses a subnet that is made at the same time', async () => {
  const network = await cloud.admin.network();
  const port = (_, index) => cloud.admin.port(network, { project_id: `p${index}` });
  const early = Array.from({ length: 10 }, port);
  const subnet = cloud.admin.subnet(network, 'fd00::/64', SLAAC);
  await Promise.all([...early, subnet, ...Array.from({ length: 10 }, port)]);
  const ports = await cloud.admin.list('ports', `network_id=${network.id}`);
  expect(ports.map(({ fixed_ips }) => fixed_ips.length)).toEqual(Array(20).fill(1));
});

test("an automatic address needs no leave from a shared network's owner", async () => {
  const project = cloud.newProject();
  const network = await cloud.admin.networkWith('10.0.0.0/24', { shared: true });
  await cloud.admin.subnet(network, 'fd00::/64', SLAAC);
  const port = await project.port(network, { fixed_ips: [] });
  const fixed_ips = [{ subnet_id: network.subnet.id }];
  const changed = await project.ok('PUT', `/ports/${port.id}`, { port: { fixed_ips } });
  expect(addressesOf(changed.port)).toEqual(['10.0.0.2', ...addressesOf(port)]);
  await cloud.admin.ok('DELETE', `/ports/${port.id}`);
  await cloud.admin.ok('DELETE', `/networks/${network.id}`);
});

test('a router has only the addresses that it was given, and they hold their subnet', async () => {
  const { project, network, automatic } = await dualStack();
  const router = await makeRouter(project);
  await join(project, router, { subnet_id: network.subnet.id });
  await join(project, router, { subnet_id: automatic.id });
  await project.subnet(network, 'fd01::/64', SLAAC);
  const ports = await project.list('ports', `device_id=${router.id}`);
  expect(ports.flatMap(addressesOf).sort()).toEqual(['10.0.0.1', 'fd00::1']);

  expect(outcome(await project.delete(`/subnets/${automatic.id}`))).toBe('409 SubnetInUse');
  await leave(project, router, { subnet_id: automatic.id });
  expect(outcome(await project.delete(`/subnets/${automatic.id}`))).toBe('204');
});

test("a server's host hears of a subnet that comes, changes and goes", async () => {
  const project = cloud.newProject();
  const network = await project.networkWith('10.0.0.0/24');
  const port = await project.port(network, { mac_address: MAC });
  await cloud.boot(project, [{ portId: port.id }]);
  const known = () => {
    const { ports, segments } = cloud.agents.sim1.state;
    const wanted = ports.get(port.id);
    return {
      addresses: wanted?.addresses.map(({ address }) => address),
      ipv6: segments.get(wanted?.segmentId)?.subnets.filter(({ ipVersion }) => ipVersion === 6),
    };
  };
  const withoutIpv6 = { addresses: ['10.0.0.2'], ipv6: [] };
  await eventually(known).toEqual(withoutIpv6);

  const { id } = await project.subnet(network, 'fd00::/64', SLAAC);
  await eventually(known).toMatchObject({
    addresses: ['10.0.0.2', FROM_MAC],
    ipv6: [{ addressMode: 'slaac' }],
  });
  await project.ok('PUT', `/subnets/${id}`, { subnet: { dns_nameservers: ['fd00::53'] } });
  await eventually(known).toMatchObject({ ipv6: [{ dnsServers: ['fd00::53'] }] });
  await project.ok('DELETE', `/subnets/${id}`);
  await eventually(known).toEqual(withoutIpv6);
});

test("a project's router cannot advertise itself to the guests of a shared subnet", async () => {
  const project = cloud.newProject();
  const network = await cloud.admin.networkWith('10.0.0.0/24', {
    shared: true,
    port_security_enabled: false,
  });
  const [router, early] = [await makeRouter(project), await project.port(network)];
  expect(outcome(await join(project, router, { port_id: early.id }))).toBe('200');
  const subnet = await cloud.admin.subnet(network, 'fd00::/64', SLAAC);

  const fixed_ips = [{ subnet_id: network.subnet.id }, { subnet_id: subnet.id }];
  const [other, late] = [await makeRouter(project), await project.port(network)];
  for (const { status, body } of [
    await project.put(`/ports/${early.id}`, { port: { fixed_ips } }),
    await join(project, other, { port_id: late.id }),
  ]) {
    expect([status, body.NeutronError?.message]).toEqual([400, expect.stringContaining('advertise')]);
  }
  expect(outcome(await join(cloud.admin, other, { subnet_id: subnet.id }))).toBe('200');
});

test.each([
  ['::1.2.3.4', '::102:304'],
  ['::ffff:1.2.3.4', '::ffff:102:304'],
  ['64:FF9B:0::1.2.3.4', '64:ff9b::102:304'],
])('%s is stored as %s', async (given, stored) => {
  const project = cloud.newProject();
  const network = await project.networkWith('10.0.0.0/24');
  const port = await project.port(network, { allowed_address_pairs: [{ ip_address: given }] });
  expect(port.allowed_address_pairs[0].ip_address).toBe(stored);
});
