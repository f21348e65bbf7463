import { ProgramError, run } from '../../programs.ts';
import { checkedAddress } from '../checked.ts';
import { disableIpv6, ipLink, type Link, type Links, OWN_GROUP, runBatch } from '../links.ts';
import type { Leg } from './plan.ts';
import { NAMESPACE_PATH, type Space } from './space.ts';

/** A bridge takes the lowest MAC of its ports for its own, and the host may be using that. */
const OUTER_MAC = 'fe:ff:ff:ff:ff:ff';

/** An interface inside a namespace, as `ip -json address` shows it. */
export interface InnerLink extends Link {
  readonly address: string;
  readonly addr_info: readonly { readonly local: string; readonly prefixlen: number }[];
}

export function isOwnLeg(link: Link): boolean {
  return link.group === OWN_GROUP && link.linkinfo?.info_kind === 'veth';
}

export function isPlugged(leg: Leg, links: Links): boolean {
  const link = links.get(leg.name);
  return link?.master === leg.bridge && link.flags.includes('UP') && link.mtu === outerMtu(leg, links);
}

export function removeLeg(name: string): Promise<void> {
  return unlessGone(ipLink('delete', 'dev', name));
}

/** The kernel removes the legs of an ended namespace in its own time, and a port's next router its old leg. */
async function unlessGone(removal: Promise<unknown>): Promise<void> {
  try {
    await removal;
  } catch (error) {
    const isGone = error instanceof ProgramError && /Cannot find device|No such device/.test(error.message);
    if (!isGone) throw error;
  }
}

/** Gives the namespace these legs with their addresses, and no others. Returns the inner ends by name. */
export async function syncLegs(
  space: Space,
  legs: readonly Leg[],
  links: Links,
): Promise<Map<string, InnerLink>> {
  let inner = await listInner(space);
  const missing = legs.filter((leg) => !inner.has(leg.name));
  for (const leg of missing) await makeLeg(space, leg, links.get(leg.name));
  if (missing.length > 0) inner = await listInner(space);

  for (const leg of legs) {
    if (missing.includes(leg) || !isPlugged(leg, links)) await plug(leg, links);
  }
  // In a namespace with no IPv4 address at all, Linux takes every neighbour for a broadcast address.
  const commands = inner.get('lo')?.flags.includes('UP') ? [] : ['link set dev lo up'];
  for (const link of inner.values()) {
    const leg = legs.find(({ name }) => name === link.ifname);
    if (leg) commands.push(...changesOf(leg, link));
    else if (link.linkinfo?.info_kind === 'veth')
      await unlessGone(space.run('ip', ['link', 'delete', link.ifname]));
  }
  await runIpBatch(space, commands);
  const pins = legs
    .filter((leg) => leg.pinned)
    .map((leg) => `fdb replace ${leg.macAddress} dev ${leg.name} master static`);
  await runBatch('bridge', pins);
  return inner;
}

export async function runIpBatch(space: Space, commands: readonly string[]): Promise<void> {
  if (commands.length > 0) await space.run('ip', ['-batch', '-'], `${commands.join('\n')}\n`);
}

/** A port with a smaller MTU would lower the bridge's. */
function outerMtu(leg: Leg, links: Links): number {
  return Math.max(leg.mtu, links.get(leg.bridge)?.mtu ?? 0);
}

async function listInner(space: Space): Promise<Map<string, InnerLink>> {
  const links: InnerLink[] = JSON.parse(await space.run('ip', ['-json', '-details', 'address', 'show']));
  return new Map(links.map((link) => [link.ifname, link]));
}

async function makeLeg(space: Space, { name }: Leg, existing: Link | undefined): Promise<void> {
  if (existing && !isOwnLeg(existing)) throw new Error(`Interface ${name} exists, and is not Berth's.`);
  // It leads into a namespace that has ended, or to the router that had the port before.
  if (existing) await removeLeg(name);
  const outer = ['name', name, 'group', OWN_GROUP, 'address', OUTER_MAC];
  const inner = ['name', name, 'netns', NAMESPACE_PATH];
  await run('ip', ['link', 'add', ...outer, 'type', 'veth', 'peer', ...inner], { fds: [space.fd] });
}

async function plug(leg: Leg, links: Links): Promise<void> {
  // First, as a rise past 1280 turns IPv6 back on.
  await ipLink('set', 'dev', leg.name, 'mtu', String(outerMtu(leg, links)));
  await disableIpv6(leg.name);
  await ipLink('set', 'dev', leg.name, 'master', leg.bridge, 'up');
}

function changesOf(leg: Leg, link: InnerLink): string[] {
  const present = link.addr_info
    .filter(({ local }) => !local.startsWith('fe80:'))
    .map(({ local, prefixlen }) => `${checkedAddress(local)}/${prefixlen}`);
  const unwanted = present.filter((address) => !leg.addresses.includes(address));
  const missing = leg.addresses.filter((address) => !present.includes(address));
  const dev = `dev ${leg.name}`;
  return [
    ...(leg.macAddress && leg.macAddress !== link.address
      ? [`link set ${dev} address ${leg.macAddress}`]
      : []),
    ...unwanted.map((address) => `address delete ${address} ${dev}`),
    ...(link.mtu === leg.mtu && link.flags.includes('UP') ? [] : [`link set ${dev} mtu ${leg.mtu} up`]),
    ...missing.map((address) => `address replace ${address} ${dev}`),
  ];
}
