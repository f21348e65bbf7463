import { type Host, reachOf } from '../../fleet/index.ts';
import { groupBy, type Transaction } from '../../platform/index.ts';
import { binderFor, firstFailure, swapBindings } from '../bindings/bindings.ts';
import { type BindingRow, bindingsOf } from '../bindings/store.ts';
import type { NetworkContext } from '../context.ts';
import { floatingIpsBy } from '../floating-ips/store.ts';
import type { PortColumns } from '../ports/store.ts';
import { isInterface } from './links.ts';
import { lockGatewayHosts, lockRouters } from './locks.ts';
import { distributedRoutersOn, replicaBindings } from './replicas.ts';
import * as store from './store.ts';

interface Decision extends store.Placement {
  /** Only those that work. The other ports stay unbound. */
  readonly bindings: readonly BindingRow[];
}

/** Oldest first, live or not. A simulated host forwards nothing, so it serves only a fleet that is all simulated. */
function gatewayHosts(net: NetworkContext): Host[] {
  const all = net.fleet.directory.all();
  const real = all.filter((host) => !host.simulated);
  return (real.length > 0 ? real : all).filter((host) => host.report.networks.dataPlane?.gateway);
}

function explain(failures: readonly string[]): string {
  if (failures.length === 0) return 'No live host is a gateway.';
  const tally = [...groupBy(failures, (failure) => failure)];
  const reasons = tally.map(([failure, { length }]) => `${failure} (${length} of ${failures.length})`);
  return `No live gateway host can bind all its ports: ${reasons.join('; ')}.`;
}

/** Leaves out what fails, and the floating IPs that would lead to an interface that fails. */
async function workingPart(
  tx: Transaction,
  routerId: string,
  ports: readonly PortColumns[],
  bindings: readonly BindingRow[],
): Promise<BindingRow[]> {
  const failed = new Set(bindings.filter(({ failure }) => failure !== null).map((row) => row.port_id));
  const cutOff = new Set(ports.filter((port) => failed.has(port.id)).map((port) => port.network_id));
  for (const floatingIp of await floatingIpsBy(tx, 'router_id', [routerId])) {
    if (cutOff.has(floatingIp.fixed_network_id ?? '')) failed.add(floatingIp.floating_port_id);
  }
  return bindings.filter((binding) => !failed.has(binding.port_id));
}

/**
 * A router stays where it is unless it fits elsewhere and not there. A silent host may still be answering for the
 * router's addresses, so it keeps the router until an operator forces it down.
 */
async function decide(
  net: NetworkContext,
  tx: Transaction,
  router: store.RouterRow,
  ports: readonly PortColumns[],
): Promise<Decision> {
  if (ports.length === 0) return { host: null, placement_failure: null, bindings: [] };
  const binder = await binderFor(tx, ports);
  const gateways = gatewayHosts(net);
  const current = gateways.find((host) => host.name === router.host);
  const staying = current ? binder(reachOf(current)) : [];
  if (current && !current.forcedDown && firstFailure(staying) === undefined) {
    return { host: current.name, placement_failure: null, bindings: staying };
  }

  const counts = await store.routerCounts(tx);
  const load = (host: Host): number => counts.get(host.name) ?? 0;
  const live = gateways.filter((host) => net.fleet.findLiveHost(host.name));
  const failures: string[] = [];
  for (const host of live.sort((a, b) => load(a) - load(b))) {
    const bindings = binder(reachOf(host));
    const failure = firstFailure(bindings);
    if (failure === undefined) return { host: host.name, placement_failure: null, bindings };
    failures.push(failure);
  }
  const bindings = await workingPart(tx, router.id, ports, staying);
  return { host: current?.name ?? null, placement_failure: explain(failures), bindings };
}

function keyOf(binding: BindingRow): string {
  const { port_id: portId, host, active, segment_id: segmentId, confined } = binding;
  return [portId, host, active, segmentId, confined, binding.vif_type, binding.vif_details].join(' ');
}

function missingFrom(others: readonly BindingRow[], bindings: readonly BindingRow[]): BindingRow[] {
  const keys = new Set(others.map(keyOf));
  return bindings.filter((binding) => !keys.has(keyOf(binding)));
}

/** Ends every change of a locked router: settles its host, binds its ports there, and has the hosts told. */
export async function placeRouter(net: NetworkContext, tx: Transaction, id: string): Promise<void> {
  const [router] = await store.routersById(tx, [id]);
  if (!router) return;
  const ports = await store.portsOfRouters(tx, [id]);
  const portIds = ports.map((port) => port.id);
  const { bindings: atHome, ...placement } = await decide(net, tx, router, ports);
  const bound = new Set(atHome.map((binding) => binding.port_id));
  const replicated = router.distributed
    ? ports.filter((port) => isInterface(port) && bound.has(port.id))
    : [];
  const bindings = [...atHome, ...(await replicaBindings(net, tx, replicated, placement.host))];
  const before = await bindingsOf(tx, portIds);
  await swapBindings(net, tx, missingFrom(bindings, before), missingFrom(before, bindings));
  if (placement.host !== router.host || placement.placement_failure !== router.placement_failure) {
    await store.savePlacement(tx, id, placement);
  }
  net.announce(tx, { routers: [id] });
}

async function placeRouters(net: NetworkContext, tx: Transaction, ids: readonly string[]): Promise<void> {
  await lockRouters(tx, ids);
  for (const id of new Set(ids)) await placeRouter(net, tx, id);
}

/** Places again the routers that a change of these hosts may have helped or stranded. */
export async function followHosts(
  net: NetworkContext,
  tx: Transaction,
  names: readonly string[],
): Promise<void> {
  await lockGatewayHosts(tx);
  const used = [...(await store.routerCounts(tx)).keys()];
  const waiting = await store.routersWithFailures(tx);
  if (used.length === 0 && waiting.length === 0) return;

  const gateways = new Set(gatewayHosts(net).map((host) => host.name));
  const doubtful = used.filter((name) => names.includes(name) || !gateways.has(name));
  // When the last real host goes, the simulated ones become gateways.
  const isGone = (name: string): boolean => !net.fleet.directory.byName(name);
  const helped = names.some((name) => gateways.has(name) || isGone(name)) ? waiting : [];
  const affected = [
    ...(await store.routersOn(tx, doubtful)),
    ...helped,
    ...(await store.distributedRouters(tx)),
  ];
  await placeRouters(
    net,
    tx,
    affected.map((router) => router.id),
  );
}

/** Gives replicas to the hosts that have gained guests on these segments, and takes them from those that have none. */
export async function followGuests(net: NetworkContext, segmentIds: readonly string[]): Promise<void> {
  const ids = await net.db.read((reader) => distributedRoutersOn(reader, segmentIds));
  if (ids.length > 0) await net.db.write((tx) => placeRouters(net, tx, ids));
}
