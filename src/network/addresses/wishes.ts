import { badRequest, invalidField } from '../../platform/index.ts';
import { formatAddress, isHostOf, parseAddress, parseBlock } from '../ip.ts';
import type { PortColumns } from '../ports/store.ts';
import { automaticAddress, isAutomatic } from '../subnets/ipv6-modes.ts';
import type { SubnetRow } from '../subnets/store.ts';
import type { AddressRow } from './store.ts';

/** An address, any address of a subnet, or an address in a subnet. */
export interface AddressRequest {
  readonly subnetId?: string | undefined;
  readonly address?: string | undefined;
}

/** One address that a port is to have: exactly this one, or the lowest free one in any of these subnets. */
export type Wish =
  | { readonly subnet: SubnetRow; readonly address: string }
  | { readonly subnets: readonly SubnetRow[]; readonly implied?: boolean };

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

function namesSubnet(wish: Wish, subnet: SubnetRow): boolean {
  return 'address' in wish ? wish.subnet === subnet : wish.subnets.includes(subnet);
}

/**
 * With no requests, a port gets one address of each IP version that its network gives out, and one in each
 * subnet with automatic addresses. A guest makes those whatever was requested, so they are implied.
 */
export function wishesFor(
  subnets: readonly SubnetRow[],
  requests: readonly AddressRequest[] | undefined,
): Wish[] {
  const automatic = subnets.filter(isAutomatic);
  if (requests) {
    const named = requests.map((request) => wishFor(subnets, request));
    const unnamed = automatic.filter((subnet) => !named.some((wish) => namesSubnet(wish, subnet)));
    return [...named, ...unnamed.map((subnet) => ({ subnets: [subnet], implied: true }))];
  }
  const pooled = subnets.filter((subnet) => !isAutomatic(subnet));
  const choices = [
    ...[4, 6].map((version) => pooled.filter((subnet) => subnet.ip_version === version)),
    ...automatic.map((subnet) => [subnet]),
  ];
  return choices.filter((choice) => choice.length > 0).map((choice) => ({ subnets: choice }));
}

/** Makes the wishes in subnets with automatic addresses exact. Only a guest is held to its MAC's address. */
export function fitToPort(port: PortColumns, wishes: readonly Wish[]): Wish[] {
  const isGuest = port.role === 'guest';
  return wishes.flatMap((wish): Wish[] => {
    const subnet = 'address' in wish ? wish.subnet : wish.subnets[0];
    if (!subnet || !isAutomatic(subnet)) return [wish];
    const address = automaticAddress(subnet, port.mac_address);
    if (!('address' in wish)) return wish.implied && !isGuest ? [] : [{ subnet, address }];
    if (!isGuest || wish.address === address) return [wish];
    const refusal = `IPv6 address ${wish.address} cannot be directly assigned to a port on subnet ${subnet.id}`;
    throw badRequest(`${refusal}, whose addresses come from MAC addresses.`, 'AllocationOnAutoAddressSubnet');
  });
}

/** Makes a wish for any address of a subnet into one for the address that the port has there already. */
export function preferCurrent(wishes: readonly Wish[], current: readonly AddressRow[]): Wish[] {
  const spare = new Set(current.filter((row) => !wishes.some((wish) => isMetBy(wish, row))));
  return wishes.map((wish) => {
    if ('address' in wish || wish.implied) return wish;
    for (const row of spare) {
      const subnet = wish.subnets.find(({ id }) => id === row.subnet_id);
      if (!subnet) continue;
      spare.delete(row);
      return { subnet, address: row.address };
    }
    return wish;
  });
}

export function isMetBy(wish: Wish, row: AddressRow): boolean {
  return 'address' in wish && wish.address === row.address;
}
