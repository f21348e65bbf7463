import {
  type Flavor,
  fillingFlavor,
  type LaunchOrder,
  launchServer,
  reservationFlavor,
  tenantsOf,
} from '../../compute/index.ts';
import type { Hold } from '../../placement/index.ts';
import { ApiError, type Caller, type Reader, type Transaction } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import type { Launch, Lease, Reservation, StoredLaunch } from '../leases/lease.ts';
import { type Machine, nodeClassOf } from '../machines/machine.ts';
import { isFilled } from './occupancy.ts';

const LONGEST_NAME = 240;

/** It has spoiled its transaction. The next makes only the servers that came before it, and says why. */
export class LaunchRefused extends Error {
  readonly serversMade: number;

  constructor(reason: string, serversMade: number) {
    super(reason);
    this.serversMade = serversMade;
  }
}

/** What all of a launch's servers have in common. It may do what any member of the project may, whoever booked it. */
export function sharedOrderOf(
  asked: Launch,
  userId: string,
  projectId: string,
): Omit<LaunchOrder, 'reservationId' | 'name' | 'flavor' | 'rootId'> {
  const caller: Caller = { userId, projectId, scope: 'project', roles: new Set(['member', 'reader']) };
  return {
    caller,
    imageId: asked.image_id,
    networkIds: asked.network_ids ?? [],
    securityGroups: asked.security_groups ?? [],
    keyName: asked.key_name,
    userData: asked.user_data,
  };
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

export function orderFor(rs: Reservations, lease: Lease, launch: StoredLaunch, hold: Hold): LaunchOrder {
  const { id, flavor, fixtures } = lease.reservations.find(
    (each) => each.id === hold.holderId,
  ) as Reservation;
  const machine = rs.pool.byId(hold.rootId) as Machine;
  const { asked } = launch;
  return {
    ...sharedOrderOf(asked, lease.user_id, lease.project_id),
    reservationId: id,
    name: `${(asked.name ?? lease.name).trim().slice(0, LONGEST_NAME)}-${launch.count + 1}`,
    flavor: flavor
      ? reservationFlavor(id, flavor, fixtures.groupId)
      : (launch.flavor ?? flavorFilling(rs, machine)),
    rootId: machine.id,
  };
}

const NO_LONGER_A_MEMBER = new LaunchRefused(
  'The user who booked it is no longer a member of its project, or one of them is disabled.',
  0,
);

/** Makes and claims a server for each unit that these holds have just been granted. */
export async function launchOn(
  rs: Reservations,
  tx: Transaction,
  lease: Lease,
  holds: readonly Hold[],
  earlierRefusal: LaunchRefused | undefined,
): Promise<void> {
  const { launch } = lease;
  if (!launch || holds.length === 0) return;
  const isMember = await rs.directory.isMember(tx, lease.user_id, lease.project_id);
  const refusal = isMember ? earlierRefusal : NO_LONGER_A_MEMBER;
  const units = holds.flatMap((hold) => Array<Hold>(hold.units - hold.granted).fill(hold));
  for (const [made, hold] of units.entries()) {
    const reservation = lease.reservations.find(({ id }) => id === hold.holderId) as Reservation;
    if (made === refusal?.serversMade) {
      const progress = `after ${made} of ${units.length} servers`;
      reservation.launchFailures.push(`The launch was refused ${progress}. ${refusal.message}`);
      return;
    }
    try {
      reservation.buildingIds.push(await launchServer(rs.compute, tx, orderFor(rs, lease, launch, hold)));
    } catch (error) {
      throw error instanceof ApiError && error.status < 500 ? new LaunchRefused(error.message, made) : error;
    }
    launch.count++;
  }
}

/** Notes which of the launched servers have been built, and why the others have failed. */
async function followBuilds(rs: Reservations, reader: Reader, reservation: Reservation): Promise<void> {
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

/** A failure counts until its gap is closed: by a server that the owner makes, or by giving the machine back. */
export async function followLaunch(
  rs: Reservations,
  reader: Reader,
  reservation: Reservation,
): Promise<void> {
  await followBuilds(rs, reader, reservation);
  if (reservation.launchFailures.length === 0 || reservation.buildingIds.length > 0) return;
  if (await isFilled(rs, reader, reservation)) reservation.launchFailures = [];
}
