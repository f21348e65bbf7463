import type { HostPort, PortSecurity } from '../../../protocol/index.ts';
import { type Block, checkedBlock, checkedMac, type IpVersion } from '../checked.ts';
import { lineIfAny, listOf } from './tables.ts';

const RARP = '0x8035';

/** The addresses that a port may send from, for each of its MAC addresses. */
export type Sources = ReadonlyMap<string, readonly Block[]>;

/** The modified EUI-64 address of RFC 4291. */
function linkLocal(mac: string): Block {
  const hex = (BigInt(`0x${mac.replaceAll(':', '')}`) ^ (2n << 40n)).toString(16).padStart(12, '0');
  return checkedBlock(`fe80:${`${hex.slice(0, 6)}fffe${hex.slice(6)}`.replace(/.{4}/g, ':$&')}`);
}

export function sourcesOf(port: HostPort, security: PortSecurity): Sources {
  const sources = new Map<string, Block[]>();
  const allow = (macAddress: string, entries: readonly { address: string }[]): void => {
    const mac = checkedMac(macAddress);
    const known = sources.get(mac) ?? [linkLocal(mac)];
    sources.set(mac, [...known, ...entries.map(({ address }) => checkedBlock(address))]);
  };
  allow(port.macAddress, port.addresses);
  for (const pair of security.addressPairs) allow(pair.macAddress, [pair]);
  return sources;
}

/** Leaves out the blocks that lie within another, as a set's intervals may not overlap. */
export function outermost(blocks: readonly Block[], version: IpVersion): Block[] {
  const sorted = blocks.filter((block) => block.version === version);
  sorted.sort((a, b) => Number(a.first - b.first) || Number(b.last - a.last));
  const kept: Block[] = [];
  for (const block of sorted) if (block.first > (kept.at(-1)?.last ?? -1n)) kept.push(block);
  return kept;
}

/** For the bridge table. Frames that it drops teach the bridge nothing. */
export function sourceRules(sources: Sources): string[] {
  const rules = [...sources].flatMap(([mac, blocks]) => {
    const [v4, v6] = [outermost(blocks, 4), outermost(blocks, 6)];
    const from = `ether saddr ${mac}`;
    const arp = `${from} arp htype 1 arp ptype ip arp hlen 6 arp plen 4 arp saddr ether ${mac} arp saddr ip`;
    const texts = v4.map(({ text }) => text);
    return [
      ...lineIfAny(texts, (list) => `${from} ip saddr ${list} accept`),
      `${from} ip6 saddr ${listOf(v6.map(({ text }) => text))} accept`,
      ...lineIfAny(texts, (list) => `${arp} ${list} accept`),
      // What a guest sends before it has an address.
      `${arp} 0.0.0.0 accept`,
      // How QEMU announces a guest that has moved. Bridges learn from it, and no guarded port is given it.
      `${from} ether daddr ff:ff:ff:ff:ff:ff ether type ${RARP} accept`,
      `${from} jump unaddressed`,
    ];
  });
  return [...rules, 'drop'];
}

/** For the bridge table. A bridge floods frames for addresses that it has not seen, and they are not this port's. */
export function destinationRules(sources: Sources): string[] {
  return [
    'ether type != { ip, ip6, arp } drop',
    `ether daddr & 01:00:00:00:00:00 == 00:00:00:00:00:00 ether daddr != ${listOf(sources.keys())} drop`,
  ];
}

/** For the inet table, which sees whole packets: fragments could hide an advertisement's target from the bridge table. */
export function advertisementRules(sources: Sources): string[] {
  const hex = (value: bigint): string => `0x${value.toString(16)}`;
  const targets = outermost([...sources.values()].flat(), 6).map(({ first, last }) => {
    return first === last
      ? `@th,64,128 ${hex(first)}`
      : `@th,64,128 >= ${hex(first)} @th,64,128 <= ${hex(last)}`;
  });
  return [...targets.map((target) => `${target} accept`), 'drop'];
}
