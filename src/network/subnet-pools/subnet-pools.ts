import { policy } from '../../identity/index.ts';
import {
  authorize,
  badRequest,
  type Caller,
  flag,
  type Page,
  type Transaction,
} from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import type { IpVersion } from '../ip.ts';
import { reserveQuota } from '../quotas/limits.ts';
import {
  type Labels,
  newStandardColumns,
  ownerOf,
  type StandardRequest,
  viewerOf,
} from '../resource/standard.ts';
import type { Listing } from '../resource/store.ts';
import { type SpaceRequest, settleSpace, withoutPrefixes, withPrefixes } from './space.ts';
import * as store from './store.ts';

/** What is undefined stays as it is. */
export interface SubnetPoolChanges extends Labels, SpaceRequest {
  readonly defaultQuota: number | null | undefined;
  readonly isDefault: boolean | undefined;
}

export interface SubnetPoolRequest extends StandardRequest, SubnetPoolChanges {
  readonly shared: boolean;
}

/** The key that is locked, beside the pools' ids, to make a pool the default. */
const DEFAULTS_LOCK = 'defaults';

async function checkNoDefault(tx: Transaction, version: IpVersion): Promise<void> {
  const other = await store.findDefaultPool(tx, 'operator', version);
  if (!other) return;
  throw badRequest(`Subnet pool ${other.id} is already the default for IPv${version}.`, 'InvalidInput');
}

async function lockForWrite(
  tx: Transaction,
  caller: Caller,
  id: string,
  otherKeys: readonly string[] = [],
): Promise<store.SubnetPoolRow> {
  const viewer = viewerOf(caller, policy.subnetPool.read);
  authorize(caller, policy.subnetPool.write, ownerOf(await store.getSubnetPool(tx, viewer, id)));
  await tx.lock('subnet-pool', [id, ...otherKeys]);
  return store.getSubnetPool(tx, viewer, id);
}

export class SubnetPools {
  readonly #net: NetworkContext;

  constructor(net: NetworkContext) {
    this.#net = net;
  }

  list(caller: Caller, listing: Listing): Promise<Page<store.SubnetPoolRow>> {
    const viewer = viewerOf(caller, policy.subnetPool.read);
    return this.#net.db.read((reader) => store.listSubnetPools(reader, viewer, listing));
  }

  show(caller: Caller, id: string): Promise<store.SubnetPoolRow> {
    const viewer = viewerOf(caller, policy.subnetPool.read);
    return this.#net.db.read((reader) => store.getSubnetPool(reader, viewer, id));
  }

  create(caller: Caller, requests: readonly SubnetPoolRequest[]): Promise<store.SubnetPoolRow[]> {
    for (const request of requests) {
      authorize(caller, policy.subnetPool.write, request);
      if (request.shared || request.isDefault) authorize(caller, policy.subnetPool.share);
    }
    const pools = requests.map((request) => ({
      ...newStandardColumns(this.#net.clock, request),
      ...settleSpace(request),
      default_quota: request.defaultQuota ?? null,
      shared: flag(request.shared),
      is_default: flag(request.isDefault ?? false),
    }));
    return this.#net.db.write(async (tx) => {
      await reserveQuota(tx, 'subnetpool', requests);
      if (pools.some((pool) => pool.is_default)) await tx.lock('subnet-pool', DEFAULTS_LOCK);
      for (const pool of pools) {
        if (pool.is_default) await checkNoDefault(tx, pool.ip_version);
        await store.insertSubnetPool(tx, pool);
      }
      return pools;
    });
  }

  /** Subnets stay, even those that new lengths or a new quota would not allow. */
  update(caller: Caller, id: string, changes: SubnetPoolChanges): Promise<store.SubnetPoolRow> {
    const { db, clock } = this.#net;
    return db.write(async (tx) => {
      const pool = await lockForWrite(tx, caller, id, changes.isDefault ? [DEFAULTS_LOCK] : []);
      const isDefault = changes.isDefault === undefined ? pool.is_default : flag(changes.isDefault);
      if (isDefault !== pool.is_default) {
        authorize(caller, policy.subnetPool.share);
        if (isDefault) await checkNoDefault(tx, pool.ip_version);
      }
      await store.updateSubnetPool(tx, clock, id, {
        ...settleSpace(changes, pool),
        name: changes.name,
        description: changes.description,
        default_quota: changes.defaultQuota,
        is_default: isDefault,
      });
      return store.getSubnetPool(tx, 'operator', id);
    });
  }

  addPrefixes(caller: Caller, id: string, added: readonly string[]): Promise<string[]> {
    return this.#net.db.write(async (tx) => {
      const pool = await lockForWrite(tx, caller, id);
      return this.#savePrefixes(tx, pool, withPrefixes(pool, added));
    });
  }

  /** Addresses that the pool does not have are passed over. */
  removePrefixes(caller: Caller, id: string, removed: readonly string[]): Promise<string[]> {
    return this.#net.db.write(async (tx) => {
      const pool = await lockForWrite(tx, caller, id);
      return this.#savePrefixes(tx, pool, withoutPrefixes(pool, removed, await store.allocationsOf(tx, id)));
    });
  }

  delete(caller: Caller, id: string): Promise<void> {
    return this.#net.db.write(async (tx) => {
      await lockForWrite(tx, caller, id);
      if ((await store.allocationsOf(tx, id)).length > 0) {
        const message = `Unable to delete subnet pool ${id}: it has existing allocations. Delete its subnets first.`;
        throw badRequest(message, 'SubnetPoolDeleteError');
      }
      await store.deleteSubnetPool(tx, id);
    });
  }

  async #savePrefixes(tx: Transaction, pool: store.SubnetPoolRow, prefixes: string): Promise<string[]> {
    if (prefixes !== pool.prefixes) await store.updateSubnetPool(tx, this.#net.clock, pool.id, { prefixes });
    return store.prefixesOf({ prefixes });
  }
}
