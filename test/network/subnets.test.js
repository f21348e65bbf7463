import { expect, test } from 'vitest';
import { join, leave, makeRouter } from './l3.js';
import { addressesOf, outcome, useNetwork } from './support.js';

const cloud = useNetwork();

const pool = (start, end) => ({ start, end });

async function create(project, network, fields) {
  const subnet = { network_id: network.id, ip_version: 4, cidr: '10.0.0.0/24', ...fields };
  return outcome(await project.post('/subnets', { subnet }));
}

test.each([
  ['10.0.0.7/24', {}, '10.0.0.0/24', '10.0.0.1', [pool('10.0.0.2', '10.0.0.254')]],
  ['10.0.0.0/24', { gateway_ip: null }, '10.0.0.0/24', null, [pool('10.0.0.1', '10.0.0.254')]],
  [
    '10.0.0.0/29',
    { gateway_ip: '10.0.0.3' },
    '10.0.0.0/29',
    '10.0.0.3',
    [pool('10.0.0.1', '10.0.0.2'), pool('10.0.0.4', '10.0.0.6')],
  ],
  ['FD00:0::/64', {}, 'fd00::/64', 'fd00::1', [pool('fd00::2', 'fd00::ffff:ffff:ffff:ffff')]],
  ['fd00::/120', { gateway_ip: 'FE80::1' }, 'fd00::/120', 'fe80::1', [pool('fd00::1', 'fd00::ff')]],
])('%s with %j gets its gateway and pools', async (given, fields, cidr, gateway, pools) => {
  const project = cloud.newProject();
  const subnet = await project.subnet(await project.network(), given, fields);
  expect(subnet).toMatchObject({ cidr, gateway_ip: gateway, allocation_pools: pools, enable_dhcp: true });
  expect(await project.list('subnets', `cidr=${given}`)).toEqual([subnet]);
});

const BAD = '400 HTTPBadRequest';

test.each([
  [{ cidr: undefined }, '400 BadRequest'],
  [{ cidr: '10.0.0.0' }, BAD],
  [{ cidr: '010.0.0.0/24' }, BAD],
  [{ cidr: '10.0.0.0/33' }, BAD],
  [{ cidr: '10.0.0.0/31' }, BAD],
  [{ cidr: '0.0.0.0/0' }, BAD],
  [{ cidr: '0.0.0.0/24' }, BAD],
  [{ cidr: '224.1.0.0/24' }, BAD],
  [{ cidr: 'fd00::/64' }, BAD],
  [{ gateway_ip: '10.0.0.255' }, BAD],
  [{ gateway_ip: '10.0.1.1' }, BAD],
  [{ dns_nameservers: ['10.0.0.53\nsearch x'] }, BAD],
  [{ dns_nameservers: ['fe80::1%eth0'] }, BAD],
  [{ dns_nameservers: ['fd00::53', 'fd00:0::53'] }, BAD],
  [{ host_routes: [{ destination: 'fd00::/64', nexthop: '10.0.0.1' }] }, BAD],
  [{ allocation_pools: [pool('10.0.0.9', '10.0.0.5')] }, '400 InvalidAllocationPool'],
  [{ allocation_pools: [pool('10.0.0.9', '10.0.0.255')] }, '400 OutOfBoundsAllocationPool'],
  [{ allocation_pools: [pool('10.0.0.1', '10.0.0.5')] }, '409 GatewayConflictWithAllocationPools'],
  [
    { allocation_pools: [pool('10.0.0.2', '10.0.0.5'), pool('10.0.0.5', '10.0.0.9')] },
    '409 OverlappingAllocationPools',
  ],
])('%j is refused', async (fields, expected) => {
  const project = cloud.newProject();
  expect(await create(project, await project.network(), fields)).toBe(expected);
  expect(await project.list('subnets')).toEqual([]);
});

test('of overlapping subnets sent in parallel, a network takes one', async () => {
  const network = await cloud.admin.network();
  const outcomes = await Promise.all(
    [16, 20, 24].map((length) =>
      create(cloud.admin, network, { cidr: `10.0.0.0/${length}`, project_id: `p${length}` }),
    ),
  );
  expect(outcomes.sort()).toEqual(['201', '400 InvalidInput', '400 InvalidInput']);
});

test('IPv6 needs an MTU of 1280', async () => {
  const project = cloud.newProject();
  const small = await project.network({ mtu: 1000 });
  expect(await create(project, small, { cidr: 'fd00::/64', ip_version: 6 })).toBe(
    '409 NetworkMTUSubnetConflict',
  );
  const { id } = await project.networkWith('fd00::/64');
  expect(outcome(await project.put(`/networks/${id}`, { network: { mtu: 1000 } }))).toBe(
    '409 NetworkMTUSubnetConflict',
  );
});

test('new pools leave ports their addresses, and give none out twice', async () => {
  const project = cloud.newProject();
  const network = await project.networkWith('10.0.0.0/24');
  const path = `/subnets/${network.subnet.id}`;
  const [outside] = [await project.port(network), await project.port(network)];
  expect(outcome(await project.put(path, { subnet: { gateway_ip: '10.0.0.9' } }))).toBe(
    '409 GatewayConflictWithAllocationPools',
  );

  const changes = { allocation_pools: [pool('10.0.0.3', '10.0.0.4')], gateway_ip: null, enable_dhcp: false };
  expect((await project.ok('PUT', path, { subnet: changes })).subnet).toMatchObject(changes);
  await project.ok('DELETE', `/ports/${outside.id}`);
  expect(addressesOf(await project.port(network))).toEqual(['10.0.0.4']);
  expect(outcome(await project.post('/ports', { port: { network_id: network.id } }))).toBe(
    '409 IpAddressGenerationFailure',
  );
});

test('a subnet is deleted only when no port has an address in it', async () => {
  const project = cloud.newProject();
  const network = await project.networkWith('10.0.0.0/24');
  const port = await project.port(network);
  expect(outcome(await project.delete(`/subnets/${network.subnet.id}`))).toBe('409 SubnetInUse');
  await project.ok('PUT', `/ports/${port.id}`, { port: { fixed_ips: [] } });
  expect(outcome(await project.delete(`/subnets/${network.subnet.id}`))).toBe('204');
});

test('each change of a subnet is a new revision of its network', async () => {
  const project = cloud.newProject();
  const network = await project.networkWith('10.0.0.0/24');
  await project.ok('PUT', `/subnets/${network.subnet.id}`, { subnet: { name: 'renamed' } });
  await project.ok('DELETE', `/subnets/${network.subnet.id}`);
  expect((await project.show('network', network)).revision_number).toBe(network.revision_number + 3);
});

test('the gateway stays as it is while a router holds it', async () => {
  const project = cloud.newProject();
  const subnet = await project.subnet(await project.network(), 'fd00::/64', {
    allocation_pools: [pool('fd00::10', 'fd00::20')],
  });
  const router = await makeRouter(project);
  const setGateway = async (gateway_ip) =>
    outcome(await project.put(`/subnets/${subnet.id}`, { subnet: { gateway_ip } }));
  await join(project, router, { subnet_id: subnet.id });
  expect(await setGateway('fd00::2')).toBe('409 GatewayIpInUse');
  expect(await setGateway(null)).toBe('409 GatewayIpInUse');
  expect(await setGateway('FD00:0::1')).toBe('200');
  await leave(project, router, { subnet_id: subnet.id });
  expect(await setGateway('fd00::2')).toBe('200');
});
