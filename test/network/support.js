import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll } from 'vitest';
import { createNetwork, networkMigrations } from '../../src/network/index.ts';
import { startModule } from '../support/module.js';

const host = (name, overlay, physical) => ({ name, networks: { overlay, physical } });

export const HOSTS = {
  sim1: host('sim1', 'shared', 'any'),
  sim2: host('sim2', 'shared', 'any'),
  kvm1: host('kvm1', 'local', ['lab']),
  kvm2: host('kvm2', 'local', []),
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

/** Serves the network module for the tests of one file. */
export function useNetwork() {
  const cloud = {};
  beforeAll(async () => {
    const options = { findLiveHost: (name) => Object.values(HOSTS).find((each) => each.name === name) };
    const app = await startModule([networkMigrations], (platform) => createNetwork(platform, options));
    const { serverPorts } = app.module;
    Object.assign(cloud, {
      app,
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
    });
  });
  afterAll(() => cloud.app.stop());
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
