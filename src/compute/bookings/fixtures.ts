import { randomUUID } from 'node:crypto';
import type { Transaction } from '../../platform/index.ts';
import * as aggregates from '../aggregates/store.ts';
import { ZONE_KEY } from '../aggregates/zones.ts';
import type { Compute } from '../context.ts';
import type { Flavor } from '../flavors/index.ts';
import * as flavors from '../flavors/store.ts';
import { isMetalFlavor } from '../metal/demands.ts';
import * as groups from '../server-groups/store.ts';
import { RESERVATION_SPEC, RESERVATION_ZONE_PREFIX, slotClassOf } from './tenure.ts';

// What Blazar's users look for in Nova. None of it decides where a server goes: the holds do.

export interface Booking {
  readonly id: string;
  readonly projectId: string;
  readonly userId: string;
  /** What its instances are like. A reservation of whole machines has none. */
  readonly flavor: Flavor | undefined;
  readonly affinity: boolean | null;
}

export interface Fixtures {
  readonly aggregateNumber: number;
  readonly groupId: string | null;
}

/** A node's flavor may ask for nothing but the node, which is its own slot. */
export function reservationFlavor(id: string, like: Flavor, groupId: string | null): Flavor {
  const extraSpecs = {
    ...like.extraSpecs,
    [RESERVATION_SPEC]: id,
    ...(!isMetalFlavor(like) && { [`resources:${slotClassOf(id)}`]: '1' }),
    ...(groupId !== null && { affinity_id: groupId }),
  };
  return { ...like, id, name: `reservation:${id}`, description: null, isPublic: false, extraSpecs };
}

async function addAggregate(
  { clock }: Compute,
  tx: Transaction,
  name: string,
  metadata: aggregates.Metadata,
): Promise<number> {
  const fields = { uuid: randomUUID(), name, metadata, createdAt: clock.now() };
  return (await aggregates.insertAggregate(tx, fields)).number;
}

/** An operator who followed Blazar's guide has made it already. */
export async function ensureAggregate(compute: Compute, tx: Transaction, name: string): Promise<void> {
  await tx.lock('aggregate', 'all');
  if (!(await aggregates.isNameTaken(tx, name))) await addAggregate(compute, tx, name, {});
}

export async function addFixtures(compute: Compute, tx: Transaction, booking: Booking): Promise<Fixtures> {
  const { id, projectId, userId, flavor, affinity } = booking;
  if (!flavor) {
    const metadata = { [ZONE_KEY]: RESERVATION_ZONE_PREFIX + id, 'blazar:owner': projectId };
    return { aggregateNumber: await addAggregate(compute, tx, id, metadata), groupId: null };
  }
  const groupId = affinity === null ? null : randomUUID();
  if (groupId !== null) {
    const policy = affinity ? 'affinity' : 'anti-affinity';
    const owner = { project_id: projectId, user_id: userId };
    await groups.insertGroup(tx, {
      id: groupId,
      name: `reservation:${id}`,
      policy,
      max_per_host: null,
      ...owner,
    });
  }
  await flavors.insertFlavor(tx, reservationFlavor(id, flavor, groupId));
  if (!isMetalFlavor(flavor)) await compute.placement.providers.prepare(tx, [], [slotClassOf(id)]);
  const metadata = { reservation: id, filter_tenant_id: projectId, ...(groupId && { affinity_id: groupId }) };
  return { aggregateNumber: await addAggregate(compute, tx, id, metadata), groupId };
}

/** At the start, for a reservation of instances. */
export async function shareFlavor(tx: Transaction, reservationId: string, projectId: string): Promise<void> {
  await tx.lock('flavor', 'all');
  await flavors.insertAccess(tx, reservationId, projectId);
}

/** The class stays for as long as a host that is down keeps a slot of it in use. */
export async function removeFixtures(
  compute: Compute,
  tx: Transaction,
  { id, flavor }: Pick<Booking, 'id' | 'flavor'>,
  { aggregateNumber, groupId }: Fixtures,
): Promise<void> {
  await aggregates.deleteAggregate(tx, aggregateNumber);
  if (!flavor) return;
  await flavors.removeFlavor(tx, id);
  if (groupId !== null) {
    await groups.lockGroupOf(tx, { group_id: groupId });
    await groups.deleteGroup(tx, groupId);
  }
  if (!isMetalFlavor(flavor)) await compute.placement.providers.dropClass(tx, slotClassOf(id));
}
