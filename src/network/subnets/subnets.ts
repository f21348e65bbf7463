import { policy } from '../../identity/index.ts';
import { authorize, type Caller, conflict, flag, type Page, type Transaction } from '../../platform/index.ts';
import { resetFreeAddresses } from '../addresses/addresses.ts';
import { removeAutomaticAddresses } from '../addresses/automatic.ts';
import { findServicePortIn, hasAddressesIn } from '../addresses/store.ts';
import type { NetworkContext } from '../context.ts';
import { FreeRanges } from '../free-ranges.ts';
import { formatAddress, parseAddress, parseBlock } from '../ip.ts';
import { getNetwork } from '../networks/store.ts';
import { type Labels, ownerOf, viewerOf } from '../resource/standard.ts';
import type { Listing } from '../resource/store.ts';
import { subnetsChanged } from './changed.ts';
import { createSubnets, type SubnetRequest } from './create.ts';
import { checkIpv6Modes, isAutomatic } from './ipv6-modes.ts';
import { type LayoutRequest, settleLayout } from './layout.ts';
import * as store from './store.ts';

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

async function checkGatewayChange(
  tx: Transaction,
  subnet: store.SubnetRow,
  wanted: string | null,
): Promise<void> {
  const current = subnet.gateway_ip;
  if (current === null) return;
  if (wanted !== null && formatAddress(parseAddress(wanted, 'gateway_ip')) === current) return;
  const portId = await findServicePortIn(tx, subnet.id, current);
  if (portId === undefined) return;
  throw conflict(`Current gateway ip ${current} already in use by port ${portId}.`, 'GatewayIpInUse');
}

/** The addresses that guests made for themselves go with their subnet, so they do not hold it. */
async function isInUse(tx: Transaction, subnet: store.SubnetRow): Promise<boolean> {
  if (isAutomatic(subnet)) return (await findServicePortIn(tx, subnet.id)) !== undefined;
  return hasAddressesIn(tx, subnet.id);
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
    return this.#net.db.write((tx) => createSubnets(this.#net, tx, caller, requests));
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
      await checkGatewayChange(tx, before, gateway);
      const layout = settleLayout(parseBlock(before.cidr), { gateway, pools, dnsServers, routes });
      await store.updateSubnet(tx, clock, id, {
        name: changes.name,
        description: changes.description,
        enable_dhcp: changes.enableDhcp === undefined ? before.enable_dhcp : flag(changes.enableDhcp),
        ...store.layoutColumns(layout),
      });
      const after = await store.getSubnet(tx, 'operator', id);
      checkIpv6Modes(after);
      if (after.allocation_pools !== before.allocation_pools) await resetFreeAddresses(tx, after);
      await subnetsChanged(this.#net, tx, after.network_id);
      return after;
    });
  }

  delete(caller: Caller, id: string): Promise<void> {
    return this.#net.db.write(async (tx) => {
      const subnet = await lockForWrite(tx, caller, id);
      if (await isInUse(tx, subnet)) {
        const reason = 'One or more ports have an IP allocation from this subnet.';
        throw conflict(`Unable to complete operation on subnet ${id}: ${reason}`, 'SubnetInUse');
      }
      if (isAutomatic(subnet)) await removeAutomaticAddresses(this.#net, tx, subnet);
      await new FreeRanges(tx, id).reset([]);
      await store.deleteSubnet(tx, id);
      await subnetsChanged(this.#net, tx, subnet.network_id);
    });
  }
}
