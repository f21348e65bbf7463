import type { IncomingMessage } from 'node:http';
import ipaddr from 'ipaddr.js';
import { peerOf as clientOf } from '../../platform/index.ts';
import type { Node } from '../nodes/node.ts';

/** All that a machine's firmware and ramdisk ask for. */
export const RAMDISK_PATHS =
  /^\/(berth\/v1\/boot\/|baremetal\/?$|baremetal\/v1\/(lookup|heartbeat\/[^/]+)?$|baremetal\/v1$)/;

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

/** The machine that sent the request. Only a trusted proxy or a replica can speak for another. */
export function peerOf(request: IncomingMessage): string {
  return plainAddress(clientOf(request).address) ?? '';
}
