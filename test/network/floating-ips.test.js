import { beforeAll, expect, test } from 'vitest';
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
  requestFloatingIp,
  wantedOf,
} from './l3.js';
import { outcome, useNetwork } from './support.js';

const GATEWAY = { name: 'gw', networks: reach({ physical: 'any', gateway: true }) };
const IDLE = { port_id: null, fixed_ip_address: null, router_id: null, status: 'DOWN' };

const cloud = useNetwork({ hosts: { gw: GATEWAY } });
let outside;

beforeAll(async () => {
  outside = await makeOutside(cloud);
});

function change(project, { id }, floatingip) {
  return project.put(`/floatingips/${id}`, { floatingip });
}

test('a floating IP is made, associated, moved, freed and deleted', async () => {
  const { project, inside, router, port } = await makeSite(cloud, outside);
  const floating = await makeFloatingIp(project, outside);
  expect(floating).toMatchObject({ ...IDLE, floating_network_id: outside.id });
  const [holder] = await portsOf(cloud, floating);
  expect(holder).toMatchObject({ device_owner: 'network:floatingip', 'binding:vif_type': 'unbound' });
  expect(outcome(await cloud.admin.delete(`/ports/${holder.id}`))).toBe('409 ServicePortInUse');
  const leadsTo = (fixedAddress) => [
    { portId: holder.id, address: floating.floating_ip_address, fixedAddress },
  ];

  const { body } = await change(project, floating, { port_id: port.id });
  expect(body.floatingip).toMatchObject({
    port_id: port.id,
    fixed_ip_address: '10.0.0.2',
    router_id: router.id,
  });
  expect(await cloud.admin.show('port', holder)).toMatchObject({ 'binding:host_id': 'gw' });
  await change(project, floating, { description: 'web' });
  expect((await wantedOf(cloud, router)).floatingIps).toEqual(leadsTo('10.0.0.2'));
  await change(project, floating, { port_id: (await project.port(inside)).id });
  expect((await wantedOf(cloud, router)).floatingIps).toEqual(leadsTo('10.0.0.3'));

  expect((await change(project, floating, { port_id: null })).body.floatingip).toMatchObject(IDLE);
  expect((await wantedOf(cloud, router)).floatingIps).toEqual([]);
  expect(await cloud.admin.show('port', holder)).toMatchObject({ 'binding:vif_type': 'unbound' });
  expect(outcome(await cloud.newProject().delete(`/floatingips/${floating.id}`))).toBe(
    '404 FloatingIPNotFound',
  );
  await project.ok('DELETE', `/floatingips/${floating.id}`);
  expect(await portsOf(cloud, floating)).toEqual([]);
});

test("it takes the router that is the subnet's gateway, and follows its port to another", async () => {
  const [first, second] = [await makeSite(cloud, outside), await makeSite(cloud, outside)];
  const { project, inside, router } = first;
  const side = await makeRouter(project, gatewayTo(outside));
  await leave(project, router, { subnet_id: inside.subnet.id });
  await join(project, side, { port_id: (await project.port(inside)).id });
  await join(project, router, { subnet_id: inside.subnet.id });
  const floating = await makeFloatingIp(cloud.admin, outside, { port_id: first.port.id });
  expect(floating.router_id).toBe(router.id);

  await change(cloud.admin, floating, { port_id: second.port.id });
  expect((await wantedOf(cloud, router)).floatingIps).toEqual([]);
  expect((await wantedOf(cloud, second.router)).floatingIps).toHaveLength(1);
});

test('lists filter, sort and page', async () => {
  const { project, router, port } = await makeSite(cloud, outside);
  const used = await makeFloatingIp(project, outside, { port_id: port.id, description: 'a' });
  const idle = await makeFloatingIp(project, outside, { description: 'b' });
  await project.ok('PUT', `/floatingips/${idle.id}/tags/spare`);
  const found = async (query) =>
    (await project.list('floatingips', query)).map((item) => item.description).join();
  expect(await found(`router_id=${router.id}&port_id=${port.id}&fixed_ip_address=10.0.0.2`)).toBe('a');
  expect(await found(`floating_ip_address=${idle.floating_ip_address}&status=DOWN&tags=spare`)).toBe('b');
  expect(await found(`sort_key=router_id&sort_dir=desc&limit=1&marker=${used.id}`)).toBe('b');
});

test('a bad request is refused, and takes no address', async () => {
  const { project, inside, link, port } = await makeSite(cloud, outside);
  const dual = await makeOutside(cloud, 'fd00::/64');
  const unrouted = await project.port(await project.networkWith('10.1.0.0/24'));
  const double = await project.port(inside, {
    fixed_ips: [{ ip_address: '10.0.0.8' }, { ip_address: '10.0.0.9' }],
  });
  const { floating_ip_address: taken } = await makeFloatingIp(project, outside, { port_id: port.id });
  const before = await cloud.admin.list('ports');
  const cases = [
    [project, inside, {}, '400 BadRequest'],
    [project, dual, {}, '400 BadRequest'],
    [project, dual, { subnet_id: dual.subnet.id }, '400 BadRequest'],
    [project, outside, { subnet_id: inside.subnet.id }, '400 HTTPBadRequest'],
    [project, outside, { floating_ip_address: '198.51.100.200' }, '403 PolicyNotAuthorized'],
    [cloud.admin, outside, { floating_ip_address: '198.51.100.1' }, '400 BadRequest'],
    [cloud.admin, outside, { floating_ip_address: taken }, '409 IpAddressAlreadyAllocated'],
    [cloud.newProject(), outside, { port_id: double.id }, '404 PortNotFound'],
    [project, outside, { fixed_ip_address: '10.0.0.8' }, '400 BadRequest'],
    [project, outside, { port_id: double.id }, '400 BadRequest'],
    [project, outside, { port_id: double.id, fixed_ip_address: '10.0.0.2' }, '400 BadRequest'],
    [project, outside, { port_id: link.port_id }, '400 BadRequest'],
    [project, outside, { port_id: unrouted.id }, '404 ExternalGatewayForFloatingIPNotFound'],
    [project, outside, { port_id: port.id }, '409 FloatingIPPortAlreadyAssociated'],
  ];
  for (const [client, network, fields, expected] of cases) {
    expect(outcome(await requestFloatingIp(client, network, fields)), JSON.stringify(fields)).toBe(expected);
  }
  expect(await cloud.admin.list('ports')).toEqual(before);
  const chosen = await makeFloatingIp(project, outside, { port_id: double.id, fixed_ip_address: '10.0.0.9' });
  expect(chosen.fixed_ip_address).toBe('10.0.0.9');
});

test('it holds its fixed address, interface and gateway until its port is deleted', async () => {
  const { project, inside, router, link, port } = await makeSite(cloud, outside);
  const floating = await makeFloatingIp(project, outside, { port_id: port.id });
  const readdress = (id, address) =>
    project.put(`/ports/${id}`, { port: { fixed_ips: [{ ip_address: address }] } });
  await project.subnet(inside, '10.5.0.0/24');
  expect(outcome(await readdress(port.id, '10.0.0.50'))).toBe('400 BadRequest');
  expect(outcome(await readdress(link.port_id, '10.5.0.1'))).toBe('409 RouterInterfaceInUseByFloatingIP');
  const left = await leave(project, router, { port_id: link.port_id });
  expect(outcome(left)).toBe('409 RouterInterfaceInUseByFloatingIP');
  const cleared = await changeRouter(project, router, { external_gateway_info: null });
  expect(outcome(cleared)).toBe('409 RouterExternalGatewayInUseByFloatingIp');
  expect(outcome(await join(project, await makeRouter(project), { port_id: port.id }))).toBe(
    '409 FipAssociated',
  );

  await project.ok('DELETE', `/ports/${port.id}`);
  expect(await project.show('floatingip', floating)).toMatchObject(IDLE);
  expect(outcome(await leave(project, router, { port_id: link.port_id }))).toBe('200');
});

test("it is freed when a failed build gives up its ports, with the ledger's locks held", async () => {
  const { project, inside } = await makeSite(cloud, outside);
  const serverId = await cloud.boot(project, [{ networkId: inside.id }], GATEWAY);
  const [port] = await portsOf(cloud, { id: serverId });
  const floating = await makeFloatingIp(project, outside, { port_id: port.id });
  await cloud.app.db.write(async (tx) => {
    await cloud.serverPorts.hostCheck(tx, serverId);
    await tx.lock('provider', GATEWAY.name);
    await cloud.serverPorts.release(tx, serverId);
  });
  expect(await project.show('floatingip', floating)).toMatchObject(IDLE);
});

test('idle ones keep their network external, and are deleted with it', async () => {
  const project = cloud.newProject();
  const network = await makeOutside(cloud, '203.0.113.0/24');
  await makeFloatingIp(project, network);
  const internal = await cloud.admin.put(`/networks/${network.id}`, {
    network: { 'router:external': false },
  });
  expect(outcome(internal)).toBe('409 ExternalNetworkInUse');
  expect(outcome(await cloud.admin.delete(`/subnets/${network.subnet.id}`))).toBe('409 SubnetInUse');
  await cloud.admin.ok('DELETE', `/networks/${network.id}`);
  expect(await project.list('floatingips')).toEqual([]);
});

test('requests at once get distinct addresses, within the pool and the quota', async () => {
  const small = await makeOutside(cloud, '203.0.113.0/29');
  const replies = await Promise.all(
    Array.from({ length: 7 }, () => requestFloatingIp(cloud.newProject(), small)),
  );
  const results = replies.map((reply) => reply.body.floatingip?.floating_ip_address ?? outcome(reply));
  const exhausted = '409 IpAddressGenerationFailure';
  expect(results.sort()).toEqual([...[2, 3, 4, 5, 6].map((n) => `203.0.113.${n}`), exhausted, exhausted]);

  const project = cloud.newProject();
  await cloud.admin.ok('PUT', `/quotas/${project.projectId}`, { quota: { floatingip: 2 } });
  const limited = await Promise.all([1, 2, 3].map(() => requestFloatingIp(project, outside)));
  expect(limited.map(outcome).sort()).toEqual(['201', '201', '409 OverQuota']);
});

test('of several that are associated with one port at once, one wins', async () => {
  const { project, port } = await makeSite(cloud, outside);
  const all = await Promise.all([1, 2, 3, 4].map(() => makeFloatingIp(project, outside)));
  const replies = await Promise.all(all.map((floating) => change(project, floating, { port_id: port.id })));
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 409, 409, 409]);
});

test('an association that races with the loss of its path is whole or absent', async () => {
  const rivals = [
    ({ project, port }) => project.delete(`/ports/${port.id}`),
    ({ project, router, link }) => leave(project, router, { port_id: link.port_id }),
    ({ project, router }) => changeRouter(project, router, { external_gateway_info: null }),
  ];
  const race = async (rival) => {
    const site = await makeSite(cloud, outside);
    const floating = await makeFloatingIp(site.project, outside);
    const [associated, lost] = await Promise.all([
      change(site.project, floating, { port_id: site.port.id }),
      rival(site),
    ]);
    const { port_id: portId } = await site.project.show('floatingip', floating);
    const [holder] = await portsOf(cloud, floating);
    return [associated.status, lost.status, portId !== null, holder['binding:host_id']].join();
  };
  for (const result of await Promise.all([...rivals, ...rivals, ...rivals].map(race))) {
    expect(['200,409,true,gw', '404,200,false,', '200,204,false,', '404,204,false,']).toContain(result);
  }
});
