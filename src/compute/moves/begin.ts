import { randomUUID } from 'node:crypto';
import { type Host, reachOf } from '../../fleet/index.ts';
import type { Allocation } from '../../placement/index.ts';
import type { Transaction } from '../../platform/index.ts';
import { checkMovable, countsInQuota } from '../bookings/tenure.ts';
import type { Compute } from '../context.ts';
import { deviceAddressesOf } from '../devices/index.ts';
import type { Flavor } from '../flavors/index.ts';
import { beginTask } from '../lifecycle/commands.ts';
import { unclearedHosts } from '../lifecycle/teardown.ts';
import { chargeQuota, refundQuota } from '../quotas/index.ts';
import { type Placing, placeServer } from '../scheduling/scheduler.ts';
import { type Asker, type Failure, finishAction } from '../servers/history.ts';
import { POWER_STATE } from '../servers/states.ts';
import { flavorOf, type Server } from '../servers/store.ts';
import { moveObstacle } from './destinations.ts';
import { MOVE_OPERATIONS } from './moving.ts';
import type { OvertakenResize } from './overtaken.ts';
import { growthOf, hostOf, lendClaim, lockForMove, placeInPlace, returnClaim } from './ownership.ts';
import { insertMigration } from './store.ts';
import type { MoveKind } from './tables.ts';

export interface MoveOrder {
  readonly kind: MoveKind;
  /** JSON. Without it the server keeps its flavor. */
  readonly flavor?: string;
  readonly destination: Host | undefined;
  /** The destination is used even if it is disabled, or against the server's zone or group. */
  readonly forced?: boolean;
  readonly adminPassword?: string;
  readonly overtaken?: OvertakenResize | undefined;
}

const SIZES = ['vcpus', 'memoryMb', 'rootDiskGb', 'ephemeralDiskGb', 'swapMb'] as const;

const COLD = { operation: MOVE_OPERATIONS.cold, task: 'resize_migrating', status: 'migrating' } as const;
const BEGINNINGS = {
  resize: COLD,
  migration: COLD,
  'live-migration': { operation: MOVE_OPERATIONS.live, task: 'migrating', status: 'running' },
  evacuation: { operation: MOVE_OPERATIONS.evacuation, task: 'rebuilding', status: 'accepted' },
} as const;

/** The migration already holds the server's old claim. */
async function place(
  compute: Compute,
  tx: Transaction,
  current: Server,
  migrationId: string,
  { kind, destination, forced = false, flavor = current.flavor }: MoveOrder,
): Promise<Placing> {
  const server = { ...current, flavor };
  const source = hostOf(compute, server.host_id);
  const credit = await compute.placement.ledger.heldBy(tx, migrationId);
  if (kind === 'live-migration' && deviceAddressesOf(source, credit).length > 0) {
    return { refusal: { message: 'A server with PCI devices cannot be migrated live. Migrate it cold.' } };
  }
  // Staying put copies nothing, so a resize does that if it can.
  const mayStay = kind === 'resize' && (destination ?? source).id === source.id;
  const staying = mayStay ? await placeInPlace(compute, tx, server, credit, false) : undefined;
  if (staying && !('refusal' in staying)) return staying;

  const isUncleared = await unclearedHosts(tx, server.id);
  const leaving = await placeServer(compute, tx, server, {
    target: destination && { rootId: destination.providerId, forced },
    exclude: (host) => moveObstacle(kind, source, host) ?? isUncleared(host),
  });
  if (!staying || !('refusal' in leaving)) return leaving;
  return (
    (await shrinkInPlace(compute, tx, server, flavorOf(current), credit)) ?? (destination ? staying : leaving)
  );
}

/** A shrink takes nothing from anyone, so it is allowed even on a host that is disabled. */
async function shrinkInPlace(
  compute: Compute,
  tx: Transaction,
  server: Server,
  before: Flavor,
  credit: readonly Allocation[],
): Promise<Placing | undefined> {
  const after = flavorOf(server);
  if (SIZES.some((size) => after[size] > before[size])) return undefined;
  const placing = await placeInPlace(compute, tx, server, credit, true);
  return 'refusal' in placing ? undefined : placing;
}

/**
 * Every move begins here, in one transaction: the server's claim passes to a new migration, the server claims the
 * destination, and its ports get inactive bindings there. If no host will do, all that is left is the migration's
 * record and the failed action, and the refusal is returned.
 */
export async function beginMove(
  compute: Compute,
  tx: Transaction,
  { caller }: Asker,
  server: Server,
  order: MoveOrder,
): Promise<Failure | undefined> {
  const { kind, flavor = server.flavor } = order;
  checkMovable(server, flavorOf(server), flavorOf({ flavor }));
  const source = hostOf(compute, server.host_id);
  const now = compute.clock.now();
  const record = {
    id: randomUUID(),
    server_id: server.id,
    kind,
    user_id: caller.userId,
    project_id: caller.projectId ?? null,
    source_name: source.name,
    old_flavor: server.flavor,
    new_flavor: flavor,
    old_power_state: server.vm_state === 'stopped' ? POWER_STATE.shutdown : server.power_state,
    created_at: now,
    updated_at: now,
  };
  const growth = growthOf(server.flavor, countsInQuota(server) ? flavor : server.flavor);
  await lockForMove(compute, tx, server);
  await chargeQuota(tx, server.project_id, growth, server.user_id);
  await lendClaim(compute, tx, server, record.id);

  const placing = await place(compute, tx, server, record.id, order);
  if ('refusal' in placing) {
    await returnClaim(compute, tx, server, record.id);
    await refundQuota(tx, server.project_id, growth);
    await insertMigration(tx, { ...record, status: 'error', claim: '[]' });
    await finishAction(compute, tx, server, placing.refusal);
    return placing.refusal;
  }

  const { host, allocations } = placing;
  const { operation, task, status } = BEGINNINGS[kind];
  if (host.id !== source.id) await compute.ports.prepare(tx, server.id, reachOf(host));
  await insertMigration(tx, {
    ...record,
    status,
    source_id: source.id,
    destination_id: host.id,
    destination_name: host.name,
    destination_address: host.address,
    claim: JSON.stringify(allocations),
  });
  const moving = { hostId: source.id, adminPassword: order.adminPassword, overtaken: order.overtaken };
  await beginTask(compute, tx, server, operation.kind, moving, { task_state: task });
  return undefined;
}
