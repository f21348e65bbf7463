import {
  type FailedDeploy,
  type Flavor,
  fillingFlavor,
  findUsableFlavor,
  type LaunchOrder,
  launchServer,
  rehearseLaunch,
  reservationFlavor,
  tenantsOf,
} from '../../compute/index.ts';
import type { Hold } from '../../placement/index.ts';
import {
  ApiError,
  badRequest,
  type Caller,
  invalidField,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import { type Reservations, takeCalendar } from '../context.ts';
import { isOver, type Launch, type Lease, type Reservation, type StoredLaunch } from '../leases/lease.ts';
import { findLeaseOf, saveLease } from '../leases/store.ts';
import { type Machine, nodeClassOf } from '../machines/machine.ts';
import { Plan } from '../planning/plan.ts';
import { groundOf, isIdle } from '../planning/site.ts';
import { giveBack, grant, readyAmong, release } from './handover.ts';

const LONGEST_NAME = 240;

/** It has spoiled its transaction. The lease starts without it in the next, and says why. */
export class LaunchRefused extends Error {}

/** A launch may do what any member of the project may, whoever booked it. */
function ownerOf({ user_id: userId, project_id: projectId }: Pick<Lease, 'user_id' | 'project_id'>): Caller {
  return { userId, projectId, scope: 'project', roles: new Set(['member', 'reader']) };
}

export async function prepareLaunch(
  rs: Reservations,
  reader: Reader,
  caller: Caller,
  asked: Launch,
): Promise<StoredLaunch> {
  if (!rs.servesCompute)
    throw badRequest('A launch needs the compute service, which this site does not run.');
  if (asked.flavor_id === undefined) return { asked, flavor: undefined, count: 0 };
  const flavor = await findUsableFlavor(reader, caller, asked.flavor_id);
  if (!flavor) throw invalidField('flavor_id', `Flavor ${asked.flavor_id} could not be found.`);
  return { asked, flavor, count: 0 };
}

/** For a server that has the whole machine, and no flavor of its own. */
function flavorFilling({ placement }: Reservations, machine: Machine): Flavor {
  const sizeOf = (resourceClass: string, property: string): number => {
    const stock = placement.holds.treeOf(machine.id)?.root.stock.get(resourceClass);
    if (!stock) return Number(machine.properties.get(property));
    const capacity = placement.holds.capacityOf(machine.id)[resourceClass] ?? 0;
    const most = Math.min(capacity, stock.total - stock.reserved, stock.maxUnit);
    return most - (most % stock.stepSize);
  };
  const sizes = {
    vcpus: sizeOf('VCPU', 'vcpus'),
    memoryMb: sizeOf('MEMORY_MB', 'memory_mb'),
    rootDiskGb: sizeOf('DISK_GB', 'local_gb'),
  };
  return fillingFlavor(sizes, nodeClassOf(machine));
}

function orderFor(rs: Reservations, lease: Lease, launch: StoredLaunch, hold: Hold): LaunchOrder {
  const { id, flavor, fixtures } = lease.reservations.find(
    (each) => each.id === hold.holderId,
  ) as Reservation;
  const machine = rs.pool.byId(hold.rootId) as Machine;
  const { asked } = launch;
  return {
    caller: ownerOf(lease),
    reservationId: id,
    name: `${(asked.name ?? lease.name).trim().slice(0, LONGEST_NAME)}-${launch.count + 1}`,
    flavor: flavor
      ? reservationFlavor(id, flavor, fixtures.groupId)
      : (launch.flavor ?? flavorFilling(rs, machine)),
    imageId: asked.image_id,
    networkIds: asked.network_ids ?? [],
    securityGroups: asked.security_groups ?? [],
    keyName: asked.key_name,
    userData: asked.user_data,
    rootId: machine.id,
  };
}

/** Refuses at booking what would be refused at the start: a missing image, network or key, or one that cannot suit. */
export async function rehearse(rs: Reservations, tx: Transaction, lease: Lease, plan: Plan): Promise<void> {
  if (!lease.launch) return;
  if (lease.reservations.length === 0) throw badRequest('A launch needs a reservation to run on.');
  const seen = new Set<string>();
  for (const hold of lease.reservations.flatMap(({ id }) => plan.heldBy(id))) {
    const order = orderFor(rs, lease, lease.launch, hold);
    const sort = JSON.stringify(order.flavor);
    if (seen.has(sort)) continue;
    seen.add(sort);
    await rehearseLaunch(rs.compute, tx, order);
  }
}

/** Makes and claims a server for each unit that these holds have just been granted. */
export async function launchOn(
  rs: Reservations,
  tx: Transaction,
  lease: Lease,
  holds: readonly Hold[],
): Promise<void> {
  const { launch } = lease;
  if (!launch) return;
  for (const hold of holds) {
    const reservation = lease.reservations.find(({ id }) => id === hold.holderId) as Reservation;
    for (let unit = hold.granted; unit < hold.units; unit++) {
      try {
        reservation.buildingIds.push(await launchServer(rs.compute, tx, orderFor(rs, lease, launch, hold)));
      } catch (error) {
        throw error instanceof ApiError && error.status < 500 ? new LaunchRefused(error.message) : error;
      }
      launch.count++;
    }
  }
}

/** Notes which of the launched servers have been built, and why the others have failed. */
export async function followBuilds(
  rs: Reservations,
  reader: Reader,
  reservation: Reservation,
): Promise<void> {
  if (reservation.buildingIds.length === 0) return;
  const ids = new Set(reservation.buildingIds);
  const launched = (await tenantsOf(rs.compute, reader, [reservation.id])).filter(({ id }) => ids.has(id));
  for (const { name, status, hasRun, fault } of launched) {
    if (status !== 'ERROR' || hasRun) continue;
    reservation.launchFailures.push(
      `Server ${name} could not be built, and no spare could take it. ${fault}`,
    );
  }
  reservation.buildingIds = launched.filter(({ task }) => task === 'spawning').map(({ id }) => id);
}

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
