import { policy } from '../../identity/index.ts';
import {
  authorize,
  badRequest,
  type Caller,
  conflict,
  flag,
  type Page,
  type Transaction,
} from '../../platform/index.ts';
import { resetFreeAddresses } from '../addresses/addresses.ts';
import { hasAddressesIn } from '../addresses/store.ts';
import type { NetworkContext } from '../context.ts';
import { FreeRanges } from '../free-ranges.ts';
import { blocksOverlap, formatBlock, type IpVersion, parseBlock } from '../ip.ts';
import { getNetwork } from '../networks/store.ts';
import { reserveQuota } from '../quotas/limits.ts';
import {
  type Labels,
  newStandardColumns,
  ownerOf,
  type StandardRequest,
  viewerOf,
} from '../resource/standard.ts';
import type { Listing } from '../resource/store.ts';
import { checkMtuCarries, type LayoutRequest, parseSubnetBlock, settleLayout } from './layout.ts';
import * as store from './store.ts';

export interface SubnetRequest extends StandardRequest {
  readonly networkId: string;
  readonly ipVersion: IpVersion;
  readonly cidr: string;
  readonly enableDhcp: boolean;
  readonly layout: LayoutRequest;
}

export interface SubnetChanges extends Labels {
  readonly enableDhcp: boolean | undefined;
  readonly layout: LayoutRequest;
}

/** Subnets are changed by whoever owns their network, under its lock. */
async function lockForWrite(tx: Transaction, caller: Caller, id: string): Promise<store.SubnetRow> {
  const viewer = viewerOf(caller, policy.subnet.read);
  const { network_id: networkId } = await store.getSubnet(tx, viewer, id);
  await tx.lock('network', networkId);
  const subnet = await store.getSubnet(tx, viewer, id);
  authorize(caller, policy.subnet.write, ownerOf(await getNetwork(tx, viewer, networkId)));
  return subnet;
}

export class Subnets {
  readonly #net: NetworkContext;

  constructor(net: NetworkContext) {
    this.#net = net;
  }

  list(caller: Caller, listing: Listing): Promise<Page<store.SubnetRow>> {
    const viewer = viewerOf(caller, policy.subnet.read);
    return this.#net.db.read((reader) => store.listSubnets(reader, viewer, listing));
  }

  show(caller: Caller, id: string): Promise<store.SubnetRow> {
    const viewer = viewerOf(caller, policy.subnet.read);
    return this.#net.db.read((reader) => store.getSubnet(reader, viewer, id));
  }

  create(caller: Caller, requests: readonly SubnetRequest[]): Promise<store.SubnetRow[]> {
    for (const request of requests) authorize(caller, policy.subnet.write, request);
    const networkIds = requests.map((request) => request.networkId);
    return this.#net.db.write(async (tx) => {
      await reserveQuota(tx, 'subnet', requests);
      await tx.lock('network', networkIds);
      const subnets: store.SubnetRow[] = [];
      for (const request of requests) subnets.push(await this.#add(tx, caller, request));
      return subnets;
    });
  }

  /** Ports keep their addresses, even those that new pools leave out. */
  update(caller: Caller, id: string, changes: SubnetChanges): Promise<store.SubnetRow> {
    const { db, clock } = this.#net;
    return db.write(async (tx) => {
      const before = await lockForWrite(tx, caller, id);
      const old = store.layoutOf(before);
      const {
        gateway = old.gateway,
        pools = old.pools,
        dnsServers = old.dnsServers,
        routes = old.routes,
      } = changes.layout;
      const layout = settleLayout(parseBlock(before.cidr), { gateway, pools, dnsServers, routes });
      await store.updateSubnet(tx, clock, id, {
        name: changes.name,
        description: changes.description,
        enable_dhcp: changes.enableDhcp === undefined ? before.enable_dhcp : flag(changes.enableDhcp),
        ...store.layoutColumns(layout),
      });
      const after = await store.getSubnet(tx, 'operator', id);
      if (after.allocation_pools !== before.allocation_pools) await resetFreeAddresses(tx, after);
      this.#net.announce(tx, { networks: [after.network_id] });
      return after;
    });
  }

  delete(caller: Caller, id: string): Promise<void> {
    return this.#net.db.write(async (tx) => {
      const subnet = await lockForWrite(tx, caller, id);
      if (await hasAddressesIn(tx, id)) {
        const reason = 'One or more ports have an IP allocation from this subnet.';
        throw conflict(`Unable to complete operation on subnet ${id}: ${reason}`, 'SubnetInUse');
      }
      await new FreeRanges(tx, id).reset([]);
      await store.deleteSubnet(tx, id);
      this.#net.announce(tx, { networks: [subnet.network_id] });
    });
  }

  async #add(tx: Transaction, caller: Caller, request: SubnetRequest): Promise<store.SubnetRow> {
    const network = await getNetwork(tx, viewerOf(caller, policy.network.read), request.networkId);
    authorize(caller, policy.subnet.write, ownerOf(network));
    const block = parseSubnetBlock(request.cidr, request.ipVersion);
    const cidr = formatBlock(block);
    checkMtuCarries(network.mtu, block.version);
    const neighbours = await store.subnetsOn(tx, [network.id]);
    if (neighbours.some((other) => blocksOverlap(block, parseBlock(other.cidr)))) {
      const subject = `Requested subnet with cidr: ${cidr} for network: ${network.id}`;
      throw badRequest(`${subject} overlaps with another subnet.`, 'InvalidInput');
    }

    const subnet = {
      ...newStandardColumns(this.#net.clock, request),
      ...store.layoutColumns(settleLayout(block, request.layout)),
      network_id: network.id,
      ip_version: block.version,
      cidr,
      enable_dhcp: flag(request.enableDhcp),
      ipv6_address_mode: null,
      ipv6_ra_mode: null,
      subnetpool_id: null,
    };
    await store.insertSubnet(tx, subnet);
    await resetFreeAddresses(tx, subnet);
    this.#net.announce(tx, { networks: [network.id] });
    return subnet;
  }
}
