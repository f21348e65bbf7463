import { randomUUID } from 'node:crypto';
import type { Fleet } from '../../fleet/index.ts';
import { policy } from '../../identity/index.ts';
import {
  authorize,
  type Caller,
  conflict,
  type Flag,
  flag,
  groupBy,
  type Page,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import { canFilter } from '../bindings/decide.ts';
import { checkHostsDisable } from '../bindings/older-agents.ts';
import type { NetworkContext } from '../context.ts';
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
import { claimSegment, lockSegments, releaseSegment, type SegmentRequest } from '../segments/segments.ts';
import { columnsOf, insertSegment, type SegmentRow, segmentOf, segmentsOn } from '../segments/store.ts';
import { checkMtuCarries } from '../subnets/layout.ts';
import { subnetsOn } from '../subnets/store.ts';
import { checkExternal, checkMtu, checkSharing, mtuOf } from './checks.ts';
import * as store from './store.ts';

export type Network = store.NetworkRow & {
  readonly subnetIds: readonly string[];
  readonly segments: readonly SegmentRow[];
};

/** What is undefined stays as it is, or takes its default. */
export interface NetworkChanges extends Labels {
  readonly shared: boolean | undefined;
  readonly external: boolean | undefined;
  readonly adminStateUp: boolean | undefined;
  readonly portSecurity: boolean | undefined;
  readonly mtu: number | undefined;
}

export interface NetworkRequest extends StandardRequest, NetworkChanges {
  /** Empty for a tenant network. */
  readonly segments: readonly SegmentRequest[];
}

function optionalFlag(value: boolean | undefined): Flag | undefined {
  return value === undefined ? undefined : flag(value);
}

async function withParts(reader: Reader, rows: readonly store.NetworkRow[]): Promise<Network[]> {
  const ids = rows.map((row) => row.id);
  const subnets = groupBy(await subnetsOn(reader, ids), (subnet) => subnet.network_id);
  const segments = groupBy(await segmentsOn(reader, ids), (segment) => segment.network_id);
  return rows.map((row) => ({
    ...row,
    subnetIds: subnets.get(row.id)?.map(({ id }) => id) ?? [],
    segments: segments.get(row.id) ?? [],
  }));
}

async function load(reader: Reader, caller: Caller, id: string): Promise<Network> {
  const row = await store.getNetwork(reader, viewerOf(caller, policy.network.read), id);
  const subnets = await subnetsOn(reader, [id]);
  return { ...row, subnetIds: subnets.map((subnet) => subnet.id), segments: await segmentsOn(reader, [id]) };
}

/** A network's lock guards all that is on it: subnets, addresses, ports and bindings. */
async function lockForWrite(tx: Transaction, caller: Caller, id: string): Promise<Network> {
  await tx.lock('network', id);
  const network = await load(tx, caller, id);
  authorize(caller, policy.network.write, ownerOf(network));
  return network;
}

/** An agent with no data plane cannot, and would take no server of a network with port security. */
function canAllHostsFilter({ directory, agents }: Fleet): boolean {
  return directory.all().every((host) => canFilter(host.report.networks) || agents.liveness(host) === 'down');
}

export class Networks {
  readonly #net: NetworkContext;

  constructor(net: NetworkContext) {
    this.#net = net;
  }

  list(caller: Caller, listing: Listing, segmentFilters: store.SegmentFilters): Promise<Page<Network>> {
    const viewer = viewerOf(caller, policy.network.read);
    return this.#net.db.read(async (reader) => {
      const page = await store.listNetworks(reader, viewer, listing, segmentFilters);
      return { ...page, items: await withParts(reader, page.items) };
    });
  }

  show(caller: Caller, id: string): Promise<Network> {
    return this.#net.db.read((reader) => load(reader, caller, id));
  }

  create(caller: Caller, requests: readonly NetworkRequest[]): Promise<Network[]> {
    for (const request of requests) {
      authorize(caller, policy.network.write, request);
      if (request.shared) authorize(caller, policy.network.share);
      if (request.external) authorize(caller, policy.network.setExternal);
      if (request.segments.length > 0) authorize(caller, policy.network.setProvider);
    }
    return this.#net.db.write(async (tx) => {
      await reserveQuota(tx, 'network', requests);
      const networks: Network[] = [];
      for (const request of requests) networks.push(await this.#add(tx, request));
      return networks;
    });
  }

  update(caller: Caller, id: string, changes: NetworkChanges): Promise<Network> {
    const { db, clock, announce } = this.#net;
    const { name, description, shared, external, adminStateUp, mtu } = changes;
    return db.write(async (tx) => {
      const network = await lockForWrite(tx, caller, id);
      if (shared !== undefined) await checkSharing(tx, caller, network, shared);
      if (external !== undefined) await checkExternal(tx, caller, network, external);
      if (mtu !== undefined) {
        checkMtu(mtu, network.segments);
        for (const subnet of await subnetsOn(tx, [id])) checkMtuCarries(mtu, subnet.ip_version);
        announce(tx, { networks: [id] });
      }
      if (adminStateUp !== undefined && flag(adminStateUp) !== network.admin_state_up) {
        if (!adminStateUp) await checkHostsDisable(this.#net, tx, network);
        announce(tx, { ports: await store.portIdsOn(tx, id) });
      }
      await store.updateNetwork(tx, clock, id, {
        name,
        description,
        mtu,
        shared: optionalFlag(shared),
        external: optionalFlag(external),
        admin_state_up: optionalFlag(adminStateUp),
        port_security_enabled: optionalFlag(changes.portSecurity),
      });
      return load(tx, caller, id);
    });
  }

  delete(caller: Caller, id: string): Promise<void> {
    return this.#net.db.write(async (tx) => {
      await lockSegments(tx);
      const network = await lockForWrite(tx, caller, id);
      await this.#net.hooks.networkDeleting.run(tx, id);
      if (await store.hasPorts(tx, id)) {
        const reason = 'There are one or more ports still in use on the network.';
        throw conflict(`Unable to complete operation on network ${id}. ${reason}`, 'NetworkInUse');
      }
      for (const subnetId of network.subnetIds) await new FreeRanges(tx, subnetId).reset([]);
      for (const segment of network.segments) await releaseSegment(tx, segmentOf(segment));
      await store.deleteNetwork(tx, id);
      this.#net.announce(tx, { networks: [id] });
    });
  }

  async #add(tx: Transaction, request: NetworkRequest): Promise<Network> {
    const { clock, fleet, ranges } = this.#net;
    const row: store.NetworkRow = {
      ...newStandardColumns(clock, request),
      shared: flag(request.shared ?? false),
      external: flag(request.external ?? false),
      admin_state_up: flag(request.adminStateUp ?? true),
      port_security_enabled: flag(request.portSecurity ?? canAllHostsFilter(fleet)),
      // The segments decide it, and they need the row.
      mtu: 0,
    };
    await store.insertNetwork(tx, row);

    const segments: SegmentRow[] = [];
    for (const wanted of request.segments.length > 0 ? request.segments : [undefined]) {
      const columns = columnsOf(await claimSegment(tx, ranges, wanted));
      const segment = { id: randomUUID(), network_id: row.id, position: segments.length, ...columns };
      await insertSegment(tx, segment);
      segments.push(segment);
    }
    const mtu = request.mtu ?? mtuOf(segments, 'usual');
    checkMtu(mtu, segments);
    await store.setFirstMtu(tx, row.id, mtu);
    return { ...row, mtu, segments, subnetIds: [] };
  }
}
