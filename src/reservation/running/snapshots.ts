import { snapshotTenant, tenantsOf } from '../../compute/index.ts';
import { isoSeconds, type Transaction } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import type { Lease, Reservation } from '../leases/lease.ts';

const LONGEST_NAME = 200;

function wantsSnapshots({ settings }: Reservations, { asked: { beforeEnd } }: Reservation): boolean {
  return (beforeEnd === 'default' ? settings.beforeEnd : beforeEnd) === 'snapshot';
}

/**
 * Begins an image of each virtual machine that should have one and has had none since the warning. It is called then
 * and at the end, for those that were busy or came later. Gives the names of those that cannot have one now.
 */
export async function takeSnapshots(rs: Reservations, tx: Transaction, lease: Lease): Promise<string[]> {
  const missed: string[] = [];
  for (const reservation of lease.reservations.filter((each) => wantsSnapshots(rs, each))) {
    for (const { id, name, rootId = '' } of await tenantsOf(rs.compute, tx, [reservation.id])) {
      if (rs.pool.byId(rootId)?.kind !== 'host' || reservation.snapshotIds.includes(id)) continue;
      const imageName = `${name.slice(0, LONGEST_NAME)}-${isoSeconds(rs.clock.now())}`;
      if (await snapshotTenant(rs.compute, tx, id, imageName)) reservation.snapshotIds.push(id);
      else missed.push(name);
    }
  }
  return missed;
}
