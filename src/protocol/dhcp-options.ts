import type { DhcpOption } from './network.ts';

/** The options that may be given by name, with their numbers. */
export const DHCP_OPTIONS: Readonly<Record<4 | 6, Readonly<Record<string, number>>>> = {
  4: { 'tftp-server': 66, 'bootfile-name': 67, 'server-ip-address': 255 },
  6: { 'bootfile-url': 59 },
};

/** Why an option cannot be served, or nothing if it can. The API refuses by it, and an agent checks again. */
export function dhcpOptionFault({ ipVersion, name, value }: DhcpOption): string | undefined {
  if (!Object.hasOwn(DHCP_OPTIONS[ipVersion], name)) return `'${name}' is not a DHCPv${ipVersion} option.`;
  return /^[ -~]*$/.test(value) ? undefined : `The value of ${name} must be printable ASCII.`;
}
