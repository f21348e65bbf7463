import { isIP } from 'node:net';
import { type DhcpValueKind, dhcpValueItems, type HostSubnet } from '../../../protocol/index.ts';
import { checkedAddress, versionOf } from '../checked.ts';

/** As many IPv6 addresses as fit on a line of the configuration. */
export const MAX_ADDRESSES = 20;

/** Inside quotes dnsmasq gives no character a meaning, and takes digits for text too. */
export function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&')}"`;
}

export function addressList(addresses: readonly string[]): string {
  return addresses
    .map(checkedAddress)
    .map((address) => (versionOf(address) === 6 ? `[${address}]` : address))
    .join(',');
}

/** A subnet may name servers of the other IP version, for the config drive. dnsmasq would not start with them. */
export function dnsServerList(subnets: readonly HostSubnet[]): string {
  const servers = subnets.flatMap(({ dnsServers, ipVersion }) => {
    return dnsServers.filter((server) => versionOf(server) === ipVersion);
  });
  return addressList([...new Set(servers)].slice(0, MAX_ADDRESSES));
}

/** The last letter tells dnsmasq the width: one, two or four bytes. */
function integer(value: string, width: 'b' | 's' | 'i'): string {
  return `${Number(value) >>> 0}${width}`;
}

function guessed(value: string, ipVersion: 4 | 6): string {
  if (/^[0-9a-f]{2}(:[0-9a-f]{2})+$/i.test(value)) return value;
  if (/^(0|[1-9]\d*)$/.test(value) && Number(value) < 2 ** 32) {
    if (Number(value) < 2 ** 8) return integer(value, 'b');
    return integer(value, Number(value) < 2 ** 16 ? 's' : 'i');
  }
  const items = dhcpValueItems(value);
  const areAddresses = items.every((item) => isIP(item) === ipVersion && !item.includes('%'));
  return areAddresses ? addressList(items) : quoted(value);
}

/** Spells for dnsmasq a value that `dhcpOptionFault` has passed. */
export function dnsmasqValue(kind: DhcpValueKind, value: string, ipVersion: 4 | 6): string {
  const items = dhcpValueItems(value);
  switch (kind) {
    case 'address':
    case 'addresses':
    case 'nextServer':
      return addressList(items);
    case 'routes':
      return items.join(',');
    case 'domains':
      return items.map((domain) => quoted(domain.toLowerCase())).join(',');
    case 'texts':
      return items.map(quoted).join(',');
    case 'text':
      return quoted(value);
    case 'flag':
    case 'uint8':
      return integer(value, 'b');
    case 'uint16':
      return integer(value, 's');
    case 'uint32':
    case 'int32':
      return integer(value, 'i');
    case 'any':
      return guessed(value, ipVersion);
  }
}
