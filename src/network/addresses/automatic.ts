import { batchesOf, type Transaction } from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import { updatePorts } from '../ports/store.ts';
import { automaticAddress, isAutomatic } from '../subnets/ipv6-modes.ts';
import type { SubnetRow } from '../subnets/store.ts';
import { recordAddress } from './addresses.ts';
import * as store from './store.ts';

// Keeps ports in step with the addresses that their guests make by SLAAC. The caller holds the network's lock.

async function markChanged(net: NetworkContext, tx: Transaction, portIds: readonly string[]): Promise<void> {
  for (const batch of batchesOf(portIds)) await updatePorts(net, tx, batch, {});
}

/** Gives the ports that were on the network before this subnet their addresses in it. */
export async function addAutomaticAddresses(
  net: NetworkContext,
  tx: Transaction,
  subnet: SubnetRow,
): Promise<void> {
  const ports = await store.guestPortsOn(tx, subnet.network_id);
  const rows = ports.map((port) => ({
    subnet_id: subnet.id,
    address: automaticAddress(subnet, port.mac_address),
    port_id: port.id,
    position: (port.last_position ?? -1) + 1,
  }));
  await store.insertAddresses(tx, rows);
  const portIds = ports.map((port) => port.id);
  await markChanged(net, tx, portIds);
}

export async function removeAutomaticAddresses(
  net: NetworkContext,
  tx: Transaction,
  subnet: SubnetRow,
): Promise<void> {
  await markChanged(net, tx, await store.deleteAddressesIn(tx, subnet.id));
}

export async function followMac(tx: Transaction, portId: string, mac: string): Promise<void> {
  for (const row of (await store.addressesWithSubnets(tx, [portId])).filter(isAutomatic)) {
    const { subnet_id, position } = row;
    await store.deleteAddress(tx, subnet_id, row.address);
    await recordAddress(tx, { subnet_id, address: automaticAddress(row, mac), port_id: portId, position });
  }
}
