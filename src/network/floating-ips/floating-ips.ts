import { policy } from '../../identity/index.ts';
import { authorize, type Caller, type Page, type Transaction } from '../../platform/index.ts';
import type { AddressRequest } from '../addresses/addresses.ts';
import { addressesOf } from '../addresses/store.ts';
import type { NetworkContext } from '../context.ts';
import { makePort, removePorts, UNATTACHED } from '../ports/lifecycle.ts';
import { reserveQuota } from '../quotas/limits.ts';
import {
  NO_PROJECT,
  newStandardColumns,
  ownerOf,
  type StandardRequest,
  viewerOf,
} from '../resource/standard.ts';
import type { Listing } from '../resource/store.ts';
import { loadExternalSite } from '../routers/gateway.ts';
import { lockRouters } from '../routers/locks.ts';
import {
  associationWith,
  badFloatingIpRequest,
  checkVacant,
  findTarget,
  handOver,
  type Target,
  type TargetRequest,
  withdraw,
} from './association.ts';
import * as store from './store.ts';

const FLOATING_OWNER = 'network:floatingip';

/** What is undefined stays as it is. */
export interface FloatingIpChanges {
  readonly description?: string | undefined;
  /** Null leads nowhere. */
  readonly target: TargetRequest | null | undefined;
}

export interface FloatingIpRequest extends StandardRequest, FloatingIpChanges, AddressRequest {
  readonly networkId: string;
}

/**
 * Locks a floating IP's network, its router and its target's router. What `read` finds says which these are, and
 * can change while this waits, so it reads until it has locked all that it found.
 */
async function readLocked<Found extends { networkId: string; routerIds: readonly string[] }>(
  tx: Transaction,
  read: () => Promise<Found>,
): Promise<Found> {
  let locked: Found | undefined;
  for (;;) {
    const found = await read();
    if (locked && found.routerIds.every((id) => locked?.routerIds.includes(id))) return found;
    await lockRouters(tx, found.routerIds, [found.networkId]);
    locked = found;
  }
}

function lockForWrite(
  tx: Transaction,
  caller: Caller,
  id: string,
  request?: TargetRequest | null,
): Promise<{ row: store.FloatingIpRow; target: Target | null }> {
  return readLocked(tx, async () => {
    const row = await store.getFloatingIp(tx, viewerOf(caller, policy.floatingIp.read), id);
    authorize(caller, policy.floatingIp.write, ownerOf(row));
    const networkId = row.floating_network_id;
    const target = request ? await findTarget(tx, caller, networkId, request) : null;
    const routerIds = [row.router_id, target?.routerId].filter((routerId) => typeof routerId === 'string');
    return { row, target, networkId, routerIds };
  });
}

async function remove(net: NetworkContext, tx: Transaction, row: store.FloatingIpRow): Promise<void> {
  await store.deleteFloatingIp(tx, row.id);
  await removePorts(net, tx, [row.floating_port_id]);
  if (row.router_id !== null) net.announce(tx, { routers: [row.router_id] });
}

/** Floating IPs that lead nowhere do not keep their network from being deleted. */
export async function removeIdleOn(net: NetworkContext, tx: Transaction, networkId: string): Promise<void> {
  for (const row of await store.floatingIpsBy(tx, 'floating_network_id', [networkId])) {
    if (row.port_id === null) await remove(net, tx, row);
  }
}

export class FloatingIps {
  readonly #net: NetworkContext;

  constructor(net: NetworkContext) {
    this.#net = net;
  }

  list(caller: Caller, listing: Listing): Promise<Page<store.FloatingIpRow>> {
    const viewer = viewerOf(caller, policy.floatingIp.read);
    return this.#net.db.read((reader) => store.listFloatingIps(reader, viewer, listing));
  }

  show(caller: Caller, id: string): Promise<store.FloatingIpRow> {
    const viewer = viewerOf(caller, policy.floatingIp.read);
    return this.#net.db.read((reader) => store.getFloatingIp(reader, viewer, id));
  }

  create(caller: Caller, requests: readonly FloatingIpRequest[]): Promise<store.FloatingIpRow[]> {
    for (const request of requests) {
      authorize(caller, policy.floatingIp.write, request);
      if (request.address !== undefined) authorize(caller, policy.floatingIp.setAddress);
    }
    return this.#net.db.write(async (tx) => {
      await reserveQuota(tx, 'floatingip', requests);
      const rows: store.FloatingIpRow[] = [];
      for (const request of requests) rows.push(await this.#add(tx, caller, request));
      return rows;
    });
  }

  update(caller: Caller, id: string, changes: FloatingIpChanges): Promise<store.FloatingIpRow> {
    const net = this.#net;
    return net.db.write(async (tx) => {
      const { row, target } = await lockForWrite(tx, caller, id, changes.target);
      if (target) await checkVacant(tx, row, target);
      const association = changes.target === undefined ? {} : associationWith(target);
      await store.updateFloatingIp(tx, net.clock, id, { description: changes.description, ...association });
      if (changes.target !== undefined && target?.routerId !== row.router_id) await withdraw(net, tx, row);
      if (target) await handOver(net, tx, row.floating_port_id, target.routerId);
      return store.getFloatingIp(tx, 'operator', id);
    });
  }

  delete(caller: Caller, id: string): Promise<void> {
    return this.#net.db.write(async (tx) => remove(this.#net, tx, (await lockForWrite(tx, caller, id)).row));
  }

  async #add(tx: Transaction, caller: Caller, request: FloatingIpRequest): Promise<store.FloatingIpRow> {
    const { networkId, subnetId, address } = request;
    const { site, target } = await readLocked(tx, async () => {
      const site = await loadExternalSite(tx, caller, networkId, [request], badFloatingIpRequest);
      const target = request.target ? await findTarget(tx, caller, networkId, request.target) : null;
      return { site, target, networkId, routerIds: target ? [target.routerId] : [] };
    });
    const subnets = site.subnets.filter((subnet) => subnet.ip_version === 4);
    if (site.subnets.some((subnet) => subnet.id === subnetId && subnet.ip_version === 6)) {
      throw badFloatingIpRequest(`Subnet ${subnetId} is not an IPv4 subnet.`);
    }
    const identity = { ...newStandardColumns(this.#net.clock, request), floating_network_id: networkId };
    if (target) await checkVacant(tx, identity, target);

    const fixedIps = subnetId === undefined && address === undefined ? undefined : [{ subnetId, address }];
    const port = await makePort(
      this.#net,
      tx,
      { ...site, subnets },
      { projectId: NO_PROJECT, fixedIps },
      { ...UNATTACHED, role: 'floating', device_id: identity.id, device_owner: FLOATING_OWNER },
    );
    const [held] = await addressesOf(tx, [port.id]);
    if (!held) throw badFloatingIpRequest(`Network ${networkId} does not contain any IPv4 subnet.`);
    const holding = { floating_port_id: port.id, floating_ip_address: held.address };
    await store.insertFloatingIp(tx, { ...identity, ...holding, ...associationWith(target) });
    if (target) await handOver(this.#net, tx, port.id, target.routerId);
    return store.getFloatingIp(tx, 'operator', identity.id);
  }
}
