import { randomBytes, randomUUID } from 'node:crypto';
import { policy } from '../../identity/index.ts';
import type { BootImage } from '../../image/index.ts';
import type { NicRequest } from '../../network/index.ts';
import {
  authorize,
  badRequest,
  type Caller,
  flag,
  invalidField,
  projectOf,
  type Transaction,
} from '../../platform/index.ts';
import type { PublicKey } from '../../protocol/index.ts';
import { type Compute, DEFAULT_ZONE } from '../context.ts';
import { type Flavor, findUsableFlavor } from '../flavors/index.ts';
import { findPublicKey } from '../key-pairs/index.ts';
import { beginBuild } from '../lifecycle/build.ts';
import { chargeQuota, checkMetadataQuota, serversThatFit } from '../quotas/index.ts';
import { checkBootable, quotaUsageOf } from '../scheduling/demands.ts';
import { type Destination, resolveDestination } from '../scheduling/destination.ts';
import { type Asker, beginAction } from './history.ts';
import { POWER_STATE } from './states.ts';
import { insertServer, type NewServer } from './store.ts';

/** Bounds one transaction, and so how long other requests can wait behind it. */
const MOST_SERVERS_AT_ONCE = 200;
const LONGEST_HOSTNAME = 63;

export interface ServerOrder {
  readonly name: string;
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
  readonly accessIpV4: string;
  readonly accessIpV6: string;
  readonly minCount: number;
  readonly maxCount: number;
  readonly destination: Destination;
}

export interface Receipt {
  readonly firstServerId: string;
  readonly reservationId: string;
  readonly adminPassword: string;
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
  const flavor = await findUsableFlavor(tx, caller, order.flavorId);
  if (!flavor) throw invalidField('flavorRef', `Flavor ${order.flavorId} could not be found.`);
  const image = await compute.images.resolve(tx, caller, order.imageId);
  checkBootable(compute, flavor, image);

  if (order.keyName === undefined) return { flavor, image, key: undefined };
  const key = await findPublicKey(tx, caller.userId, order.keyName);
  if (!key) throw badRequest('Invalid key_name provided.');
  return { flavor, image, key };
}

/** Charges for as many servers as the quota allows, within what was ordered. */
async function chargeForServers(
  tx: Transaction,
  projectId: string,
  order: ServerOrder,
  flavor: Flavor,
): Promise<number> {
  let count = order.minCount;
  if (order.maxCount > count) {
    const affordable = await serversThatFit(tx, projectId, quotaUsageOf(flavor, 1));
    count = Math.max(count, Math.min(order.maxCount, affordable, MOST_SERVERS_AT_ONCE));
  }
  await chargeQuota(tx, projectId, quotaUsageOf(flavor, count));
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
  shared: { reservationId: string; now: number },
): NewServer[] {
  const { image } = parts;
  return Array.from({ length: count }, (_, index) => {
    const id = randomUUID();
    const suffix = count > 1 ? `-${index + 1}` : '';
    return {
      id,
      project_id: projectOf(caller),
      user_id: caller.userId,
      name: order.name + suffix,
      description: order.description,
      hostname: hostnameOf(order.name, suffix, id),
      reservation_id: shared.reservationId,
      launch_index: index,
      flavor_id: parts.flavor.id,
      flavor: JSON.stringify(parts.flavor),
      image_id: image.id,
      image: JSON.stringify(image),
      key_name: parts.key?.name ?? null,
      public_key: parts.key ? JSON.stringify(parts.key) : null,
      metadata: JSON.stringify(order.metadata),
      user_data: order.userData,
      config_drive: flag(order.configDrive),
      access_ip_v4: order.accessIpV4,
      access_ip_v6: order.accessIpV6,
      vm_state: 'building',
      task_state: 'spawning',
      power_state: POWER_STATE.none,
      epoch: 0,
      created_at: shared.now,
      updated_at: shared.now,
    };
  });
}

/** One transaction makes the servers, their ports, their claims, their bindings and their operations. */
export async function createServers(compute: Compute, asker: Asker, order: ServerOrder): Promise<Receipt> {
  const { caller } = asker;
  const projectId = projectOf(caller);
  authorize(caller, policy.server.create, { projectId });
  const target = resolveDestination(compute.fleet, caller, order.destination);
  const reservationId = `r-${randomBytes(4).toString('hex')}`;
  const adminPassword = order.adminPassword ?? randomBytes(9).toString('base64url');

  return compute.db.write(async (tx) => {
    const parts = await findParts(compute, tx, caller, order);
    await checkMetadataQuota(tx, projectId, Object.keys(order.metadata).length);
    const count = await chargeForServers(tx, projectId, order, parts.flavor);

    const servers = newServers(caller, order, parts, count, { reservationId, now: compute.clock.now() });
    const owners = servers.map(({ id }) => ({ serverId: id, projectId, availabilityZone: DEFAULT_ZONE }));
    await compute.ports.attach(tx, caller, owners, order.nics, order.securityGroups);
    for (const server of servers) {
      await insertServer(tx, server, order.tags);
      await beginAction(compute, tx, server.id, 'create', asker);
      await beginBuild(compute, tx, server, { target, adminPassword });
    }
    return { firstServerId: servers[0]?.id ?? '', reservationId, adminPassword };
  });
}
