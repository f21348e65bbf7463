import { randomUUID } from 'node:crypto';
import { policy } from '../../identity/index.ts';
import {
  authorize,
  type Caller,
  conflict,
  flag,
  groupBy,
  invalidField,
  type Page,
  type Platform,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import type { Segment } from '../../protocol/index.ts';
import { FreeRanges } from '../free-ranges.ts';
import { reserveQuota } from '../quotas/limits.ts';
import {
  type Labels,
  newStandardColumns,
  ownerOf,
  type StandardRequest,
  viewerOf,
} from '../resource/standard.ts';
import type { Listing } from '../resource/store.ts';
import {
  claimSegment,
  lockSegments,
  MTU_BY_TYPE,
  releaseSegment,
  type SegmentRequest,
} from '../segments/segments.ts';
import { columnsOf, insertSegment, segmentOf } from '../segments/store.ts';
import { checkMtuCarries } from '../subnets/layout.ts';
import { subnetsOn } from '../subnets/store.ts';
import * as store from './store.ts';

export type Network = store.NetworkRow & { readonly subnetIds: readonly string[] };

export interface NetworkRequest extends StandardRequest {
  readonly shared: boolean;
  readonly mtu: number | undefined;
  /** Left out for a tenant network. */
  readonly provider: SegmentRequest | undefined;
}

export interface NetworkChanges extends Labels {
  readonly shared: boolean | undefined;
  readonly mtu: number | undefined;
}

function checkMtu(mtu: number, type: Segment['type']): void {
  const { max } = MTU_BY_TYPE[type];
  if (mtu > max) throw invalidField('mtu', `Requested MTU is too big, maximum is ${max}.`);
}

async function withSubnetIds(reader: Reader, rows: readonly store.NetworkRow[]): Promise<Network[]> {
  const ids = rows.map((row) => row.id);
  const subnets = groupBy(await subnetsOn(reader, ids), (subnet) => subnet.network_id);
  return rows.map((row) => ({ ...row, subnetIds: subnets.get(row.id)?.map(({ id }) => id) ?? [] }));
}

async function load(reader: Reader, caller: Caller, id: string): Promise<Network> {
  const row = await store.getNetwork(reader, viewerOf(caller, policy.network.read), id);
  const subnets = await subnetsOn(reader, [id]);
  return { ...row, subnetIds: subnets.map((subnet) => subnet.id) };
}

/** A network's lock guards all that is on it: subnets, addresses, ports and bindings. */
async function lockForWrite(tx: Transaction, caller: Caller, id: string): Promise<Network> {
  await tx.lock('network', id);
  const network = await load(tx, caller, id);
  authorize(caller, policy.network.write, ownerOf(network));
  return network;
}

async function checkSharing(
  tx: Transaction,
  caller: Caller,
  network: Network,
  shared: boolean,
): Promise<void> {
  if (flag(shared) === network.shared) return;
  authorize(caller, policy.network.share);
  if (!shared && (await store.hasPorts(tx, network.id, network.project_id))) {
    const message = `Unable to stop sharing network ${network.id}. Other projects have ports on it.`;
    throw conflict(message, 'InvalidSharedSetting');
  }
}

export class Networks {
  readonly #platform: Platform;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  list(caller: Caller, listing: Listing): Promise<Page<Network>> {
    const viewer = viewerOf(caller, policy.network.read);
    return this.#platform.db.read(async (reader) => {
      const page = await store.listNetworks(reader, viewer, listing);
      return { ...page, items: await withSubnetIds(reader, page.items) };
    });
  }

  show(caller: Caller, id: string): Promise<Network> {
    return this.#platform.db.read((reader) => load(reader, caller, id));
  }

  create(caller: Caller, requests: readonly NetworkRequest[]): Promise<Network[]> {
    for (const request of requests) {
      authorize(caller, policy.network.write, request);
      if (request.shared) authorize(caller, policy.network.share);
      if (request.provider) authorize(caller, policy.network.setProvider);
    }
    return this.#platform.db.write(async (tx) => {
      await reserveQuota(tx, 'network', requests);
      const networks: Network[] = [];
      for (const request of requests) networks.push(await this.#add(tx, request));
      return networks;
    });
  }

  update(caller: Caller, id: string, { name, description, shared, mtu }: NetworkChanges): Promise<Network> {
    const { db, clock } = this.#platform;
    return db.write(async (tx) => {
      const network = await lockForWrite(tx, caller, id);
      if (shared !== undefined) await checkSharing(tx, caller, network, shared);
      if (mtu !== undefined) {
        checkMtu(mtu, network.network_type);
        for (const subnet of await subnetsOn(tx, [id])) checkMtuCarries(mtu, subnet.ip_version);
      }
      const sharing = shared === undefined ? network.shared : flag(shared);
      await store.updateNetwork(tx, clock, id, { name, description, mtu, shared: sharing });
      return load(tx, caller, id);
    });
  }

  delete(caller: Caller, id: string): Promise<void> {
    return this.#platform.db.write(async (tx) => {
      await lockSegments(tx);
      const network = await lockForWrite(tx, caller, id);
      if (await store.hasPorts(tx, id)) {
        const reason = 'There are one or more ports still in use on the network.';
        throw conflict(`Unable to complete operation on network ${id}. ${reason}`, 'NetworkInUse');
      }
      for (const subnetId of network.subnetIds) await new FreeRanges(tx, subnetId).reset([]);
      await releaseSegment(tx, segmentOf(network));
      await store.deleteNetwork(tx, id);
    });
  }

  async #add(tx: Transaction, request: NetworkRequest): Promise<Network> {
    const segment = await claimSegment(tx, request.provider ?? { type: 'vxlan', id: undefined });
    const mtu = request.mtu ?? MTU_BY_TYPE[segment.type].usual;
    checkMtu(mtu, segment.type);
    const row = { ...newStandardColumns(this.#platform.clock, request), shared: flag(request.shared), mtu };
    await store.insertNetwork(tx, row);
    await insertSegment(tx, { id: randomUUID(), network_id: row.id, position: 0, ...columnsOf(segment) });
    return { ...row, ...columnsOf(segment), subnetIds: [] };
  }
}
