import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { invalidField } from '../platform/index.ts';
import { addressValue } from '../protocol/index.ts';

export type IpVersion = 4 | 6;

export interface Address {
  readonly version: IpVersion;
  readonly value: bigint;
}

/** Both ends are included. */
export interface Range {
  readonly low: bigint;
  readonly high: bigint;
}

/** What a CIDR covers. */
export interface Block extends Range {
  readonly version: IpVersion;
  readonly prefixLength: number;
}

export const ADDRESS_BITS = { 4: 32, 6: 128 } as const;

function tryAddress(text: string): Address | undefined {
  // ipaddr.js alone would also take octal, short forms and zones.
  const version = isIP(text);
  if ((version !== 4 && version !== 6) || text.includes('%') || !ipaddr.isValid(text)) return undefined;
  return { version, value: addressValue(text) };
}

/** `field` is the name that a refusal blames. */
export function parseAddress(text: string, field = 'ip_address'): Address {
  const address = tryAddress(text);
  if (!address) throw invalidField(field, `'${text}' is not a valid IP address.`);
  return address;
}

/** The one spelling of an address that is stored and compared. */
export function formatAddress({ version, value }: Address): string {
  const hex = value.toString(16).padStart(ADDRESS_BITS[version] / 4, '0');
  return ipaddr.fromByteArray([...Buffer.from(hex, 'hex')]).toString();
}

/** Host bits are dropped: `10.0.0.7/24` is `10.0.0.0/24`. */
export function parseBlock(text: string, field = 'cidr'): Block {
  const [, base = '', length] = /^(.*)\/(\d{1,3})$/.exec(text) ?? [];
  const address = tryAddress(base);
  const prefixLength = Number(length);
  if (!address || prefixLength > ADDRESS_BITS[address.version]) {
    throw invalidField(field, `'${text}' is not a valid IP subnet.`);
  }
  return blockAround(address, prefixLength);
}

export function blockAround({ version, value }: Address, prefixLength: number): Block {
  const hostMask = (1n << BigInt(ADDRESS_BITS[version] - prefixLength)) - 1n;
  return { version, prefixLength, low: value & ~hostMask, high: value | hostMask };
}

export function formatBlock({ version, low, prefixLength }: Block): string {
  return `${formatAddress({ version, value: low })}/${prefixLength}`;
}

/** Leaves out the network's own address and, in IPv4, the broadcast address. */
export function hostRange(block: Block): Range {
  return { low: block.low + 1n, high: block.version === 4 ? block.high - 1n : block.high };
}

export function isHostOf(block: Block, address: Address): boolean {
  return block.version === address.version && contains(hostRange(block), address.value);
}

export function contains(range: Range, value: bigint): boolean {
  return range.low <= value && value <= range.high;
}

export function overlap(a: Range, b: Range): boolean {
  return a.low <= b.high && b.low <= a.high;
}

export function blocksOverlap(a: Block, b: Block): boolean {
  return a.version === b.version && overlap(a, b);
}

export function sizeOf({ low, high }: Range): bigint {
  return high - low + 1n;
}

/** The same numbers, in order, as ranges that neither overlap nor touch. */
function merged(ranges: readonly Range[]): Range[] {
  const result: Range[] = [];
  for (const { low, high } of ranges.toSorted((a, b) => Number(a.low - b.low))) {
    const last = result.at(-1);
    if (!last || low > last.high + 1n) result.push({ low, high });
    else if (high > last.high) result[result.length - 1] = { low: last.low, high };
  }
  return result;
}

/** What is left of the ranges once the holes are taken out, in order and merged. */
export function subtract(ranges: readonly Range[], holes: readonly Range[]): Range[] {
  const orderedHoles = merged(holes);
  const left: Range[] = [];
  for (const range of merged(ranges)) {
    let low = range.low;
    for (const hole of orderedHoles.filter((each) => overlap(range, each))) {
      if (low < hole.low) left.push({ low, high: hole.low - 1n });
      low = hole.high + 1n;
    }
    if (low <= range.high) left.push({ low, high: range.high });
  }
  return left;
}

export function without(ranges: readonly Range[], values: readonly bigint[]): Range[] {
  const holes = values.map((value) => ({ low: value, high: value }));
  return subtract(ranges, holes);
}

/** The fewest CIDRs that cover exactly these ranges, in order. */
export function blocksOf(version: IpVersion, ranges: readonly Range[]): Block[] {
  const bits = ADDRESS_BITS[version];
  const highestBit = (value: bigint): number => value.toString(2).length - 1;
  const blocks: Block[] = [];
  for (const { low, high } of merged(ranges)) {
    for (let value = low; value <= high; ) {
      const alignment = value === 0n ? bits : highestBit(value & -value);
      const hostBits = Math.min(alignment, highestBit(high - value + 1n));
      const block = blockAround({ version, value }, bits - hostBits);
      blocks.push(block);
      value = block.high + 1n;
    }
  }
  return blocks;
}
