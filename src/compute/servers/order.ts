import { randomBytes } from 'node:crypto';
import { policy } from '../../identity/index.ts';
import type { BootImage } from '../../image/index.ts';
import type { NicRequest } from '../../network/index.ts';
import { lockCalendar, type Tenure } from '../../placement/index.ts';
import {
  authorize,
  type Caller,
  clusteredUuid,
  flag,
  invalidField,
  projectOf,
  type Transaction,
} from '../../platform/index.ts';
import type { PublicKey } from '../../protocol/index.ts';
import { countsInQuota, reservationOf, type TenureWish, tenureFor } from '../bookings/tenure.ts';
import { type Compute, DEFAULT_ZONE } from '../context.ts';
import { type Flavor, findUsableFlavor } from '../flavors/index.ts';
import { requirePublicKey } from '../key-pairs/index.ts';
import { checkDeployable, isMetalFlavor } from '../metal/demands.ts';
import { resolveNodeWishes } from '../metal/wishes.ts';
import { chargeQuota, checkMetadataQuota, serversThatFit } from '../quotas/index.ts';
import { checkBootable, quotaUsageOf } from '../scheduling/demands.ts';
import {
  checkDestination,
  type Destination,
  resolveDestination,
  type Target,
} from '../scheduling/destination.ts';
import { type Hints, storedHints } from '../scheduling/hints.ts';
import { roomInGroup } from '../server-groups/index.ts';
import { POWER_STATE } from './states.ts';
import type { NewServer } from './store.ts';

/** Bounds one transaction, and so how long other requests can wait behind it. */
const MOST_SERVERS_AT_ONCE = 200;
const LONGEST_HOSTNAME = 63;

export interface ServerOrder {
  readonly name: string;
  /** With none, one is made from the name. */
  readonly hostname: string | undefined;
  readonly description: string | null;
  readonly flavorId: string;
  readonly imageId: string;
  readonly nics: readonly NicRequest[] | 'default' | 'auto';
  /** Names or ids. */
  readonly securityGroups: readonly string[];
  readonly keyName: string | undefined;
  readonly adminPassword: string | undefined;
  readonly userData: string | null;
  readonly metadata: Readonly<Record<string, string>>;
  readonly tags: readonly string[];
  readonly configDrive: boolean;
  readonly autoDiskConfig: boolean;
  readonly accessIpV4: string;
  readonly accessIpV6: string;
  readonly minCount: number;
  readonly maxCount: number;
  readonly destination: Destination;
  readonly groupId: string | undefined;
  readonly hints: Hints;
  readonly tenure: TenureWish;
  /** Set by a lease that launches on itself, which has settled these already. */
  readonly byLease?: { readonly flavor: Flavor; readonly target: Target };
}

export interface AcceptedOrder {
  /** They have their ports, but no row and no host yet. */
  readonly servers: readonly NewServer[];
  readonly reservationId: string;
  readonly target: Target | undefined;
  readonly isMetal: boolean;
}

interface Parts {
  readonly flavor: Flavor;
  readonly image: BootImage;
  readonly key: PublicKey | undefined;
}

function hostnameOf(name: string, suffix: string, serverId: string): string {
  const label = name
    .toLowerCase()
    .replace(/[ _.]/g, '-')
    .replace(/[^a-z0-9-]/g, '');
  const trimmed = label.slice(0, LONGEST_HOSTNAME - suffix.length).replace(/^-+|-+$/g, '');
  return trimmed === '' ? `server-${serverId}` : trimmed + suffix;
}

async function findParts(
  compute: Compute,
  tx: Transaction,
  caller: Caller,
  order: ServerOrder,
): Promise<Parts> {
  const flavor = order.byLease?.flavor ?? (await findUsableFlavor(tx, caller, order.flavorId));
  if (!flavor) throw invalidField('flavorRef', `Flavor ${order.flavorId} could not be found.`);
  const image = await compute.images.resolve(tx, caller, order.imageId);
  if (isMetalFlavor(flavor)) checkDeployable(flavor, image);
  else checkBootable(compute, flavor, image);

  if (order.keyName === undefined) return { flavor, image, key: undefined };
  return { flavor, image, key: await requirePublicKey(tx, caller.userId, order.keyName) };
}

/** Keeps the calendar as it is until the commit, and has a reservation refuse or bound what is asked of it. */
async function mostForTenure(
  compute: Compute,
  tx: Transaction,
  caller: Caller,
  { minCount, maxCount, byLease }: ServerOrder,
  flavor: Flavor,
  tenure: Tenure | null,
): Promise<number> {
  if (tenure === null || byLease) return maxCount;
  await lockCalendar(tx, 'shared');
  const reservationId = reservationOf({ tenure });
  if (reservationId === undefined) return maxCount;
  const use = { caller, reservationId, flavor, minCount, maxCount };
  await compute.bookings.using.run(tx, use);
  return use.maxCount;
}

/** Charges for as many servers as the quotas allow, within what was ordered. */
async function chargeForServers(
  tx: Transaction,
  caller: Caller,
  order: ServerOrder,
  flavor: Flavor,
  isCharged: boolean,
): Promise<number> {
  const { groupId } = order;
  const projectId = projectOf(caller);
  let count = order.minCount;
  const groupRoom = groupId === undefined ? order.maxCount : await roomInGroup(tx, caller, groupId, count);
  if (order.maxCount > count) {
    const each = quotaUsageOf(flavor, 1);
    const affordable = isCharged ? await serversThatFit(tx, projectId, each, caller.userId) : order.maxCount;
    count = Math.max(count, Math.min(order.maxCount, groupRoom, affordable, MOST_SERVERS_AT_ONCE));
  }
  if (isCharged) await chargeQuota(tx, projectId, quotaUsageOf(flavor, count), caller.userId);
  if (count > MOST_SERVERS_AT_ONCE) {
    throw invalidField('min_count', `One request makes at most ${MOST_SERVERS_AT_ONCE} servers.`);
  }
  return count;
}

function newServers(
  caller: Caller,
  order: ServerOrder,
  parts: Parts,
  count: number,
  shared: Pick<NewServer, 'reservation_id' | 'pinned_zone' | 'hints' | 'tenure' | 'created_at'>,
): NewServer[] {
  const { image } = parts;
  return Array.from({ length: count }, (_, index) => {
    const id = clusteredUuid(shared.created_at);
    const suffix = count > 1 ? `-${index + 1}` : '';
    return {
      id,
      project_id: projectOf(caller),
      user_id: caller.userId,
      name: order.name + suffix,
      description: order.description,
      hostname: order.hostname ?? hostnameOf(order.name, suffix, id),
      launch_index: index,
      flavor_id: parts.flavor.id,
      flavor: JSON.stringify(parts.flavor),
      image_id: image.id,
      image: JSON.stringify(image),
      key_name: parts.key?.name ?? null,
      public_key: parts.key ? JSON.stringify(parts.key) : null,
      metadata: JSON.stringify(order.metadata),
      user_data: order.userData,
      config_drive: flag(order.configDrive || isMetalFlavor(parts.flavor)),
      auto_disk_config: flag(order.autoDiskConfig),
      group_id: order.groupId ?? null,
      access_ip_v4: order.accessIpV4,
      access_ip_v6: order.accessIpV6,
      vm_state: 'building',
      task_state: 'spawning',
      power_state: POWER_STATE.none,
      epoch: 0,
      updated_at: shared.created_at,
      ...shared,
    };
  });
}

/** All that a create and a dry run do before hosts are chosen: checks, charges, and the making of ports. */
export async function acceptOrder(
  compute: Compute,
  tx: Transaction,
  caller: Caller,
  order: ServerOrder,
): Promise<AcceptedOrder> {
  const projectId = projectOf(caller);
  authorize(caller, policy.server.create, { projectId });
  checkDestination(compute, caller, order.destination);
  const parts = await findParts(compute, tx, caller, order);
  const isMetal = isMetalFlavor(parts.flavor);
  const tenure = tenureFor(parts.flavor, order.tenure);
  const maxCount = await mostForTenure(compute, tx, caller, order, parts.flavor, tenure);
  const { target, zone } = isMetal
    ? await resolveNodeWishes(tx, order)
    : resolveDestination(compute, order.destination);
  await checkMetadataQuota(tx, projectId, Object.keys(order.metadata).length, caller.userId);
  const count = await chargeForServers(
    tx,
    caller,
    { ...order, maxCount },
    parts.flavor,
    countsInQuota({ tenure }),
  );

  const reservationId = `r-${randomBytes(4).toString('hex')}`;
  const servers = newServers(caller, order, parts, count, {
    reservation_id: reservationId,
    pinned_zone: zone,
    hints: await storedHints(tx, caller, order.hints),
    tenure,
    created_at: compute.clock.now(),
  });
  const owners = servers.map(({ id }) => ({
    serverId: id,
    projectId,
    availabilityZone: zone ?? DEFAULT_ZONE,
  }));
  await compute.ports.attach(tx, caller, owners, order.nics, order.securityGroups);
  if (isMetal) await compute.baremetal.networks.checkServer(tx, owners[0]?.serverId ?? '');
  return { servers, reservationId, target: order.byLease?.target ?? target, isMetal };
}
