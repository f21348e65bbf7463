import { badRequest } from '../../platform/index.ts';
import { formatAddress, parseBlock } from '../ip.ts';
import type { SubnetRow } from './store.ts';

const EUI64_PREFIX_LENGTH = 64;
const UNIVERSAL_BIT = 1n << 57n;

/** Whether guests make their own addresses, from the prefix and their MAC address. */
export function isAutomatic(subnet: SubnetRow): boolean {
  const mode = subnet.ipv6_address_mode ?? subnet.ipv6_ra_mode;
  return mode === 'slaac' || mode === 'dhcpv6-stateless';
}

/** The modified EUI-64 address of RFC 4291. */
export function automaticAddress(subnet: SubnetRow, mac: string): string {
  const digits = mac.replaceAll(':', '');
  const interfaceId = BigInt(`0x${digits.slice(0, 6)}fffe${digits.slice(6)}`) ^ UNIVERSAL_BIT;
  return formatAddress({ version: 6, value: parseBlock(subnet.cidr).low | interfaceId });
}

function faultOf(subnet: SubnetRow): string | undefined {
  const { ipv6_address_mode: addressMode, ipv6_ra_mode: raMode } = subnet;
  if (addressMode === null && raMode === null) return undefined;
  if (subnet.ip_version === 4) return 'An IPv4 subnet has no ipv6_ra_mode or ipv6_address_mode.';
  if (subnet.enable_dhcp === 0) return 'An ipv6_ra_mode or ipv6_address_mode needs enable_dhcp.';
  if (addressMode !== null && raMode !== null && addressMode !== raMode) {
    return `ipv6_ra_mode '${raMode}' and ipv6_address_mode '${addressMode}' must be the same, if both are set.`;
  }
  if (isAutomatic(subnet) && parseBlock(subnet.cidr).prefixLength !== EUI64_PREFIX_LENGTH) {
    return `Invalid CIDR ${subnet.cidr} for IPv6 address mode. EUI-64 addresses need the prefix to be /64.`;
  }
  return undefined;
}

export function checkIpv6Modes(subnet: SubnetRow): void {
  const fault = faultOf(subnet);
  if (fault) throw badRequest(fault, 'InvalidInput');
}
