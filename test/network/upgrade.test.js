import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { fleetMigrations, openFleet } from '../../src/fleet/index.ts';
import { networkMigrations } from '../../src/network/index.ts';
import { openPlacement, placementMigrations } from '../../src/placement/index.ts';
import { eventually } from '../support/cloud.js';
import { startModule } from '../support/module.js';
import { storageForTest } from '../support/storage.js';
import { connectAgent, reach } from './agent.js';
import { addressesOf, serveNetwork } from './support.js';

/** What an agent reports that has no data plane. */
const OLDER_HOST = { name: 'older', networks: { physical: ['lab'], overlay: 'local' } };

const ids = { network: randomUUID(), segment: randomUUID(), subnet: randomUUID(), port: randomUUID() };
const standard = {
  project_id: 'lab',
  name: 'old',
  description: '',
  revision_number: 1,
  created_at: 0,
  updated_at: 0,
};
const hex = (number) => number.toString(16).padStart(32, '0');

/** A running server's port, in the tables of the first migration. */
const FIRST_ROWS = {
  networks: { ...standard, id: ids.network, shared: 0, mtu: 1450 },
  network_segments: {
    id: ids.segment,
    network_id: ids.network,
    position: 0,
    network_type: 'vxlan',
    segmentation_id: 9,
  },
  subnets: {
    ...standard,
    id: ids.subnet,
    network_id: ids.network,
    ip_version: 4,
    cidr: '10.0.0.0/24',
    gateway_ip: '10.0.0.1',
    enable_dhcp: 1,
    allocation_pools: '[{"start":"10.0.0.2","end":"10.0.0.254"}]',
    dns_nameservers: '[]',
    host_routes: '[]',
  },
  free_ranges: { pool: ids.subnet, low: hex(0x0a000003), high: hex(0x0a0000fe) },
  ports: {
    ...standard,
    id: ids.port,
    network_id: ids.network,
    mac_address: 'fa:16:3e:00:00:01',
    status: 'ACTIVE',
    device_id: 'server',
    device_owner: 'compute:nova',
    server_id: 'server',
    nic_index: 0,
    made_for_server: 1,
  },
  port_addresses: { subnet_id: ids.subnet, address: '10.0.0.2', port_id: ids.port, position: 0 },
  port_bindings: {
    port_id: ids.port,
    host: 'older',
    active: 1,
    vif_type: 'bridge',
    segment_id: ids.segment,
    confined: 1,
  },
};

async function serve(options) {
  const cloud = await serveNetwork(options);
  onTestFinished(cloud.stop);
  return cloud;
}

test('a port from before the data plane keeps its address, status and openness', async () => {
  const storage = await storageForTest();
  const first = { ...networkMigrations, migrations: networkMigrations.migrations.slice(0, 1) };
  const enrolHost = async (platform) => {
    const fleet = await openFleet(platform, await openPlacement(platform));
    await connectAgent(platform, fleet, OLDER_HOST.name, OLDER_HOST.networks);
    fleet.agents.close();
    return {};
  };
  const old = await startModule([placementMigrations, fleetMigrations, first], enrolHost, storage);
  await old.db.write(async (tx) => {
    for (const [table, row] of Object.entries(FIRST_ROWS))
      await tx.kysely.insertInto(table).values(row).execute();
  });
  await old.stop();

  const cloud = await serve({ hosts: { OLDER_HOST }, storage });
  const project = cloud.newProject('lab');
  expect(await cloud.admin.show('port', { id: ids.port })).toMatchObject({
    status: 'ACTIVE',
    fixed_ips: [{ ip_address: '10.0.0.2' }],
    port_security_enabled: false,
    security_groups: [],
    tags: [],
    'binding:vif_type': 'bridge',
    'binding:vif_details': { port_filter: false },
  });
  const second = await project.port({ id: ids.network });
  expect([addressesOf(second), second.port_security_enabled]).toEqual([['10.0.0.3'], false]);
  expect((await project.ok('GET', '/quotas/lab/details')).quota.port.used).toBe(2);

  const wired = [{ portId: ids.port, wired: true }];
  const { state } = await cloud.connect('older', reach({ tunnelAddress: '192.0.2.1' }), wired);
  await eventually(() => state.ports.get(ids.port)).toMatchObject({
    enabled: true,
    security: null,
    obstacle: null,
  });
  expect(state.segments.get(ids.segment)).toMatchObject({ segment: { id: 9 }, peers: ['192.0.2.1'] });
  await eventually(() => cloud.admin.show('port', { id: ids.port })).toMatchObject({
    status: 'ACTIVE',
    'binding:vif_details': { port_filter: true },
  });
});

test('an agent with no data plane still takes servers, but none that asks for port security', async () => {
  const cloud = await serve({ hosts: { OLDER_HOST } });
  const project = cloud.newProject();
  const network = await project.networkWith('10.0.0.0/24');
  expect(network.port_security_enabled).toBe(false);
  const serverId = await cloud.boot(project, [{ networkId: network.id }], OLDER_HOST);
  await cloud.app.db.write((tx) => cloud.serverPorts.setWired(tx, serverId, true));
  expect(await project.list('ports')).toMatchObject([{ status: 'ACTIVE' }]);
  expect(cloud.agents.older.updates).toEqual([]);

  const secure = await project.networkWith('10.0.0.0/24', { port_security_enabled: true });
  await expect(cloud.boot(project, [{ networkId: secure.id }], OLDER_HOST)).rejects.toThrow('too old');

  await cloud.connect('older', reach());
  expect((await project.network()).port_security_enabled).toBe(true);
});

test('no port or network reads as disabled while such an agent carries its traffic', async () => {
  const cloud = await serve({ hosts: { OLDER_HOST } });
  const project = cloud.newProject();
  const down = { admin_state_up: false };
  const network = await project.networkWith('10.0.0.0/24');
  await cloud.boot(project, [{ networkId: network.id }], OLDER_HOST);
  const [port] = await project.list('ports');
  expect((await project.put(`/ports/${port.id}`, { port: down })).status).toBe(409);
  expect((await project.put(`/networks/${network.id}`, { network: down })).status).toBe(409);

  const disabled = [
    { portId: (await project.port(network, down)).id },
    { networkId: (await project.networkWith('10.0.0.0/24', down)).id },
  ];
  for (const nic of disabled) await expect(cloud.boot(project, [nic], OLDER_HOST)).rejects.toThrow('too old');
});
