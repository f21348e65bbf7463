import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

// Values pass through here on their way into the text that `nft`, `ip` and `bridge` read.

export type IpVersion = 4 | 6;

/** An address, or a block of them. */
export interface Block {
  readonly version: IpVersion;
  /** Canonical, with a prefix length only if it holds more than one address. */
  readonly text: string;
  readonly first: bigint;
  readonly last: bigint;
}

function malformed(what: string, value: unknown): Error {
  return new Error(`The network state has a malformed ${what}: ${JSON.stringify(value)}.`);
}

export function checkedId(id: string): string {
  if (!/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(id)) throw malformed('id', id);
  return id;
}

export function checkedMac(mac: string): string {
  if (!/^([0-9a-f]{2}:){5}[0-9a-f]{2}$/i.test(mac)) throw malformed('MAC address', mac);
  return mac.toLowerCase();
}

export function checkedNumber(what: string, value: number, least: number, most: number): number {
  if (!Number.isInteger(value) || value < least || value > most) throw malformed(what, value);
  return value;
}

export function checkedBlock(text: string): Block {
  const [, address = '', prefix] = /^([0-9a-f.:]+)(?:\/(\d{1,3}))?$/i.exec(text) ?? [];
  const version = isIP(address);
  const width = version === 4 ? 32 : 128;
  const length = Number(prefix ?? width);
  if ((version !== 4 && version !== 6) || length > width) throw malformed('IP address', text);
  const hostBits = (1n << BigInt(width - length)) - 1n;
  const first = BigInt(`0x${Buffer.from(ipaddr.parse(address).toByteArray()).toString('hex')}`) & ~hostBits;
  const bytes = Buffer.from(first.toString(16).padStart(width / 4, '0'), 'hex');
  const start = ipaddr.fromByteArray([...bytes]).toString();
  return { version, text: length === width ? start : `${start}/${length}`, first, last: first | hostBits };
}

export function checkedAddress(text: string): Block {
  const block = checkedBlock(text);
  if (block.first !== block.last) throw malformed('IP address', text);
  return block;
}
