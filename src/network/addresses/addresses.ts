import { conflict, type Transaction } from '../../platform/index.ts';
import { FreeRanges } from '../free-ranges.ts';
import { contains, formatAddress, parseAddress, type Range, without } from '../ip.ts';
import type { PortColumns } from '../ports/store.ts';
import { isAutomatic } from '../subnets/ipv6-modes.ts';
import { rangeOf } from '../subnets/layout.ts';
import { layoutOf, type SubnetRow } from '../subnets/store.ts';
import * as store from './store.ts';
import { fitToPort, type Wish } from './wishes.ts';

export { type AddressRequest, isMetBy, preferCurrent, type Wish, wishesFor } from './wishes.ts';

// Everything here runs under the network's lock.

type Grant = Pick<store.AddressRow, 'subnet_id' | 'address'>;

/** Nothing is ever chosen from a subnet with automatic addresses, so it keeps no account of what is free. */
export function pooledRanges(subnet: SubnetRow): Range[] {
  return isAutomatic(subnet) ? [] : layoutOf(subnet).pools.map(rangeOf);
}

async function takeAddress(tx: Transaction, wish: Wish): Promise<Grant | undefined> {
  if ('address' in wish) {
    // An address outside the pools is in no free range, and may be asked for all the same.
    await new FreeRanges(tx, wish.subnet.id).take(parseAddress(wish.address).value);
    return { subnet_id: wish.subnet.id, address: wish.address };
  }
  for (const { id, ip_version: version } of wish.subnets) {
    const value = await new FreeRanges(tx, id).takeLowest();
    if (value !== undefined) return { subnet_id: id, address: formatAddress({ version, value }) };
  }
  return undefined;
}

export async function recordAddress(tx: Transaction, row: store.AddressRow): Promise<void> {
  if (await store.insertAddress(tx, row)) return;
  const message = `IP address ${row.address} already allocated in subnet ${row.subnet_id}.`;
  throw conflict(message, 'IpAddressAlreadyAllocated');
}

export async function assignAddresses(
  tx: Transaction,
  port: PortColumns,
  wishes: readonly Wish[],
): Promise<void> {
  // Exact addresses go first, or the choice of a free one might take them.
  const exactFirst = [...fitToPort(port, wishes).entries()].sort(
    ([, a], [, b]) => Number('address' in b) - Number('address' in a),
  );
  for (const [position, wish] of exactFirst) {
    const grant = await takeAddress(tx, wish);
    if (!grant) {
      const message = `No more IP addresses available on network ${port.network_id}.`;
      throw conflict(message, 'IpAddressGenerationFailure');
    }
    await recordAddress(tx, { ...grant, port_id: port.id, position });
  }
}

export async function releaseAddresses(tx: Transaction, portIds: readonly string[]): Promise<void> {
  for (const row of await store.addressesWithSubnets(tx, portIds)) {
    const { value } = parseAddress(row.address);
    const isPooled = pooledRanges(row).some((range) => contains(range, value));
    if (isPooled) await new FreeRanges(tx, row.subnet_id).giveBack(value);
  }
  await store.deleteAddresses(tx, portIds);
}

/** Works out what is free from the subnet's pools, when they are new or have changed. */
export async function resetFreeAddresses(tx: Transaction, subnet: SubnetRow): Promise<void> {
  const taken = (await store.addressesIn(tx, subnet.id)).map((text) => parseAddress(text).value);
  await new FreeRanges(tx, subnet.id).reset(without(pooledRanges(subnet), taken));
}
