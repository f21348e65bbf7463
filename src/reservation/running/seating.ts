import type { Hold } from '../../placement/index.ts';
import type { Transaction } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import type { Lease, Reservation } from '../leases/lease.ts';
import type { Machine } from '../machines/machine.ts';
import { holdOn } from '../planning/draft.ts';
import { Plan } from '../planning/plan.ts';
import { groundOf, isIdle } from '../planning/site.ts';
import { readyAmong } from './handover.ts';

export function holdsOf({ placement }: Reservations, { reservations }: Lease): Hold[] {
  return reservations.flatMap(({ id }) => placement.holds.heldBy(id));
}

export function awaitedBy(rs: Reservations, lease: Lease): Hold[] {
  return holdsOf(rs, lease).filter((hold) => hold.granted < hold.units);
}

/** Moves the holds that have not been handed over off machines that have failed, or no longer match or have room. */
export async function mend(rs: Reservations, tx: Transaction, lease: Lease): Promise<void> {
  const plan = new Plan(groundOf(rs));
  for (const reservation of lease.reservations) {
    for (const hold of rs.placement.holds.heldBy(reservation.id)) {
      if (hold.granted > 0 || !plan.has(hold) || plan.isSound(hold, reservation.terms)) continue;
      const hasMoved = plan.relocate(hold, reservation.terms);
      if (hasMoved && lease.status === 'ACTIVE') reservation.isChanged = true;
    }
  }
  await rs.placement.holds.replace(tx, ...plan.changes());
}

/** From its start a lease's holds are its own to move, and nobody else's. */
export async function fix(rs: Reservations, tx: Transaction, lease: Lease): Promise<void> {
  const holds = holdsOf(rs, lease);
  const fixed = holds.map((hold) => holdOn(hold.rootId, { ...hold, terms: null }));
  await rs.placement.holds.replace(tx, holds, fixed);
}

/** Takes idle machines in place of those that are still being cleared, and gives the holds that can be handed over. */
export async function findSeats(rs: Reservations, tx: Transaction, lease: Lease): Promise<Hold[]> {
  const awaited = awaitedBy(rs, lease);
  const ready = await readyAmong(rs, tx, awaited);
  const isSpare = (machine: Machine): boolean => isIdle(rs, machine);
  const plan = new Plan(groundOf(rs));
  for (const hold of awaited) {
    const machine = rs.pool.byId(hold.rootId) as Machine;
    // One that looks idle and is not ready would be traded back and forth with another like it.
    if (hold.granted > 0 || ready.includes(hold) || !plan.has(hold) || isSpare(machine)) continue;
    const { terms } = lease.reservations.find(({ id }) => id === hold.holderId) as Reservation;
    plan.relocate(hold, terms, isSpare);
  }
  const [removed, added] = plan.changes();
  if (removed.length === 0) return ready;
  await rs.placement.holds.replace(tx, removed, added);
  return readyAmong(rs, tx, awaitedBy(rs, lease));
}
