import type { ReservationNamed } from '../../baremetal/index.ts';
import { countTenants, isReservationFlavor, type ReservationUse } from '../../compute/index.ts';
import { policy } from '../../identity/index.ts';
import { type Hold, lockCalendar } from '../../placement/index.ts';
import {
  allows,
  badRequest,
  conflict,
  isoSeconds,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import { isOver, type Lease, type Reservation } from '../leases/lease.ts';
import { findLease, findLeaseOf } from '../leases/store.ts';
import { FREEPOOL } from '../machines/enrolment.ts';
import { replaceFailedNode } from './spares.ts';

/** No quota counts a reservation's servers, so this bounds those that have failed or are shelved. */
const SERVERS_WITHOUT_PLACE = 10;

/** To whoever may not use it, a reservation does not exist. */
async function requireRunning(
  { clock }: Reservations,
  reader: Reader,
  id: string,
  mayUse: (lease: Lease) => boolean,
): Promise<{ lease: Lease; reservation: Reservation }> {
  const lease = await findLeaseOf(reader, id);
  const reservation = lease?.reservations.find((each) => each.id === id);
  if (!lease || !reservation || lease.deleted_at !== null || !mayUse(lease)) {
    const mistaken = await findLease(reader, id);
    const ids =
      mistaken?.deleted_at === null && mayUse(mistaken) ? mistaken.reservations.map((each) => each.id) : [];
    const remedy = ids.length > 0 ? ` That is a lease's id. Its reservations are ${ids.join(', ')}.` : '';
    throw badRequest(`Reservation ${id} could not be found in this project.${remedy}`);
  }
  if (isOver(lease, clock.now())) throw conflict(`Reservation ${id} ended at ${isoSeconds(lease.end_at)}.`);
  if (lease.status === 'PENDING') {
    throw conflict(`Reservation ${id} has not started. Its lease starts at ${isoSeconds(lease.start_at)}.`);
  }
  if (lease.status === 'STARTING') {
    throw conflict(`Reservation ${id} has not started. It waits for a machine that is still being cleared.`);
  }
  return { lease, reservation };
}

/** On a whole host, each server takes at least one vCPU. */
function placesIn({ placement: { holds } }: Reservations, reservationId: string): number {
  const placesOf = ({ rootId, each, units }: Hold): number =>
    each ? units : (holds.capacityOf(rootId).VCPU ?? 1);
  return holds.heldBy(reservationId).reduce((sum, hold) => sum + placesOf(hold), 0);
}

/** Not even an admin puts a server of one project on another's lease, whose end would delete it. */
async function checkServers(rs: Reservations, tx: Transaction, use: ReservationUse): Promise<void> {
  const { caller, reservationId, flavor } = use;
  const mayUse = ({ project_id: projectId }: Lease): boolean =>
    projectId === caller.projectId && allows(caller, policy.lease.use, { projectId });
  const { reservation } = await requireRunning(rs, tx, reservationId, mayUse);
  if (reservation.flavor && !isReservationFlavor(flavor)) {
    throw badRequest(
      `Reservation ${reservationId} is of instances. Launch them with the flavor ${reservationId}.`,
    );
  }
  const [places, count] = [placesIn(rs, reservationId), await countTenants(tx, reservationId)];
  if (count + use.minCount > places + SERVERS_WITHOUT_PLACE) {
    throw conflict(
      `Reservation ${reservationId} has room for at most ${places} servers, and has ${count}, failed and shelved ones included.`,
    );
  }
  use.maxCount = Math.min(use.maxCount, places - count);
}

async function checkAllocation(rs: Reservations, tx: Transaction, named: ReservationNamed): Promise<void> {
  await lockCalendar(tx, 'shared');
  const mayUse = (lease: Lease): boolean => (named.projectId ?? lease.project_id) === lease.project_id;
  const { lease } = await requireRunning(rs, tx, named.reservationId, mayUse);
  named.projectId = lease.project_id;
}

/** As in Blazar, a machine leaves the free pool while a lease has the whole of it. */
function keptHosts(
  { placement: { holds }, pool }: Reservations,
  aggregateName: string,
): string[] | undefined {
  if (aggregateName === FREEPOOL) {
    const free = pool.all().filter(({ id }) => holds.granteeOf(id) === undefined);
    return pool.all().length > 0 ? free.map(({ name }) => name) : undefined;
  }
  const own = holds.heldBy(aggregateName).filter((hold) => hold.kind === 'lease');
  if (own.length === 0) return undefined;
  return own.filter((hold) => hold.granted > 0).flatMap(({ rootId }) => pool.byId(rootId)?.name ?? []);
}

/** Answers what compute and bare metal ask about reservations. */
export function guardUse(rs: Reservations): void {
  const { bookings } = rs.compute;
  bookings.using.register((tx, use) => checkServers(rs, tx, use));
  bookings.deployFailed.register((tx, failure) => replaceFailedNode(rs, tx, failure));
  bookings.keptHosts = (name) => keptHosts(rs, name);
  rs.baremetal.nodes.reservationNamed.register((tx, named) => checkAllocation(rs, tx, named));
}
