import type { IncomingMessage } from 'node:http';
import ipaddr from 'ipaddr.js';
import type { Node } from '../nodes/node.ts';

/** One spelling for each IP address, also of an IPv4 one that an IPv6 socket reports. Nothing for other text. */
export function plainAddress(text: string | null | undefined): string | undefined {
  const bare = text?.replace(/^\[(.*)\]$/, '$1') ?? '';
  return ipaddr.isValid(bare) ? ipaddr.process(bare).toString() : undefined;
}

/** Nothing if the node names its BMC by a host name. */
export function bmcAddressOf({ driver, driver_info: info }: Node): string | undefined {
  if (driver === 'ipmi') return plainAddress(String(info.ipmi_address));
  const address = String(info.redfish_address);
  const url = address.includes('://') ? address : `https://${address}`;
  return URL.canParse(url) ? plainAddress(new URL(url).hostname) : undefined;
}

/** The other end of the connection. No header is believed. */
export function peerOf({ socket }: IncomingMessage): string {
  return plainAddress(socket.remoteAddress) ?? '';
}
