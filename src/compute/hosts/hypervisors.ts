import type { Host } from '../../fleet/index.ts';
import type { Provider } from '../../placement/index.ts';
import { groupBy, MAX_PAGE_SIZE } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { type HostedServer, serversOnHosts } from '../servers/store.ts';

export interface Hypervisor {
  readonly host: Host;
  readonly provider: Provider | undefined;
  readonly servers: readonly HostedServer[];
}

export function loadHypervisors({ db, placement }: Compute, hosts: readonly Host[]): Promise<Hypervisor[]> {
  // Past a page, reading everything is cheaper than naming each one.
  const few = hosts.length <= MAX_PAGE_SIZE ? hosts : undefined;
  const providerIds = few?.map((host) => host.providerId);
  const hostIds = few?.map((host) => host.id);
  return db.read(async (reader) => {
    const providers = await placement.providers.find(reader, providerIds);
    const servers = await serversOnHosts(reader, hostIds);
    const serversByHost = groupBy(servers, (server) => server.host_id ?? '');
    return hosts.map((host) => ({
      host,
      provider: providers.get(host.providerId),
      servers: serversByHost.get(host.id) ?? [],
    }));
  });
}

/** Straight from the ledger. As upstream, what is reserved counts as used. */
export function usageOf({ provider, servers }: Omit<Hypervisor, 'host'>): Record<string, number> {
  const figures = (resourceClass: string): { total: number; used: number } => {
    const { total = 0, used = 0, reserved = 0 } = provider?.stock.get(resourceClass) ?? {};
    return { total, used: used + reserved };
  };
  const [cpu, memory, disk] = [figures('VCPU'), figures('MEMORY_MB'), figures('DISK_GB')];
  return {
    vcpus: cpu.total,
    vcpus_used: cpu.used,
    memory_mb: memory.total,
    memory_mb_used: memory.used,
    free_ram_mb: memory.total - memory.used,
    local_gb: disk.total,
    local_gb_used: disk.used,
    free_disk_gb: disk.total - disk.used,
    disk_available_least: disk.total - disk.used,
    running_vms: servers.length,
    current_workload: servers.filter((server) => server.task_state !== null).length,
  };
}

export function totalUsageOf(hypervisors: readonly Hypervisor[]): Record<string, number> {
  const totals = usageOf({ provider: undefined, servers: [] });
  for (const hypervisor of hypervisors) {
    for (const [name, amount] of Object.entries(usageOf(hypervisor)))
      totals[name] = (totals[name] ?? 0) + amount;
  }
  return totals;
}
