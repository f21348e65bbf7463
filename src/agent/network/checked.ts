import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { addressValue } from '../../protocol/index.ts';

// Values pass through here on their way into the text that `nft`, `ip`, `bridge` and dnsmasq read.

export type IpVersion = 4 | 6;

/** An address, or a block of them. */
export interface Block {
  readonly version: IpVersion;
  /** The first address, in its canonical form. */
  readonly address: string;
  readonly length: number;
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

export function checkedMtu(mtu: number): number {
  return checkedNumber('MTU', mtu, 68, 65535);
}

export function versionOf(address: string): IpVersion {
  return address.includes(':') ? 6 : 4;
}

export function checkedBlock(text: string): Block {
  const [, given = '', prefix] = /^([0-9a-f.:]+)(?:\/(\d{1,3}))?$/i.exec(text) ?? [];
  const version = isIP(given);
  const width = version === 4 ? 32 : 128;
  const length = Number(prefix ?? width);
  if ((version !== 4 && version !== 6) || length > width) throw malformed('IP address', text);
  const hostBits = (1n << BigInt(width - length)) - 1n;
  const first = addressValue(given) & ~hostBits;
  const bytes = Buffer.from(first.toString(16).padStart(width / 4, '0'), 'hex');
  const address = ipaddr.fromByteArray([...bytes]).toString();
  const canonical = length === width ? address : `${address}/${length}`;
  return { version, address, length, text: canonical, first, last: first | hostBits };
}

/** Spells it in one way, so that addresses compare as text. */
export function checkedAddress(text: string): string {
  const block = checkedBlock(text);
  if (block.first !== block.last) throw malformed('IP address', text);
  return block.address;
}

export function isWithin(inner: Block, outer: Block): boolean {
  return inner.version === outer.version && inner.first >= outer.first && inner.last <= outer.last;
}
