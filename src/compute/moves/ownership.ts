import { randomUUID } from 'node:crypto';
import { type Host, reachOf } from '../../fleet/index.ts';
import type { Allocation } from '../../placement/index.ts';
import type { Transaction } from '../../platform/index.ts';
import { countsInQuota } from '../bookings/tenure.ts';
import type { Compute } from '../context.ts';
import { vacate } from '../lifecycle/teardown.ts';
import { refundQuota, type ServerUsage } from '../quotas/index.ts';
import { holdingOf, type Placing, placeServer } from '../scheduling/scheduler.ts';
import { lockGroupOf } from '../server-groups/index.ts';
import type { Failure } from '../servers/history.ts';
import { flavorOf, type Server, type ServerChange } from '../servers/store.ts';
import { type OpenMove, updateMigration } from './store.ts';
import type { MoveStatus } from './tables.ts';

// Who holds what during a move. The migration holds the claim on the source, and the server that on the destination.
// Nothing here asks a provider for more than it already gives, so none of it can be refused.

/** What became of the copy that a move leaves behind. */
export interface Leftover {
  readonly epoch: number;
  readonly isOtherGone: boolean;
}

export function isInPlace(move: OpenMove): boolean {
  return move.source_id === move.destination_id;
}

/** The end of the move that is not the server's host, if it may have a copy. */
export function otherHostOf(move: OpenMove, server: Server): string | undefined {
  const other = server.host_id === move.source_id ? move.destination_id : move.source_id;
  return other === null || other === server.host_id ? undefined : other;
}

/** How much more quota one flavor takes than another, where it takes more. */
export function growthOf(from: string, to: string): ServerUsage {
  const [before, after] = [flavorOf({ flavor: from }), flavorOf({ flavor: to })];
  return {
    instances: 0,
    cores: Math.max(0, after.vcpus - before.vcpus),
    ram: Math.max(0, after.memoryMb - before.memoryMb),
  };
}

/** Why a host cannot carry the server's ports, or nothing if it can. */
export type BindingCheck = (host: Host) => string | undefined;

/** Takes the locks that come before the ledger's, in their order. Tells why a host cannot bind the ports. */
export async function lockForMove(compute: Compute, tx: Transaction, server: Server): Promise<BindingCheck> {
  await lockGroupOf(tx, server);
  await tx.lock('compute-quota', server.project_id);
  const cannotBind = await compute.ports.hostCheck(tx, server.id);
  return (host) => cannotBind(reachOf(host));
}

export function hostOf({ fleet }: Compute, hostId: string | null): Host {
  const host = fleet.directory.byId(hostId ?? '');
  if (!host) throw new Error(`Host ${hostId} has a server or a migration, but no record.`);
  return host;
}

/** Makes the server hold just this, in place of what it and the `merged` consumer hold now. */
export async function holdExactly(
  { placement }: Compute,
  tx: Transaction,
  server: Server,
  allocations: readonly Allocation[],
  merged?: string,
): Promise<void> {
  const holding = { ...holdingOf(server, allocations), anyUnits: true };
  const emptied = merged === undefined ? [] : [{ ...holding, consumerId: merged, allocations: [] }];
  const refusal = await placement.ledger.replace(tx, 'berth', [holding, ...emptied]);
  if (refusal) throw new Error(`The ledger refused server ${server.id} what it held: ${refusal.kind}.`);
}

/** Gives the server what another consumer holds, on top of its own. */
async function absorb(compute: Compute, tx: Transaction, server: Server, consumerId: string): Promise<void> {
  const { ledger } = compute.placement;
  const sums = new Map<string, Allocation>();
  for (const part of [...(await ledger.heldBy(tx, consumerId)), ...(await ledger.heldBy(tx, server.id))]) {
    const key = `${part.providerId} ${part.resourceClass}`;
    sums.set(key, { ...part, amount: part.amount + (sums.get(key)?.amount ?? 0) });
  }
  await holdExactly(compute, tx, server, [...sums.values()], consumerId);
}

export async function lendClaim(
  { placement }: Compute,
  tx: Transaction,
  server: Server,
  heirId: string,
): Promise<void> {
  await placement.ledger.handOver(tx, 'berth', server.id, { id: heirId, type: 'MIGRATION' });
}

/** The server must hold nothing. */
export async function returnClaim(
  { placement }: Compute,
  tx: Transaction,
  server: Server,
  fromId: string,
): Promise<void> {
  await placement.ledger.handOver(tx, 'berth', fromId, { id: server.id, type: 'INSTANCE' });
}

/** Claims on the server's own host only what it needs beyond `credit`, which another consumer holds for it. */
export function placeInPlace(
  compute: Compute,
  tx: Transaction,
  server: Server,
  credit: readonly Allocation[],
  forced: boolean,
): Promise<Placing> {
  const target = { rootId: hostOf(compute, server.host_id).providerId, forced };
  return placeServer(compute, tx, server, { target, credit });
}

/** For a server whose needs change where it is. It ends up with enough for both; on a refusal, throw. */
export async function reclaimInPlace(
  compute: Compute,
  tx: Transaction,
  changed: Server,
): Promise<{ before: readonly Allocation[]; after: readonly Allocation[] } | { refusal: Failure }> {
  await lockForMove(compute, tx, changed);
  const before = await compute.placement.ledger.heldBy(tx, changed.id);
  const keeperId = randomUUID();
  await lendClaim(compute, tx, changed, keeperId);
  const placing = await placeInPlace(compute, tx, changed, before, true);
  if ('refusal' in placing) return placing;
  await absorb(compute, tx, changed, keeperId);
  return { before, after: placing.allocations };
}

/** Binds the server's ports to one end of the move, and gives the columns that put the server there. */
export async function settleOn(
  compute: Compute,
  tx: Transaction,
  server: Server,
  hostId: string,
  flavor: string,
): Promise<ServerChange & Pick<Server, 'host_id' | 'flavor'>> {
  if (hostId !== server.host_id) {
    await compute.ports.rebind(tx, server.id, reachOf(hostOf(compute, hostId)), compute.zones.of(hostId));
  }
  return { host_id: hostId, flavor, flavor_id: flavorOf({ flavor }).id };
}

/** The quota was charged for the larger of the two flavors. */
async function refundFor(tx: Transaction, server: Server, kept: string, dropped: string): Promise<void> {
  if (kept !== dropped && countsInQuota(server))
    await refundQuota(tx, server.project_id, growthOf(kept, dropped));
}

/** The server keeps its new claim and flavor. The caller has taken `lockForMove`. */
export async function giveUpSource(
  compute: Compute,
  tx: Transaction,
  server: Server,
  move: OpenMove,
  { epoch, isOtherGone }: Leftover,
): Promise<void> {
  await refundFor(tx, server, move.new_flavor, move.old_flavor);
  if (isInPlace(move)) return holdExactly(compute, tx, server, JSON.parse(move.claim), move.id);
  await vacate(compute, tx, server.id, { hostId: move.source_id, epoch }, isOtherGone, move.id);
}

/** The server gets its old claim back. The caller has taken `lockForMove`, and puts the server on the source. */
export async function giveUpDestination(
  compute: Compute,
  tx: Transaction,
  server: Server,
  move: OpenMove,
  { epoch, isOtherGone }: Leftover,
): Promise<void> {
  await refundFor(tx, server, move.old_flavor, move.new_flavor);
  await compute.ports.withdraw(tx, server.id, move.destination_name ?? '');
  const errand = { hostId: move.destination_id ?? '', epoch };
  await vacate(compute, tx, server.id, errand, isOtherGone || isInPlace(move));
  await returnClaim(compute, tx, server, move.id);
  await updateMigration(tx, move.id, compute.clock.now(), { destination_id: null });
}

export function closeMove(
  { clock }: Compute,
  tx: Transaction,
  move: OpenMove,
  status: MoveStatus,
): Promise<void> {
  return updateMigration(tx, move.id, clock.now(), { status, source_id: null, destination_id: null });
}

/** Ends a move that a delete or an evacuation has overtaken, at whichever end the server is. */
export async function dissolveMove(
  compute: Compute,
  tx: Transaction,
  server: Server,
  move: OpenMove,
  leftover: Leftover,
): Promise<void> {
  await lockForMove(compute, tx, server);
  if (isInPlace(move)) {
    // The guest has one of the two sizes, and nothing says which until it is gone.
    await refundFor(
      tx,
      server,
      server.flavor,
      server.flavor === move.new_flavor ? move.old_flavor : move.new_flavor,
    );
    await absorb(compute, tx, server, move.id);
  } else if (server.host_id === move.destination_id) {
    await giveUpSource(compute, tx, server, move, leftover);
  } else if (move.destination_id !== null) {
    await giveUpDestination(compute, tx, server, move, leftover);
  }
  await compute.operations.cancel(tx, move.id);
  const wasWaiting = move.status === 'finished' || move.status === 'confirming';
  const interrupted = move.kind === 'live-migration' ? 'cancelled' : 'error';
  await closeMove(compute, tx, move, wasWaiting ? 'confirmed' : interrupted);
}
