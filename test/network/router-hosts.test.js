import { afterEach, describe, expect, test } from 'vitest';
import { SIMULATED_HOST } from '../../src/agent/index.ts';
import { eventually, startCloud } from '../support/cloud.js';
import { reach } from './agent.js';
import {
  changeRouter,
  gatewayTo,
  join,
  makeFloatingIp,
  makeOutside,
  makeRouter,
  makeSite,
  portsOf,
} from './l3.js';
import { useNetwork } from './support.js';

describe('on real hosts', () => {
  const cloud = useNetwork({ hosts: {} });
  const addGateway = (name, ...bridge) => cloud.connect(name, reach({ bridge, gateway: true }));
  const deleteHost = (name) =>
    cloud.app.db.write((tx) => cloud.fleet.hosts.delete(tx, cloud.fleet.directory.byName(name)));
  const hostOf = async (router) => (await cloud.admin.show('router', router))['berth:host'];
  const failureOf = async (router) => (await cloud.admin.show('router', router))['berth:placement_failure'];
  const hostsOfPorts = async (device) =>
    (await portsOf(cloud, device)).map((port) => port['binding:host_id']);
  const on = (name) => ({ 'provider:network_type': 'flat', 'provider:physical_network': name });

  afterEach(async () => {
    for (const { name } of cloud.fleet.directory.all()) await deleteHost(name);
  });

  test('a router waits, and says why, until a gateway can bind its ports', async () => {
    await cloud.connect('plain', reach({ bridge: ['wan1'] }));
    const outside = await makeOutside(cloud, undefined, on('wan1'));
    const { project, router, port } = await makeSite(cloud, outside);
    const floating = await makeFloatingIp(project, outside, { port_id: port.id });
    expect(await failureOf(router)).toBe('No live host is a gateway.');
    expect(await hostsOfPorts(router)).toEqual(['', '']);

    await addGateway('inland');
    await eventually(() => failureOf(router)).toMatch(/cannot reach wan1.* \(1 of 1\)/);
    await addGateway('edge', 'wan1');
    await eventually(() => hostOf(router)).toBe('edge');
    expect(await failureOf(router)).toBeNull();
    expect([await hostsOfPorts(router), await hostsOfPorts(floating)]).toEqual([['edge', 'edge'], ['edge']]);
  });

  test("the host is sent each change, and its word is a floating IP's status", async () => {
    const agent = await addGateway('edge', 'wan2');
    const outside = await makeOutside(cloud, undefined, on('wan2'));
    const { project, router, link, port } = await makeSite(cloud, outside);
    const floating = await makeFloatingIp(project, outside, { port_id: port.id });
    const [[gateway], [holder]] = [await portsOf(cloud, router), await portsOf(cloud, floating)];
    const held = () => agent.state.routers.get(router.id);
    await eventually(held).toEqual({
      enabled: true,
      interfacePortIds: [link.port_id],
      gateway: { portId: gateway.id, snat: true },
      routes: [],
      floatingIps: [{ portId: holder.id, address: floating.floating_ip_address, fixedAddress: '10.0.0.2' }],
    });
    const status = async () => (await project.show('floatingip', floating)).status;
    expect(await status()).toBe('DOWN');
    agent.report({ portId: holder.id, wired: true });
    await eventually(status).toBe('ACTIVE');

    await changeRouter(project, router, { admin_state_up: false });
    await eventually(() => held().enabled).toBe(false);
    await project.ok('DELETE', `/ports/${port.id}`);
    await eventually(() => [held().floatingIps, agent.state.ports.has(holder.id)]).toEqual([[], false]);
    expect(await status()).toBe('DOWN');
  });

  test('routers spread, stay through an outage, and leave a host that is deleted or no gateway', async () => {
    for (const name of ['a', 'b']) await addGateway(name, 'wan3');
    const outside = await makeOutside(cloud, undefined, on('wan3'));
    const routers = [
      await makeRouter(cloud.admin, gatewayTo(outside)),
      await makeRouter(cloud.admin, gatewayTo(outside)),
    ];
    const hosts = async () => (await Promise.all(routers.map(hostsOfPorts))).flat();
    const before = await hosts();

    cloud.agents[before[0]].disconnect();
    cloud.app.clock.advance(3_600_000);
    await changeRouter(cloud.admin, routers[0], { name: 'still there' });
    expect(await hosts()).toEqual(before);
    await addGateway('c', 'wan3');
    await deleteHost('a');
    await cloud.connect('b', reach({ bridge: ['wan3'] }));
    await eventually(hosts).toEqual(['c', 'c']);
    await deleteHost('c');
    await eventually(hosts).toEqual(['', '']);
    expect(await hostOf(routers[0])).toBeNull();
  });

  test('a router leaves a host that is forced down once another can take it, and stays away', async () => {
    const forceDown = (forcedDown) => {
      const host = cloud.fleet.directory.byName('dead');
      return cloud.app.db.write((tx) => cloud.fleet.hosts.configure(tx, host, { forcedDown }));
    };
    const dead = await addGateway('dead', 'wan5');
    const router = await makeRouter(cloud.admin, gatewayTo(await makeOutside(cloud, undefined, on('wan5'))));
    await forceDown(true);
    await eventually(() => failureOf(router)).toBe('No live host is a gateway.');
    expect(await hostsOfPorts(router)).toEqual(['dead']);

    await addGateway('spare', 'wan5');
    await eventually(() => hostsOfPorts(router)).toEqual(['spare']);
    await eventually(() => dead.state.routers.has(router.id)).toBe(false);
    await forceDown(false);
    await changeRouter(cloud.admin, router, { name: 'moved' });
    expect([await hostOf(router), await failureOf(router)]).toEqual(['spare', null]);
  });

  test('a port that its host cannot bind stays unbound until the whole router can move', async () => {
    const first = await addGateway('first', 'wan4');
    const outside = await makeOutside(cloud, undefined, on('wan4'));
    const router = await makeRouter(cloud.admin, gatewayTo(outside));
    const far = await cloud.admin.networkWith('10.1.0.0/24', on('lan4'));
    await join(cloud.admin, router, { subnet_id: far.subnet.id });
    await changeRouter(cloud.admin, router, {
      routes: [{ destination: '10.7.0.0/16', nexthop: '10.1.0.9' }],
    });
    const floating = await makeFloatingIp(cloud.admin, outside, {
      port_id: (await cloud.admin.port(far)).id,
    });
    expect([await hostsOfPorts(router), await hostsOfPorts(floating)]).toEqual([['first', ''], ['']]);
    expect(await failureOf(router)).toContain('cannot reach lan4');
    await changeRouter(cloud.admin, router, { admin_state_up: false });
    const partial = { enabled: false, interfacePortIds: [], routes: [], floatingIps: [] };
    await eventually(() => first.state.routers.get(router.id)).toMatchObject(partial);

    const second = await addGateway('second', 'wan4', 'lan4');
    await eventually(() => second.state.routers.get(router.id)?.floatingIps.length).toBe(1);
    await eventually(() => first.state.routers.has(router.id)).toBe(false);
  });
});

test('simulated hosts run routers while the fleet has no real host', async () => {
  const { admin } = await startCloud({ hosts: 2 });
  const { network } = admin;
  const outside = { id: await admin.makeNetwork({ 'router:external': true }, '198.51.100.0/24') };
  const routers = [
    await makeRouter(network, gatewayTo(outside)),
    await makeRouter(network, gatewayTo(outside)),
  ];
  expect(routers.map((router) => router['berth:host']).sort()).toEqual(['h1', 'h2']);
  const server = await admin.boot();
  const [port] = await admin.ports(`?device_id=${server.id}`);
  await join(network, routers[0], { subnet_id: port.fixed_ips[0].subnet_id });
  const { id } = await makeFloatingIp(network, outside, { port_id: port.id });
  const status = async () => (await network.ok('GET', `/floatingips/${id}`)).floatingip.status;
  await eventually(status).toBe('ACTIVE');

  const { join_token: token } = await admin.berth.ok('POST', '/join-tokens', {
    join_token: { host: 'real' },
  });
  const body = { secret: 's'.repeat(64), host: { ...SIMULATED_HOST, networks: reach() } };
  await admin.berth.ok('POST', '/agent/join', body, { authorization: `Bearer ${token.token}` });
  await eventually(status).toBe('DOWN');
  await admin.compute.ok('DELETE', `/os-services/${(await admin.serviceOf('real')).id}`);
  await eventually(status).toBe('ACTIVE');
});
