import type { Host } from '../../fleet/index.ts';
import { policy } from '../../identity/index.ts';
import {
  badRequest,
  type Microversion,
  nextLinks,
  notFound,
  optional,
  type Page,
  pagingFields,
  parseBoolean,
  type Route,
  route,
  strict,
  Type,
  unsupported,
  versioned,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import {
  type NodeHypervisor,
  nodeDetailsView,
  nodeHealthView,
  nodeHypervisors,
  nodeServersView,
} from '../metal/hypervisors.ts';
import { instanceName } from '../servers/views.ts';
import { pageSize } from '../wire.ts';
import { findById, hypervisorId, serviceId } from './host-ids.ts';
import { type Hypervisor, loadHypervisors, totalUsageOf, usageOf } from './hypervisors.ts';
import { healthView } from './service-routes.ts';
import { uptimeOf } from './uptime.ts';

const WITH_SERVERS = optional(Type.String(), { since: '2.53' });
const LIST_QUERY = strict({
  limit: versioned(pagingFields.limit, { since: '2.33' }),
  marker: versioned(pagingFields.marker, { since: '2.33' }),
  hypervisor_hostname_pattern: optional(Type.String(), { since: '2.53' }),
  with_servers: WITH_SERVERS,
});
const GET = { method: 'GET', access: policy.hypervisor.read } as const;

type Machine = Host | NodeHypervisor;

interface Shape {
  readonly version: Microversion;
  readonly detailed: boolean;
  readonly withServers: boolean;
}

async function detailsView(compute: Compute, hypervisor: Hypervisor, version: Microversion): Promise<object> {
  const { host } = hypervisor;
  const { hypervisor: software, cpu } = host.report;
  const identity = {
    hypervisor_type: software.type,
    hypervisor_version: software.version,
    host_ip: host.address,
    service: { id: serviceId(host, version), host: host.name, disabled_reason: host.disabledReason },
  };
  if (version.atLeast('2.88')) return { ...identity, uptime: await uptimeOf(compute, host) };
  const cpuInfo = { arch: cpu.architecture, model: cpu.model, accelerator: software.accelerator };
  return {
    ...identity,
    cpu_info: version.atLeast('2.28') ? cpuInfo : JSON.stringify(cpuInfo),
    ...usageOf(hypervisor),
  };
}

function briefView(compute: Compute, machine: Machine, version: Microversion): object {
  const health = 'node' in machine ? nodeHealthView(machine) : healthView(compute, machine);
  return { id: hypervisorId(machine, version), hypervisor_hostname: machine.name, ...health };
}

function serversView(servers: readonly object[], { version, withServers }: Shape): object {
  return withServers && (servers.length > 0 || version.atLeast('2.75')) ? { servers } : {};
}

/** Hosts come before nodes. */
async function views(compute: Compute, machines: readonly Machine[], shape: Shape): Promise<object[]> {
  const { version, detailed, withServers } = shape;
  if (!detailed && !withServers) return machines.map((machine) => briefView(compute, machine, version));
  const hostView = async (hypervisor: Hypervisor): Promise<object> => {
    const servers = hypervisor.servers.map((server) => ({ name: instanceName(server), uuid: server.id }));
    return {
      ...briefView(compute, hypervisor.host, version),
      ...(detailed && (await detailsView(compute, hypervisor, version))),
      ...serversView(servers, shape),
    };
  };
  const nodeView = (hypervisor: NodeHypervisor): object => ({
    ...briefView(compute, hypervisor, version),
    ...(detailed && nodeDetailsView(hypervisor, version, totalUsageOf([]))),
    ...serversView(nodeServersView(hypervisor), shape),
  });
  const hosts = await loadHypervisors(
    compute,
    machines.filter((machine) => 'report' in machine),
  );
  const nodes = machines.filter((machine) => 'node' in machine);
  return [...(await Promise.all(hosts.map(hostView))), ...nodes.map(nodeView)];
}

async function allMachines(compute: Compute): Promise<Machine[]> {
  return [...compute.fleet.directory.all(), ...(await nodeHypervisors(compute))];
}

async function matching(compute: Compute, text: string): Promise<Machine[]> {
  const machines = (await allMachines(compute)).filter((machine) => machine.name.includes(text));
  if (machines.length === 0) throw notFound(`No hypervisor matching '${text}' could be found.`);
  return machines;
}

async function requireHypervisor(compute: Compute, id: string, version: Microversion): Promise<Machine> {
  const machine = findById(await allMachines(compute), id, version, hypervisorId);
  if (!machine) throw notFound(`Hypervisor with ID '${id}' could not be found.`);
  return machine;
}

async function pageOfHosts(
  compute: Compute,
  query: Type.Static<typeof LIST_QUERY>,
  version: Microversion,
): Promise<Page<Machine>> {
  const { limit, marker, hypervisor_hostname_pattern: pattern } = query;
  if (pattern !== undefined) {
    if (limit !== undefined || marker !== undefined) {
      throw badRequest(
        'Paging over hypervisors with the hypervisor_hostname_pattern query parameter is not supported.',
      );
    }
    return { items: await matching(compute, pattern), hasMore: false };
  }
  const hosts = await allMachines(compute);
  if (!version.atLeast('2.33')) return { items: hosts, hasMore: false };
  const start = hosts.findIndex((host) => String(hypervisorId(host, version)) === marker) + 1;
  if (marker !== undefined && start === 0) throw badRequest(`marker [${marker}] not found`);
  const end = start + pageSize(limit);
  return { items: hosts.slice(start, end), hasMore: end < hosts.length };
}

function listRoute(compute: Compute, path: string, detailed: boolean): Route {
  return route({
    ...GET,
    path,
    query: LIST_QUERY,
    async handle(request) {
      const { query, version } = request;
      const withServers = parseBoolean('with_servers', query.with_servers ?? false);
      const page = await pageOfHosts(compute, query, version);
      const links = nextLinks('hypervisors', request, page, (host) => String(hypervisorId(host, version)));
      return { hypervisors: await views(compute, page.items, { version, detailed, withServers }), ...links };
    },
  });
}

function searchRoute(compute: Compute, ending: 'search' | 'servers'): Route {
  return route({
    ...GET,
    path: `/v2.1/os-hypervisors/:id/${ending}`,
    until: '2.52',
    async handle({ params, version }) {
      const shape = { version, detailed: false, withServers: ending === 'servers' };
      return { hypervisors: await views(compute, await matching(compute, params.id), shape) };
    },
  });
}

export function hypervisorRoutes(compute: Compute): Route[] {
  return [
    listRoute(compute, '/v2.1/os-hypervisors', false),
    listRoute(compute, '/v2.1/os-hypervisors/detail', true),
    searchRoute(compute, 'search'),
    searchRoute(compute, 'servers'),
    route({
      ...GET,
      path: '/v2.1/os-hypervisors/statistics',
      until: '2.87',
      async handle() {
        const enabled = compute.fleet.directory.all().filter((host) => !host.disabled);
        const totals = totalUsageOf(await loadHypervisors(compute, enabled));
        return { hypervisor_statistics: { count: enabled.length, ...totals } };
      },
    }),
    route({
      ...GET,
      path: '/v2.1/os-hypervisors/:id',
      query: strict({ with_servers: WITH_SERVERS }),
      async handle({ params, query, version }) {
        const shape = {
          version,
          detailed: true,
          withServers: parseBoolean('with_servers', query.with_servers ?? false),
        };
        const [hypervisor] = await views(
          compute,
          [await requireHypervisor(compute, params.id, version)],
          shape,
        );
        return { hypervisor };
      },
    }),
    route({
      ...GET,
      path: '/v2.1/os-hypervisors/:id/uptime',
      until: '2.87',
      async handle({ params, version }) {
        const host = await requireHypervisor(compute, params.id, version);
        if ('node' in host) throw unsupported('the uptime of a bare-metal node');
        const uptime = await uptimeOf(compute, host);
        if (uptime === null) throw badRequest(`Compute service of ${host.name} is unavailable at this time.`);
        return { hypervisor: { ...briefView(compute, host, version), uptime } };
      },
    }),
  ];
}
