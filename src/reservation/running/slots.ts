import { reservationOfClass, slotClassOf } from '../../compute/index.ts';
import { inventoryOf } from '../../placement/index.ts';
import type { Transaction } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';

// As in Blazar, a provider below each host has one unit of a reservation's own class for each instance that it is to
// take. The ledger then counts them as it counts anything else.

function wantedOn({ placement }: Reservations, rootId: string): Map<string, number> {
  const granted = placement.holds
    .timelineOf(rootId)
    .holds.filter((hold) => hold.each !== null && hold.granted > 0);
  return new Map(granted.map((hold) => [slotClassOf(hold.holderId), hold.granted]));
}

/** Whether a slot has outlived its reservation, as one does until its server is gone. It reads only memory. */
export function hasStaleSlots(rs: Reservations, rootId: string): boolean {
  const slotsId = rs.pool.byId(rootId)?.row.slots_id;
  const provider = rs.placement.holds.treeOf(rootId)?.members.find(({ id }) => id === slotsId);
  if (!provider || provider.stock.size === 0) return false;
  const wanted = wantedOn(rs, rootId);
  return [...provider.stock].some(([name, stock]) => stock.used === 0 && !wanted.has(name));
}

export async function syncSlots(rs: Reservations, tx: Transaction, rootId: string): Promise<void> {
  const { providers, holds } = rs.placement;
  const slotsId = rs.pool.byId(rootId)?.row.slots_id;
  if (!slotsId) return;
  const wanted = wantedOn(rs, rootId);
  await providers.prepare(tx, [], [...wanted.keys()]);
  const { stock } = await providers.lockForEdit(tx, slotsId);
  const stale = [...stock]
    .filter(([name, { used }]) => used === 0 && !wanted.has(name))
    .map(([name]) => name);
  await providers.editInventories(tx, slotsId, (inventories) => {
    for (const name of stale) inventories.delete(name);
    for (const [name, total] of wanted) inventories.set(name, inventoryOf(total, { maxUnit: 1 }));
  });
  for (const name of stale) {
    if (holds.heldBy(reservationOfClass(name)).length === 0) await providers.dropClass(tx, name);
  }
}
