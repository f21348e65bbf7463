import { randomUUID } from 'node:crypto';
import { fillingFlavor, findUsableFlavor, rehearseLaunch } from '../../compute/index.ts';
import {
  ApiError,
  badRequest,
  type Caller,
  conflict,
  forbidden,
  invalidField,
  projectOf,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import type { Condition } from '../machines/filter.ts';
import type { Plan } from '../planning/plan.ts';
import { orderFor, sharedOrderOf } from '../running/launch.ts';
import type { Launch, Lease, StoredLaunch } from './lease.ts';

/** So that only what all machines of a kind have in common can be the cause of a refusal. */
const AMPLE = { vcpus: 1, memoryMb: 2 ** 30, rootDiskGb: 0 };

/** Why the launch could run on no machine of a kind, as on no node with a VXLAN network. Each is tried by itself. */
export async function refusalsByKind(
  rs: Reservations,
  caller: Caller,
  asked: Launch | undefined,
): Promise<StoredLaunch['refusals']> {
  const refusals: StoredLaunch['refusals'] = {};
  if (!asked || asked.flavor_id !== undefined || !rs.servesCompute) return refusals;
  const shared = sharedOrderOf(asked, caller.userId, projectOf(caller));
  for (const kind of ['host', 'node'] as const) {
    const flavor = fillingFlavor(AMPLE, kind === 'node' ? 'any' : undefined);
    const order = { ...shared, reservationId: randomUUID(), name: 'trial', flavor, rootId: '' };
    try {
      await rs.db.write((tx) => {
        tx.relaxLockOrder();
        return rehearseLaunch(rs.compute, tx, order);
      });
    } catch (error) {
      if (!(error instanceof ApiError) || error.status >= 500) throw error;
      refusals[kind] = error.message;
    }
  }
  return refusals;
}

/** A machine that does not say what it has is taken to suit, as it is when a server is placed. */
function conditionsOf(image: Readonly<Record<string, string>>): Condition[] {
  const { hw_firmware_type: firmware, hw_architecture, architecture = hw_architecture } = image;
  const conditions: Condition[] = [];
  if (firmware) conditions.push(['unset or', 'boot_mode', firmware]);
  if (architecture) conditions.push(['unset or', 'cpu_arch', architecture]);
  return conditions;
}

export async function prepareLaunch(
  rs: Reservations,
  reader: Reader,
  caller: Caller,
  asked: Launch,
  refusals: StoredLaunch['refusals'],
): Promise<StoredLaunch> {
  if (!rs.servesCompute)
    throw badRequest('A launch needs the compute service, which this site does not run.');
  const { flavor_id: flavorId } = asked;
  const flavor = flavorId === undefined ? undefined : await findUsableFlavor(reader, caller, flavorId);
  if (flavorId !== undefined && !flavor)
    throw invalidField('flavor_id', `Flavor ${flavorId} could not be found.`);
  const image = await rs.compute.images.resolve(reader, caller, asked.image_id);
  return { asked, flavor, refusals, conditions: conditionsOf(image.properties), count: 0 };
}

/** The lease's launch once a change has left it alone, dropped it with null, or replaced it. */
export async function launchAfter(
  rs: Reservations,
  tx: Transaction,
  caller: Caller,
  lease: Lease,
  launch: Launch | null | undefined,
  refusals: StoredLaunch['refusals'],
): Promise<StoredLaunch | null> {
  if (launch === undefined) return lease.launch;
  if (launch === null) return null;
  if (lease.status !== 'PENDING') {
    throw conflict(
      'A lease that has started can only drop its launch. Make servers on its reservations yourself.',
    );
  }
  // Its servers are that user's, with that user's key pair.
  if (caller.userId !== lease.user_id || caller.projectId !== lease.project_id) {
    throw forbidden('Only the user who booked a lease can give it a launch.');
  }
  return prepareLaunch(rs, tx, caller, launch, refusals);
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
