import { removeFixtures, removeTenant, type Tenant, tenantsOf } from '../../compute/index.ts';
import { MINUTE_MS, type Reader, type Transaction } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import { type Lease, setStatus } from '../leases/lease.ts';
import { Draft } from '../planning/draft.ts';
import { groundOf } from '../planning/site.ts';
import { giveBack, release } from './handover.ts';
import { holdsOf } from './seating.ts';

/** How long after the end a server is spared for its `before_end` snapshot. */
const SNAPSHOT_GRACE_MS = 10 * MINUTE_MS;

/** A server that is shelved and on no host holds nothing, and its image may be all that its owner has. */
async function remainingOf(rs: Reservations, reader: Reader, lease: Lease): Promise<Tenant[]> {
  const ids = lease.reservations.map(({ id }) => id);
  const tenants = await tenantsOf(rs.compute, reader, ids);
  return tenants.filter(({ status, task }) => status !== 'SHELVED_OFFLOADED' || task !== null);
}

/** Ends the holds, so that nothing more can be claimed, and has the nodes torn down. */
export async function beginEnd(rs: Reservations, tx: Transaction, lease: Lease): Promise<void> {
  const draft = new Draft(groundOf(rs), 0);
  const holds = holdsOf(rs, lease);
  for (const hold of holds) release(rs, draft, hold);
  await rs.placement.holds.replace(tx, ...draft.changes());
  await giveBack(rs, tx, lease, holds);
  setStatus(lease, 'TERMINATING', draft.ground.now);
  for (const reservation of lease.reservations) reservation.buildingIds = [];
  tx.afterCommit(() => rs.events.emit('roomFreed'));
}

/** Deletes the lease's servers. Once none is left, it is TERMINATED. */
export async function finishEnd(rs: Reservations, tx: Transaction, lease: Lease): Promise<void> {
  const now = rs.clock.now();
  const sparesSnapshots = lease.deleted_at === null && now < lease.status_at + SNAPSHOT_GRACE_MS;
  const sparedIds = sparesSnapshots ? lease.reservations.flatMap(({ snapshotIds }) => snapshotIds) : [];
  for (const { id, task } of await remainingOf(rs, tx, lease)) {
    if (task === 'deleting' || (task === 'image_snapshot' && sparedIds.includes(id))) continue;
    await removeTenant(rs.compute, tx, id, 'reservation');
  }
  if ((await remainingOf(rs, tx, lease)).length > 0) return;

  for (const reservation of lease.reservations)
    await removeFixtures(rs.compute, tx, reservation, reservation.fixtures);
  if (lease.launch)
    lease.launch = { ...lease.launch, asked: { ...lease.launch.asked, user_data: undefined } };
  setStatus(lease, 'TERMINATED', now);
}
