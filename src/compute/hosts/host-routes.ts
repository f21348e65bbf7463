import { policy } from '../../identity/index.ts';
import { groupBy, notFound, optional, type Route, route, Type, unsupported } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import type { Flavor } from '../flavors/index.ts';
import { flavorOf } from '../servers/store.ts';
import { loadHypervisors, usageOf } from './hypervisors.ts';
import { sizesOnHost } from './store.ts';

const OLD = { until: '2.42', access: policy.hypervisor.read } as const;

function sumOf(flavors: readonly Flavor[]): object {
  const sum = { cpu: 0, memory_mb: 0, disk_gb: 0 };
  for (const flavor of flavors) {
    sum.cpu += flavor.vcpus;
    sum.memory_mb += flavor.memoryMb;
    sum.disk_gb += flavor.rootDiskGb + flavor.ephemeralDiskGb;
  }
  return sum;
}

async function resourcesView(compute: Compute, name: string): Promise<object[]> {
  const host = compute.fleet.directory.byName(name);
  const [hypervisor] = host ? await loadHypervisors(compute, [host]) : [];
  if (!hypervisor) throw notFound(`Compute host ${name} could not be found.`);
  const usage = usageOf(hypervisor);
  const servers = await compute.db.read((reader) => sizesOnHost(reader, hypervisor.host.id));
  const byProject = [...groupBy(servers, (server) => server.project_id)];
  const rows = [
    { project: '(total)', cpu: usage.vcpus, memory_mb: usage.memory_mb, disk_gb: usage.local_gb },
    {
      project: '(used_now)',
      cpu: usage.vcpus_used,
      memory_mb: usage.memory_mb_used,
      disk_gb: usage.local_gb_used,
    },
    { project: '(used_max)', ...sumOf(servers.map(flavorOf)) },
    ...byProject.map(([project, own]) => ({ project, ...sumOf(own.map(flavorOf)) })),
  ];
  return rows.map((row) => ({ resource: { host: name, ...row } }));
}

function refusal(method: 'GET' | 'PUT', ending: string, what: string): Route {
  return route({
    ...OLD,
    method,
    path: `/v2.1/os-hosts/:name${ending}`,
    handle: () => Promise.reject(unsupported(what)),
  });
}

/** What `openstack host list` and `host show` use. Services and hypervisors replace it from 2.43. */
export function hostRoutes(compute: Compute): Route[] {
  return [
    route({
      ...OLD,
      method: 'GET',
      path: '/v2.1/os-hosts',
      query: Type.Object({ zone: optional(Type.String()) }),
      async handle({ query }) {
        const hosts = compute.fleet.directory
          .all()
          .filter((host) => !host.disabled)
          .map((host) => ({ host_name: host.name, service: 'compute', zone: compute.zones.of(host.id) }));
        return { hosts: hosts.filter(({ zone }) => !query.zone || zone === query.zone) };
      },
    }),
    route({
      ...OLD,
      method: 'GET',
      path: '/v2.1/os-hosts/:name',
      handle: async ({ params }) => ({ host: await resourcesView(compute, params.name) }),
    }),
    refusal('PUT', '', 'changing a host through os-hosts; use os-services'),
    ...['/startup', '/shutdown', '/reboot'].map((ending) =>
      refusal('GET', ending, "switching a host's power"),
    ),
  ];
}
