import { Gauge, Registry } from 'prom-client';
import { countNodes } from '../../baremetal/index.ts';
import { countServers, isSlotClass } from '../../compute/index.ts';
import type { Fleet, Liveness } from '../../fleet/index.ts';
import { type ClassTotal, type Placement, STANDARD_CLASSES, totalsByClass } from '../../placement/index.ts';
import { countOperations, type OperationCounts, type Platform } from '../../platform/index.ts';
import { countLeases } from '../../reservation/index.ts';

/** A bare-metal cloud may have a class for each node, and each would be two series. */
export const MOST_CUSTOM_CLASSES = 100;
const OTHER_CLASSES = 'other';

/** What the cloud's figures are read from. Only the leading replica has it. */
export interface CloudSources extends Pick<Platform, 'db' | 'clock'> {
  readonly fleet: Fleet;
  readonly placement: Placement;
}

/** Gauges for one scrape, so that a label which has gone leaves no series behind. */
class Figures {
  readonly registry = new Registry();

  one(name: string, help: string, value: number): void {
    new Gauge({ name, help, registers: [this.registry] }).set(value);
  }

  by(label: string, name: string, help: string, values: Iterable<readonly [string, number]>): void {
    const gauge = new Gauge({ name, help, labelNames: [label], registers: [this.registry] });
    for (const [key, value] of values) gauge.set({ [label]: key }, value);
  }
}

function addHosts(figures: Figures, { directory, agents }: Fleet): void {
  const hosts = directory.all();
  const counts: Record<Liveness, number> = { up: 0, away: 0, down: 0 };
  for (const host of hosts) counts[agents.liveness(host)]++;
  figures.by('liveness', 'berth_hosts', 'Hosts, by whether their agent is there.', Object.entries(counts));
  const disabled = hosts.filter((host) => host.disabled);
  figures.one('berth_hosts_disabled', 'Hosts that take no new servers.', disabled.length);
}

/** Each instance reservation has a class that only counts its servers, so those are left out. */
function boundedTotals({ index }: Placement): [string, ClassTotal][] {
  const totals = totalsByClass(index);
  const custom = [...totals.keys()].filter((name) => !STANDARD_CLASSES.includes(name) && !isSlotClass(name));
  const named = new Set([...STANDARD_CLASSES, ...custom.sort().slice(0, MOST_CUSTOM_CLASSES)]);
  const shown = [...totals].filter(([name]) => named.has(name));
  if (custom.length <= MOST_CUSTOM_CLASSES) return shown;

  const other = { capacity: 0, used: 0 };
  for (const [name, { capacity, used }] of totals) {
    if (named.has(name) || isSlotClass(name)) continue;
    other.capacity += capacity;
    other.used += used;
  }
  return [...shown, [OTHER_CLASSES, other]];
}

function addResources(figures: Figures, placement: Placement): void {
  const totals = boundedTotals(placement);
  const capacities = totals.map(([name, { capacity }]) => [name, capacity] as const);
  const uses = totals.map(([name, { used }]) => [name, used] as const);
  figures.by('class', 'berth_resource_capacity', 'What can be allocated, on all providers.', capacities);
  figures.by('class', 'berth_resource_used', 'What is allocated, on all providers.', uses);
}

function addOperations(figures: Figures, { running, failed }: OperationCounts, now: number): void {
  const runningCounts = running.map(({ kind, count }) => [kind, count] as const);
  figures.by('kind', 'berth_operations_running', 'Operations that have not ended.', runningCounts);
  const retries = running.map(({ kind, retrying }) => [kind, retrying] as const);
  figures.by('kind', 'berth_operations_retrying', 'Running operations whose step has failed.', retries);
  const ages = running.map(({ kind, oldest_at: at }) => [kind, Math.max(0, now - at) / 1000] as const);
  figures.by('kind', 'berth_oldest_operation_age_seconds', 'The age of the oldest that is running.', ages);

  const failedCounts = failed.map(({ kind, count }) => [kind, count] as const);
  figures.by('kind', 'berth_operations_failed', 'Failed operations that are still on record.', failedCounts);
  const times = failed.map(({ kind, latest_at: at }) => [kind, at / 1000] as const);
  figures.by('kind', 'berth_last_operation_failure_timestamp_seconds', 'When the latest failed.', times);
}

/** The stored figures come from one view of the database, and the rest from memory. */
export async function readCloudFigures({ db, clock, fleet, placement }: CloudSources): Promise<Registry> {
  const { servers, nodes, leases, operations } = await db.read(async (reader) => ({
    servers: await countServers(reader),
    nodes: await countNodes(reader),
    leases: await countLeases(reader),
    operations: await countOperations(reader),
  }));
  const figures = new Figures();
  figures.by('status', 'berth_servers', 'Servers that are not deleted.', servers);
  addHosts(figures, fleet);
  figures.by('state', 'berth_nodes', 'Bare-metal nodes, by provision state.', nodes.byState);
  figures.one('berth_nodes_in_maintenance', 'Bare-metal nodes in maintenance.', nodes.inMaintenance);
  addResources(figures, placement);
  addOperations(figures, operations, clock.now());
  figures.by('status', 'berth_leases', 'Leases that are not over.', leases.byStatus);
  figures.one('berth_leases_degraded', 'Leases that lack something that was promised.', leases.degraded);
  return figures.registry;
}
