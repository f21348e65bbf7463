import type { FailedDeploy } from '../../compute/index.ts';
import type { Transaction } from '../../platform/index.ts';
import { type Reservations, takeCalendar } from '../context.ts';
import { isOver } from '../leases/lease.ts';
import { findLeaseOf, saveLease } from '../leases/store.ts';
import { type Machine, nodeClassOf } from '../machines/machine.ts';
import { Plan } from '../planning/plan.ts';
import { groundOf, isIdle } from '../planning/site.ts';
import { giveBack, grant, readyAmong, release } from './handover.ts';

/** Trades the node that failed a launched server for an idle one like it, on which that server's retry then lands. */
export async function replaceFailedNode(
  rs: Reservations,
  tx: Transaction,
  { serverId, reservationId, nodeId }: FailedDeploy,
): Promise<void> {
  await takeCalendar(rs, tx);
  const lease = await findLeaseOf(tx, reservationId);
  const reservation = lease?.reservations.find(({ id }) => id === reservationId);
  const hold = rs.placement.holds.timelineOf(nodeId).heldBy(reservationId);
  const failed = rs.pool.byId(nodeId);
  const plan = new Plan(groundOf(rs));
  const { now } = plan.ground;
  if (!lease || !hold || !failed || isOver(lease, now) || !reservation?.buildingIds.includes(serverId))
    return;

  reservation.failedIds.push(nodeId);
  const isSpare = (machine: Machine): boolean =>
    nodeClassOf(machine) === nodeClassOf(failed) &&
    !reservation.failedIds.includes(machine.id) &&
    isIdle(rs, machine);
  release(rs, plan, hold);
  const demand = { ...hold, start: now, terms: reservation.terms, isFixed: true };
  if (plan.place(demand, 1, isSpare) === 1) {
    const [removed, added] = plan.changes();
    const spare = added.filter(({ holderId }) => holderId === reservationId);
    await rs.placement.holds.replace(tx, removed, added);
    await giveBack(rs, tx, lease, [hold]);
    await grant(rs, tx, lease, await readyAmong(rs, tx, spare));
    reservation.isChanged = true;
  }
  await saveLease(tx, lease, now);
}
