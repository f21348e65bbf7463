import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll } from 'vitest';
import { fleetMigrations, openFleet } from '../../src/fleet/index.ts';
import { createNetwork, networkMigrations } from '../../src/network/index.ts';
import { openPlacement, placementMigrations } from '../../src/placement/index.ts';
import { startModule } from '../support/module.js';
import { connectAgent, reach } from './agent.js';

export const HOSTS = {
  sim1: { name: 'sim1', networks: reach({ physical: 'any' }) },
  sim2: { name: 'sim2', networks: reach({ physical: 'any' }) },
  kvm1: { name: 'kvm1', networks: reach({ bridge: ['lab'], overlay: 'local' }) },
  kvm2: { name: 'kvm2', networks: reach({ overlay: 'local' }) },
};

/** A client for one project, with short ways to make things. */
function tenant(client, projectId) {
  const api = client.with({}, '/v2.0');
  const make = async (name, fields) => (await api.ok('POST', `/${name}s`, { [name]: fields }))[name];
  return Object.assign(api, {
    projectId,
    caller: { userId: 'user', scope: 'project', projectId, roles: new Set(['member', 'reader']) },
    network: (fields = {}) => make('network', fields),
    subnet: (network, cidr, fields = {}) =>
      make('subnet', { network_id: network.id, cidr, ip_version: cidr.includes(':') ? 6 : 4, ...fields }),
    port: (network, fields = {}) => make('port', { network_id: network.id, ...fields }),
    async networkWith(cidr, fields) {
      const network = await api.network(fields);
      return { ...network, subnet: await api.subnet(network, cidr) };
    },
    show: async (name, { id }) => (await api.ok('GET', `/${name}s/${id}`))[name],
    list: async (plural, query = '') => (await api.ok('GET', `/${plural}?${query}`))[plural],
  });
}

/**
 * Serves the network module, with an agent in `cloud.agents` for each of `hosts`. `settings` are the module's, or a
 * function that gives them.
 */
export async function serveNetwork({ hosts = HOSTS, settings, storage } = {}) {
  let fleet;
  const create = async (platform) => {
    fleet = await openFleet(platform, await openPlacement(platform));
    return createNetwork(platform, fleet, typeof settings === 'function' ? await settings() : settings);
  };
  const app = await startModule([placementMigrations, fleetMigrations, networkMigrations], create, storage);
  await app.module.start();
  const agents = {};
  const connect = async (name, networks, ports) => {
    agents[name] = await connectAgent(app, fleet, name, networks, ports);
    return agents[name];
  };
  for (const { name, networks } of Object.values(hosts)) await connect(name, networks);
  const { serverPorts } = app.module;
  return {
    app,
    fleet,
    agents,
    connect,
    serverPorts,
    admin: tenant(app.admin, 'admin'),
    newProject: (id = randomUUID()) => tenant(app.as(id), id),
    /** Does what a boot does, and returns the server's id. */
    async boot(project, nics, onHost = HOSTS.sim1) {
      const owner = ownerIn(project);
      await app.db.write(async (tx) => {
        await serverPorts.attach(tx, project.caller, [owner], nics);
        await tx.lock('provider', onHost.name);
        await serverPorts.bind(tx, owner.serverId, onHost);
      });
      return owner.serverId;
    },
    release: (serverId) => app.db.write((tx) => serverPorts.release(tx, serverId)),
    async stop() {
      await app.module.stop();
      fleet.agents.close();
      await app.stop();
    },
  };
}

/** The same, for all the tests of one file. */
export function useNetwork(options) {
  const cloud = {};
  beforeAll(async () => {
    Object.assign(cloud, await serveNetwork(options));
  });
  afterAll(() => cloud.stop());
  return cloud;
}

export function ownerIn(project) {
  return { serverId: randomUUID(), projectId: project.projectId, availabilityZone: 'nova' };
}

/** The status and Neutron's name for the error, as in `409 PortInUse`. */
export function outcome({ status, body }) {
  return status < 400 ? String(status) : `${status} ${body.NeutronError.type}`;
}

export function addressesOf(port) {
  return port.fixed_ips.map((fixedIp) => fixedIp.ip_address);
}
