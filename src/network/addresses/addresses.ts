import { badRequest, conflict, invalidField, type Transaction } from '../../platform/index.ts';
import { FreeRanges } from '../free-ranges.ts';
import { contains, formatAddress, isHostOf, parseAddress, parseBlock, without } from '../ip.ts';
import type { PortColumns } from '../ports/store.ts';
import { rangeOf } from '../subnets/layout.ts';
import { layoutOf, type SubnetRow } from '../subnets/store.ts';
import * as store from './store.ts';

// Everything here runs under the network's lock.

/** An address, any address of a subnet, or an address in a subnet. */
export interface AddressRequest {
  readonly subnetId?: string | undefined;
  readonly address?: string | undefined;
}

/** One address that a port is to have: exactly this one, or the lowest free one in any of these subnets. */
export type Wish =
  { readonly subnet: SubnetRow; readonly address: string } | { readonly subnets: readonly SubnetRow[] };

function wishFor(subnets: readonly SubnetRow[], { subnetId, address: text }: AddressRequest): Wish {
  const named = subnets.find((subnet) => subnet.id === subnetId);
  if (subnetId !== undefined && !named) {
    throw invalidField('fixed_ips', `Subnet ${subnetId} is not on the port's network.`);
  }
  if (text === undefined) {
    if (!named) throw invalidField('fixed_ips', 'Each entry needs a subnet_id or an ip_address.');
    return { subnets: [named] };
  }

  const address = parseAddress(text);
  const subnet = (named ? [named] : subnets).find(({ cidr }) => isHostOf(parseBlock(cidr), address));
  if (subnet) return { subnet, address: formatAddress(address) };
  const refusal = `IP address ${text} is not a valid IP for`;
  if (named) throw badRequest(`${refusal} the specified subnet.`, 'InvalidIpForSubnet');
  throw badRequest(`${refusal} any of the subnets on the specified network.`, 'InvalidIpForNetwork');
}

/** With no requests, a port gets one address of each IP version that its network has. */
export function wishesFor(
  subnets: readonly SubnetRow[],
  requests: readonly AddressRequest[] | undefined,
): Wish[] {
  if (requests) return requests.map((request) => wishFor(subnets, request));
  return [4, 6]
    .map((version) => ({ subnets: subnets.filter((subnet) => subnet.ip_version === version) }))
    .filter((wish) => wish.subnets.length > 0);
}

/** Makes a wish for any address of a subnet into one for the address that the port has there already. */
export function preferCurrent(wishes: readonly Wish[], current: readonly store.AddressRow[]): Wish[] {
  const spare = new Set(current.filter((row) => !wishes.some((wish) => isMetBy(wish, row))));
  return wishes.map((wish) => {
    if ('address' in wish) return wish;
    for (const row of spare) {
      const subnet = wish.subnets.find(({ id }) => id === row.subnet_id);
      if (!subnet) continue;
      spare.delete(row);
      return { subnet, address: row.address };
    }
    return wish;
  });
}

export function isMetBy(wish: Wish, row: store.AddressRow): boolean {
  return 'address' in wish && wish.address === row.address;
}

type Grant = Pick<store.AddressRow, 'subnet_id' | 'address'>;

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

export async function assignAddresses(
  tx: Transaction,
  port: PortColumns,
  wishes: readonly Wish[],
): Promise<void> {
  // Exact addresses go first, or the choice of a free one might take them.
  const exactFirst = [...wishes.entries()].sort(
    ([, a], [, b]) => Number('address' in b) - Number('address' in a),
  );
  for (const [position, wish] of exactFirst) {
    const grant = await takeAddress(tx, wish);
    if (!grant) {
      const message = `No more IP addresses available on network ${port.network_id}.`;
      throw conflict(message, 'IpAddressGenerationFailure');
    }
    const row = { ...grant, port_id: port.id, position };
    if (!(await store.insertAddress(tx, row))) {
      const message = `IP address ${row.address} already allocated in subnet ${row.subnet_id}.`;
      throw conflict(message, 'IpAddressAlreadyAllocated');
    }
  }
}

export async function releaseAddresses(tx: Transaction, portIds: readonly string[]): Promise<void> {
  for (const row of await store.addressesWithSubnets(tx, portIds)) {
    const { value } = parseAddress(row.address);
    const isPooled = layoutOf(row).pools.some((pool) => contains(rangeOf(pool), value));
    if (isPooled) await new FreeRanges(tx, row.subnet_id).giveBack(value);
  }
  await store.deleteAddresses(tx, portIds);
}

/** Works out what is free from the subnet's pools, when they are new or have changed. */
export async function resetFreeAddresses(tx: Transaction, subnet: SubnetRow): Promise<void> {
  const taken = (await store.addressesIn(tx, subnet.id)).map((text) => parseAddress(text).value);
  await new FreeRanges(tx, subnet.id).reset(without(layoutOf(subnet).pools.map(rangeOf), taken));
}
