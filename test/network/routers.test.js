import { randomUUID } from 'node:crypto';
import { beforeAll, describe, expect, test } from 'vitest';
import { reach } from './agent.js';
import {
  changeRouter,
  gatewayTo,
  join,
  leave,
  makeFloatingIp,
  makeOutside,
  makeRouter,
  makeSite,
  portsOf,
  wantedOf,
} from './l3.js';
import { addressesOf, outcome, useNetwork } from './support.js';

const cloud = useNetwork({
  hosts: { gw: { name: 'gw', networks: reach({ physical: 'any', gateway: true }) } },
});
let outside;

beforeAll(async () => {
  outside = await makeOutside(cloud);
});

describe('routers', () => {
  test('one is made, changed, found and deleted, and only by its project', async () => {
    const [project, stranger] = [cloud.newProject(), cloud.newProject()];
    const router = await makeRouter(project, { name: 'b' });
    expect(router).toMatchObject({
      status: 'ACTIVE',
      admin_state_up: true,
      external_gateway_info: null,
      routes: [],
    });
    expect(router).not.toHaveProperty('berth:host');
    await makeRouter(project, { name: 'a' });
    const changed = await changeRouter(project, router, { admin_state_up: false });
    expect(changed.body.router).toMatchObject({ name: 'b', admin_state_up: false, revision_number: 2 });
    await project.ok('PUT', `/routers/${router.id}/tags/edge`);

    const names = async (query) => (await project.list('routers', query)).map(({ name }) => name).join();
    expect(await names('sort_key=name&sort_dir=desc')).toBe('b,a');
    expect(await names('sort_key=name&sort_dir=asc&limit=1')).toBe('a');
    expect(await names('admin_state_up=false&tags=edge')).toBe('b');
    expect(outcome(await project.get('/routers?berth:host=gw'))).toBe('403 PolicyNotAuthorized');
    expect(await stranger.list('routers')).toEqual([]);
    expect(outcome(await stranger.delete(`/routers/${router.id}`))).toBe('404 RouterNotFound');
    expect(outcome(await project.delete(`/routers/${router.id}`))).toBe('204');
    expect(await wantedOf(cloud, router)).toBeUndefined();
  });

  test('requests at once stay within the quota, and a bulk request that fails makes nothing', async () => {
    const project = cloud.newProject();
    const routers = [gatewayTo(outside), gatewayTo({ id: randomUUID() })];
    expect(outcome(await project.post('/routers', { routers }))).toBe('404 NetworkNotFound');
    const replies = await Promise.all(
      Array.from({ length: 12 }, () => project.post('/routers', { router: {} })),
    );
    expect(replies.map(outcome).filter((text) => text !== '201')).toEqual(['409 OverQuota', '409 OverQuota']);
    expect(outcome(await cloud.admin.post('/routers', { router: { ha: true } }))).toMatch(/^400/);
  });
});

describe('gateways', () => {
  test('a gateway is a port of no project, which keeps its address and goes with its router', async () => {
    const project = cloud.newProject();
    const router = await makeRouter(project, gatewayTo(outside));
    const [port] = await portsOf(cloud, router);
    expect(port).toMatchObject({
      device_owner: 'network:router_gateway',
      project_id: '',
      'binding:host_id': 'gw',
    });
    const info = { network_id: outside.id, enable_snat: true, external_fixed_ips: port.fixed_ips };
    expect(router.external_gateway_info).toEqual(info);
    expect(await project.list('ports')).toEqual([]);

    const { body } = await changeRouter(cloud.admin, router, gatewayTo(outside, { enable_snat: false }));
    expect(body.router.external_gateway_info).toEqual({ ...info, enable_snat: false });
    expect((await wantedOf(cloud, router)).gateway).toEqual({ portId: port.id, snat: false });
    await project.ok('DELETE', `/routers/${router.id}`);
    expect(await portsOf(cloud, router)).toEqual([]);
  });

  test('it is readdressed, moved and cleared, and holds its network meanwhile', async () => {
    const other = await makeOutside(cloud, '203.0.113.0/24');
    const router = await makeRouter(cloud.admin, gatewayTo(outside));
    const set = async (fields) =>
      (await changeRouter(cloud.admin, router, fields)).body.router.external_gateway_info;
    const moved = await set(gatewayTo(other));
    expect(moved.external_fixed_ips).toEqual([{ subnet_id: other.subnet.id, ip_address: '203.0.113.2' }]);
    await set(gatewayTo(other, { external_fixed_ips: [{ ip_address: '203.0.113.9' }] }));
    expect((await portsOf(cloud, router)).map(addressesOf)).toEqual([['203.0.113.9']]);

    const path = `/networks/${other.id}`;
    const internal = { network: { 'router:external': false } };
    expect(outcome(await cloud.admin.delete(path))).toBe('409 NetworkInUse');
    expect(outcome(await cloud.admin.put(path, internal))).toBe('409 ExternalNetworkInUse');
    expect(await set({ external_gateway_info: {} })).toBeNull();
    expect(outcome(await cloud.admin.delete(path))).toBe('204');
  });

  test("it does not keep its network shared, as another project's own port does", async () => {
    const open = await makeOutside(cloud, '192.0.2.0/24', { shared: true });
    const project = cloud.newProject();
    await makeRouter(project, gatewayTo(open));
    await makeFloatingIp(project, open);
    const port = await project.port(open);
    const unshare = () => cloud.admin.put(`/networks/${open.id}`, { network: { shared: false } });
    expect(outcome(await unshare())).toBe('409 InvalidSharedSetting');
    await project.ok('DELETE', `/ports/${port.id}`);
    expect(outcome(await unshare())).toBe('200');
  });

  test('a bad gateway is refused, and the old one stays', async () => {
    const { project, inside, router } = await makeSite(cloud, outside);
    const overlapping = await makeOutside(cloud, '10.0.0.0/16');
    const at = (address) => gatewayTo(outside, { external_fixed_ips: [{ ip_address: address }] });
    const [taken] = addressesOf(await cloud.admin.port(outside));
    const before = await project.show('router', router);
    const cases = [
      [project, gatewayTo(inside), '400 BadRequest'],
      [project, gatewayTo(overlapping), '400 BadRequest'],
      [project, gatewayTo(outside, { enable_snat: false }), '403 PolicyNotAuthorized'],
      [project, at('198.51.100.200'), '403 PolicyNotAuthorized'],
      [cloud.admin, at('198.51.100.1'), '400 BadRequest'],
      [cloud.admin, at('192.0.2.7'), '400 InvalidIpForNetwork'],
      [cloud.admin, at(taken), '409 IpAddressAlreadyAllocated'],
      [cloud.admin, { external_gateway_info: { enable_snat: true } }, '400 HTTPBadRequest'],
    ];
    for (const [client, fields, expected] of cases) {
      expect(outcome(await changeRouter(client, router, fields)), JSON.stringify(fields)).toBe(expected);
    }
    expect(await project.show('router', router)).toEqual(before);
  });
});

describe('interfaces', () => {
  test("one takes its subnet's gateway address, and is removed only through the router", async () => {
    const { project, inside, router, link } = await makeSite(cloud, outside);
    const subnetId = inside.subnet.id;
    expect(link).toMatchObject({
      id: router.id,
      network_id: inside.id,
      subnet_id: subnetId,
      subnet_ids: [subnetId],
    });
    const path = `/ports/${link.port_id}`;
    expect(addressesOf((await project.get(path)).body.port)).toEqual(['10.0.0.1']);
    expect((await wantedOf(cloud, router)).interfacePortIds).toEqual([link.port_id]);

    expect(outcome(await project.delete(path))).toBe('409 ServicePortInUse');
    for (const port of [{ device_id: '' }, { device_owner: '' }, { 'binding:host_id': 'elsewhere' }]) {
      expect(outcome(await cloud.admin.put(path, { port }))).toBe('409 ServicePortInUse');
    }
    expect(outcome(await project.delete(`/routers/${router.id}`))).toBe('409 RouterInUse');
    expect((await leave(project, router, { subnet_id: subnetId })).body).toEqual(link);
    expect(outcome(await project.get(path))).toBe('404 PortNotFound');
  });

  test("a user's port becomes one, loses its filters, and is deleted when it is removed", async () => {
    const project = cloud.newProject();
    const port = await project.port(await project.networkWith('10.0.0.0/24'));
    const [router, second] = [await makeRouter(project), await makeRouter(project)];
    expect(outcome(await join(project, router, { port_id: port.id }))).toBe('200');
    expect(await cloud.admin.show('port', port)).toMatchObject({
      device_id: router.id,
      device_owner: 'network:router_interface',
      port_security_enabled: false,
      security_groups: [],
      'binding:host_id': 'gw',
    });
    expect(outcome(await join(project, second, { port_id: port.id }))).toBe('409 PortInUse');
    expect(outcome(await leave(project, second, { port_id: port.id }))).toBe('404 RouterInterfaceNotFound');
    const mismatch = { port_id: port.id, subnet_id: randomUUID() };
    expect(outcome(await leave(project, router, mismatch))).toBe('400 SubnetMismatchForPort');
    expect(outcome(await leave(project, router, { port_id: port.id }))).toBe('200');
    expect(await project.list('ports')).toEqual([]);
    expect(await cloud.admin.show('router', router)).toMatchObject({ 'berth:host': null });
  });

  test('the IPv6 subnets of a network share a port', async () => {
    const project = cloud.newProject();
    const network = await project.networkWith('10.0.0.0/24');
    const first = await project.subnet(network, 'fd00:1::/64', {
      ipv6_ra_mode: 'slaac',
      ipv6_address_mode: 'slaac',
    });
    const second = await project.subnet(network, 'fd00:2::/64');
    const router = await makeRouter(project);
    const held = async () => (await portsOf(cloud, router)).map((port) => addressesOf(port).join()).sort();
    for (const { id } of [network.subnet, first, second]) await join(project, router, { subnet_id: id });
    expect(await held()).toEqual(['10.0.0.1', 'fd00:1::1,fd00:2::1']);
    await leave(project, router, { subnet_id: first.id });
    expect(await held()).toEqual(['10.0.0.1', 'fd00:2::1']);
    const again = await leave(project, router, { subnet_id: first.id });
    expect(outcome(again)).toBe('404 RouterInterfaceNotFoundForSubnet');
  });

  test('a bad one is refused with its cause', async () => {
    const { project, inside, router, port } = await makeSite(cloud, outside);
    const subnet = async (cidr, fields) => ({
      subnet_id: (await project.subnet(await project.network(), cidr, fields)).id,
    });
    const shared = await cloud.admin.networkWith('10.9.0.0/24', { shared: true });
    const impostor = await cloud.admin.port(shared, {
      project_id: project.projectId,
      fixed_ips: [{ ip_address: '10.9.0.1' }],
    });
    const wide = await project.networkWith('10.1.0.0/24');
    const both = [wide.subnet, await project.subnet(wide, '10.2.0.0/24')].map(({ id }) => ({
      subnet_id: id,
    }));
    const cases = [
      [{}, 'Either subnet_id or port_id'],
      [{ subnet_id: inside.subnet.id, port_id: port.id }, 'both'],
      [{ subnet_id: inside.subnet.id }, 'already has a port'],
      [{ port_id: port.id }, 'already has a port'],
      [await subnet('10.0.0.128/25'), 'overlaps'],
      [await subnet('198.51.0.0/16'), 'overlaps'],
      [await subnet('10.3.0.0/24', { gateway_ip: null }), 'must have a gateway'],
      [await subnet('fd00::/64', { ipv6_address_mode: 'slaac' }), 'router outside'],
      [{ subnet_id: shared.subnet.id }, 'not owned'],
      [{ port_id: impostor.id }, 'outside the allocation pools'],
      [{ port_id: (await project.port(wide, { fixed_ips: [] })).id }, 'at least one'],
      [{ port_id: (await project.port(wide, { fixed_ips: both })).id }, 'multiple IPv4'],
    ];
    for (const [body, cause] of cases) {
      const reply = await join(project, router, body);
      expect([reply.status, reply.body.NeutronError?.message]).toEqual([400, expect.stringContaining(cause)]);
    }
    expect(await portsOf(cloud, router)).toHaveLength(2);
  });

  test("a project's port on a shared network cannot shed its port security by becoming one", async () => {
    const project = cloud.newProject();
    const shared = await cloud.admin.networkWith('10.9.0.0/24', { shared: true });
    const [router, port] = [await makeRouter(project), await project.port(shared)];
    const { status, body } = await join(project, router, { port_id: port.id });
    expect([status, body.NeutronError?.message]).toEqual([403, expect.stringContaining('port security')]);
    expect(await project.show('port', port)).toEqual(port);

    const open = { port_security_enabled: false, security_groups: [] };
    await cloud.admin.ok('PUT', `/ports/${port.id}`, { port: open });
    expect(outcome(await join(project, router, { port_id: port.id }))).toBe('200');
  });

  test("the ports API changes its addresses only within the router's rules", async () => {
    const { project, inside, router, link } = await makeSite(cloud, outside);
    await project.subnet(inside, '198.51.100.0/25');
    await project.subnet(inside, '10.5.0.0/24');
    await changeRouter(project, router, { routes: [{ destination: '10.7.0.0/16', nexthop: '10.0.0.77' }] });
    const readdress = async (...addresses) => {
      const port = { fixed_ips: addresses.map((address) => ({ ip_address: address })) };
      return outcome(await project.put(`/ports/${link.port_id}`, { port }));
    };
    expect(await readdress()).toBe('400 BadRequest');
    expect(await readdress('198.51.100.1')).toBe('400 BadRequest');
    expect(await readdress('10.5.0.1')).toBe('409 RouterInterfaceInUseByRoute');
    expect(await readdress('10.0.0.77')).toBe('400 InvalidRoutes');
    expect(await readdress('10.0.0.254')).toBe('200');
  });

  test('of overlapping subnets that are added at once, one joins', async () => {
    const project = cloud.newProject();
    const router = await makeRouter(project);
    const networks = await Promise.all(Array.from({ length: 6 }, () => project.networkWith('10.0.0.0/24')));
    const replies = await Promise.all(
      networks.map(({ subnet }) => join(project, router, { subnet_id: subnet.id })),
    );
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 400, 400, 400, 400, 400]);
    expect(await portsOf(cloud, router)).toHaveLength(1);
  });

  test('a router that is deleted while it gains ports leaves none behind', async () => {
    const race = async () => {
      const project = cloud.newProject();
      const [router, { subnet }] = [await makeRouter(project), await project.networkWith('10.0.0.0/24')];
      const [joined, deleted] = await Promise.all([
        join(project, router, { subnet_id: subnet.id }),
        project.delete(`/routers/${router.id}`),
        changeRouter(project, router, gatewayTo(outside)),
        changeRouter(project, router, gatewayTo(outside)),
      ]);
      return [joined.status, deleted.status, (await portsOf(cloud, router)).length].join();
    };
    for (const result of await Promise.all(Array.from({ length: 6 }, race))) {
      expect(['200,409,2', '404,204,0']).toContain(result);
    }
  });
});

describe('extra routes', () => {
  const via = (nexthop, destination = '10.7.0.0/16') => ({ destination, nexthop });

  test('a next hop is a neighbour of the router, and holds its subnet there', async () => {
    const { project, inside, router } = await makeSite(cloud, outside);
    const set = async (routes) => outcome(await changeRouter(project, router, { routes }));
    expect(await set([via('10.1.0.5')])).toBe('400 InvalidRoutes');
    expect(await set([via('10.0.0.1')])).toBe('400 InvalidRoutes');
    expect(await set([via('10.0.0.5', 'fd00::/64')])).toBe('400 HTTPBadRequest');
    expect(await set([via('10.0.0.5'), via('10.0.0.5')])).toBe('400 HTTPBadRequest');
    expect(await set(Array.from({ length: 31 }, (_, n) => via(`10.0.0.${n + 2}`)))).toBe(
      '400 RoutesExhausted',
    );

    expect(await set([via('10.0.0.5'), via('198.51.100.1', '0.0.0.0/0')])).toBe('200');
    expect((await wantedOf(cloud, router)).routes[0]).toEqual({
      destination: '10.7.0.0/16',
      nextHop: '10.0.0.5',
    });
    const body = { subnet_id: inside.subnet.id };
    expect(outcome(await leave(project, router, body))).toBe('409 RouterInterfaceInUseByRoute');
    expect(outcome(await changeRouter(project, router, { external_gateway_info: null }))).toBe(
      '400 InvalidRoutes',
    );
    expect(await set(null)).toBe('200');
    expect(outcome(await leave(project, router, body))).toBe('200');
  });

  test('those added and removed at once all count', async () => {
    const { project, router } = await makeSite(cloud, outside);
    const edit = (action, ...routes) =>
      project.ok('PUT', `/routers/${router.id}/${action}_extraroutes`, { router: { routes } });
    await edit('add', via('10.0.0.9'));
    await Promise.all([
      ...[2, 3, 4, 4].map((n) => edit('add', via(`10.0.0.${n}`))),
      edit('remove', via('10.0.0.9'), via('10.0.0.99')),
    ]);
    const { routes } = await project.show('router', router);
    expect(routes.map(({ nexthop }) => nexthop).sort()).toEqual(['10.0.0.2', '10.0.0.3', '10.0.0.4']);
  });
});
