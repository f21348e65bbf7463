// Whatever goes into a script or a configuration file passes through one of these, which throw on anything else.
import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

export { checkedMac } from '../checked.ts';

/** Spells it in one way, so that addresses compare as text. */
export function checkedAddress(address: string): string {
  if (isIP(address) === 0 || address.includes('%')) {
    throw new Error(`${JSON.stringify(address)} is not an IP address.`);
  }
  return ipaddr.parse(address).toString();
}

export function checkedCidr(cidr: string): { address: string; length: number; text: string } {
  const [parsed, length] = ipaddr.parseCIDR(cidr);
  const address = checkedAddress(parsed.toString());
  return { address, length, text: `${address}/${length}` };
}

export function checkedMtu(mtu: number): number {
  if (!Number.isInteger(mtu)) throw new Error(`${JSON.stringify(mtu)} is not an MTU.`);
  return mtu;
}
