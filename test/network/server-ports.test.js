import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { addressesOf, HOSTS, ownerIn, useNetwork } from './support.js';

const cloud = useNetwork();
const { sim1, sim2, kvm1, kvm2 } = HOSTS;

const write = (body) => cloud.app.db.write(body);
const read = (body) => cloud.app.db.read(body);
const on = (network, fixedIp) => [{ networkId: network.id, fixedIp }];
const portsOf = (serverId) => cloud.admin.list('ports', `device_id=${serverId}`);
const refusal = (status, text) => ({ status, message: expect.stringContaining(text) });

/** The names of the hosts that could take a new server on the network. */
function hostsFor(project, network) {
  return write(async (tx) => {
    const owner = ownerIn(project);
    await cloud.serverPorts.attach(tx, project.caller, [owner], on(network));
    const check = await cloud.serverPorts.hostCheck(tx, owner.serverId);
    await tx.lock('provider', 'any');
    await cloud.serverPorts.release(tx, owner.serverId);
    return Object.keys(HOSTS).filter((name) => check(HOSTS[name]) === undefined);
  });
}

describe('the ports of a server', () => {
  test('are made, bound, wired and deleted with it', async () => {
    const project = cloud.newProject();
    const network = await project.network({ name: 'blue' });
    const routes = [{ destination: '10.9.0.0/16', nexthop: '10.0.0.9' }];
    const v4 = await project.subnet(network, '10.0.0.0/24', {
      dns_nameservers: ['10.0.0.53'],
      host_routes: routes,
    });
    const v6 = await project.subnet(network, 'fd00::/64');
    const serverId = await cloud.boot(project, 'default');

    const [port] = await portsOf(serverId);
    expect(port).toMatchObject({
      project_id: project.projectId,
      status: 'DOWN',
      device_owner: 'compute:nova',
      'binding:host_id': 'sim1',
      'binding:vif_type': 'bridge',
    });
    const fixedIps = [
      { subnetId: v4.id, ipVersion: 4, address: '10.0.0.2' },
      { subnetId: v6.id, ipVersion: 6, address: 'fd00::2' },
    ];
    const common = { networkId: network.id, macAddress: port.mac_address };
    expect(await read((reader) => cloud.serverPorts.nicsOf(reader, serverId))).toEqual([
      {
        ...common,
        portId: port.id,
        mtu: 1450,
        segment: {
          type: 'vxlan',
          id: (await cloud.admin.show('network', network))['provider:segmentation_id'],
        },
        addresses: [
          {
            ...fixedIps[0],
            prefixLength: 24,
            gateway: '10.0.0.1',
            dnsServers: ['10.0.0.53'],
            routes: [{ destination: '10.9.0.0/16', nextHop: '10.0.0.9' }],
          },
          { ...fixedIps[1], prefixLength: 64, gateway: 'fd00::1', dnsServers: [], routes: [] },
        ],
      },
    ]);

    cloud.agents.sim1.report({ portId: port.id, wired: true });
    await write((tx) => cloud.serverPorts.setWired(tx, serverId, true));
    const names = { networkName: 'blue', groupNames: ['default'] };
    expect(await read((reader) => cloud.serverPorts.portsOf(reader, [serverId, 'other']))).toEqual(
      new Map([
        [serverId, [{ ...common, ...names, id: port.id, status: 'ACTIVE', fixedIps, floatingIps: [] }]],
      ]),
    );

    await cloud.release(serverId);
    expect(await portsOf(serverId)).toEqual([]);
    const [next] = await portsOf(await cloud.boot(project, 'auto'));
    expect(addressesOf(next)).toEqual(['10.0.0.2', 'fd00::2']);
  });

  test('keep the order asked for, and a fixed address is not lost to an earlier one', async () => {
    const project = cloud.newProject();
    const network = await project.networkWith('10.1.0.0/24');
    const serverId = await cloud.boot(project, [...on(network), ...on(network, '10.1.0.2')]);
    const nics = await read((reader) => cloud.serverPorts.nicsOf(reader, serverId));
    expect(nics.map((nic) => nic.addresses[0].address)).toEqual(['10.1.0.3', '10.1.0.2']);
  });

  test('are found by a part of an address, taken as plain text', async () => {
    const project = cloud.newProject();
    const serverId = await cloud.boot(project, on(await project.networkWith('10.77.0.0/24')));
    const find = (text, version) =>
      read((reader) => cloud.serverPorts.serversByAddress(reader, text, version));
    expect(await find('.77.0', 4)).toEqual([serverId]);
    expect(await find('.77.0', 6)).toEqual([]);
    expect(await find('10_77%', 4)).toEqual([]);
  });

  test('may be none at all', async () => {
    const serverId = await cloud.boot(cloud.newProject(), 'default');
    await write(async (tx) => {
      expect((await cloud.serverPorts.hostCheck(tx, serverId))(kvm2)).toBeUndefined();
      await cloud.serverPorts.setWired(tx, serverId, true);
      expect(await cloud.serverPorts.nicsOf(tx, serverId)).toEqual([]);
      expect(await cloud.serverPorts.portsOf(tx, [])).toEqual(new Map());
      await cloud.serverPorts.release(tx, serverId);
    });
  });

  test('are refused as Nova refuses them', async () => {
    const project = cloud.newProject();
    const refuses = (nics, status, text) =>
      expect(cloud.boot(project, nics)).rejects.toMatchObject(refusal(status, text));
    await refuses('auto', 400, 'Unable to automatically allocate');
    await refuses(on(await project.network()), 400, 'requires a subnet');
    await refuses(on(await cloud.newProject().networkWith('10.0.0.0/24')), 400, 'could not be found');
    await refuses([{ portId: randomUUID() }], 400, 'Port id');

    const tiny = await project.networkWith('10.0.0.0/30');
    await refuses('default', 409, 'Multiple possible networks');
    await refuses(on(tiny, '10.0.1.2'), 400, 'not a valid ip address for network');
    await refuses(on(tiny, 'nonsense'), 400, 'not a valid IP address');
    await cloud.boot(project, on(tiny));
    await refuses(on(tiny, '10.0.0.2'), 400, 'already in use');
    await refuses(on(tiny), 400, 'No fixed IP addresses available');
    expect(await project.list('ports')).toHaveLength(1);
  });
});

describe('binding', () => {
  test('a flat network needs a host on its physical network', async () => {
    const project = cloud.newProject();
    const flat = (name) =>
      cloud.admin.networkWith('10.0.0.0/24', {
        project_id: project.projectId,
        'provider:network_type': 'flat',
        'provider:physical_network': name,
      });
    const lab = await flat('lab');
    await cloud.boot(project, on(lab), kvm1);
    expect(await hostsFor(project, lab)).toEqual(['sim1', 'sim2', 'kvm1']);
    expect(await hostsFor(project, await flat('storage'))).toEqual(['sim1', 'sim2']);
  });

  test('a host with no tunnel never shares a VXLAN network with another host', async () => {
    const project = cloud.newProject();
    const network = await project.networkWith('10.0.0.0/24');
    const confined = await cloud.boot(project, on(network), kvm1);
    expect(await hostsFor(project, network)).toEqual(['kvm1']);
    await expect(cloud.boot(project, on(network), sim1)).rejects.toMatchObject(refusal(409, 'no tunnel'));

    await cloud.release(confined);
    expect(await hostsFor(project, network)).toEqual(['sim1', 'sim2', 'kvm1', 'kvm2']);
    await cloud.boot(project, on(network), sim2);
    expect(await hostsFor(project, network)).toEqual(['sim1', 'sim2']);
  });

  test('a retry moves the same ports, whose old binding is no obstacle', async () => {
    const project = cloud.newProject();
    const serverId = await cloud.boot(project, on(await project.networkWith('10.0.0.0/24')), kvm1);
    const [before] = await portsOf(serverId);
    await write(async (tx) => {
      await cloud.serverPorts.setWired(tx, serverId, true);
      expect((await cloud.serverPorts.hostCheck(tx, serverId))(kvm2)).toBeUndefined();
      await tx.lock('provider', 'kvm2');
      await cloud.serverPorts.bind(tx, serverId, kvm2);
    });
    expect(await portsOf(serverId)).toMatchObject([
      { id: before.id, status: 'DOWN', 'binding:host_id': 'kvm2' },
    ]);
  });

  test('each server of a request sees where the earlier ones went', async () => {
    const project = cloud.newProject();
    const network = await project.networkWith('10.0.0.0/24');
    const owners = [ownerIn(project), ownerIn(project)];
    await write(async (tx) => {
      await cloud.serverPorts.attach(tx, project.caller, owners, on(network));
      await tx.lock('provider', 'kvm1');
      await cloud.serverPorts.bind(tx, owners[0].serverId, kvm1);
      const check = await cloud.serverPorts.hostCheck(tx, owners[1].serverId);
      expect([check(kvm1), check(kvm2)]).toEqual([undefined, expect.stringContaining('another host')]);
    });
  });

  test('parallel boots on hosts with no tunnel end on one host', async () => {
    const project = cloud.newProject();
    const network = await project.networkWith('10.0.0.0/24');
    const boots = Array.from({ length: 12 }, (_, index) =>
      cloud.boot(project, on(network), index % 2 ? kvm1 : kvm2),
    );
    await Promise.allSettled(boots);
    const ports = await cloud.admin.list('ports', `network_id=${network.id}`);
    expect(ports).toHaveLength(6);
    expect(new Set(ports.map((port) => port['binding:host_id'])).size).toBe(1);
  });
});
