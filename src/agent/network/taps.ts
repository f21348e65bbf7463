import type { FileHandle } from 'node:fs/promises';
import type { Diagnostics, Nic } from '../../protocol/index.ts';
import { run } from '../programs.ts';
import type { LinkEditor } from './fabric/plan.ts';
import type { Faults } from './faults.ts';
import { ipLink, type Link, listLinks, OWN_GROUP, openTap } from './links.ts';
import { isOwn, linkName, stranger } from './names.ts';

/** Where a tap belongs, once the firewall has its rules. */
export interface Socket {
  readonly bridge: string;
  readonly mtu: number;
}

/** It names the guest, as a port may have passed to a new guest before the old one is destroyed. */
const aliasOf = (guestId: string, portId: string): string => `berth guest ${guestId} port ${portId}`;

/** Makes the NIC's tap, which is down and on no bridge. It lasts while any process has it open. */
export async function makeTap(guestId: string, nic: Nic): Promise<FileHandle> {
  const name = linkName('tap', nic.portId);
  const tap = await openTap(name).catch(async (error) => {
    throw (await listLinks()).has(name) ? stranger(name) : error;
  });
  try {
    // A bridge keeps the frames for its ports' own addresses, so the tap's must not be the guest's.
    const address = (nic.macAddress.startsWith('fe') ? 'fa' : 'fe') + nic.macAddress.slice(2);
    await ipLink(
      'set',
      'dev',
      name,
      'group',
      OWN_GROUP,
      'alias',
      aliasOf(guestId, nic.portId),
      'address',
      address,
    );
    return tap;
  } catch (error) {
    await tap.close();
    throw error;
  }
}

/** Removes any of a guest's taps that outlived its QEMU. */
export async function removeTaps(guestId: string, portIds: readonly string[]): Promise<void> {
  const links = await listLinks();
  for (const portId of portIds) {
    const link = links.get(linkName('tap', portId));
    const alias = aliasOf(guestId, portId);
    // A crash may have come before the alias was set.
    if (!link || !isOwn(link, 'tap') || (link.ifalias ?? alias) !== alias) continue;
    await ipLink('delete', 'dev', link.ifname).catch(async (error) => {
      if ((await listLinks()).has(link.ifname)) throw error;
    });
  }
}

type Traffic = Omit<Diagnostics['nics'][number], 'macAddress'>;
type Counters = Traffic['sent'];

const counters = ({ bytes, packets, errors, dropped }: Counters): Counters => ({
  bytes,
  packets,
  errors,
  dropped,
});

/** What a tap sends, its guest receives. */
export async function countTraffic(guestId: string): Promise<Traffic[]> {
  const listing = await run('ip', ['-json', '-statistics', 'link', 'show', 'group', OWN_GROUP]);
  const links: (Partial<Link> & { stats64: Record<'rx' | 'tx', Counters> })[] = JSON.parse(listing);
  const prefix = aliasOf(guestId, '');
  return links.flatMap(({ ifalias, stats64 }) => {
    if (!ifalias?.startsWith(prefix)) return [];
    return {
      portId: ifalias.slice(prefix.length),
      received: counters(stats64.tx),
      sent: counters(stats64.rx),
    };
  });
}

/** Joins each tap to its socket and cuts off those that have none. Returns the names of the joined. */
export async function connectTaps(
  sockets: ReadonlyMap<string, Socket>,
  editor: LinkEditor,
  faults: Faults,
): Promise<Set<string>> {
  const names = [...editor.links.values()].filter((link) => isOwn(link, 'tap')).map((link) => link.ifname);
  await editor.edit(names, faults, (plan, name) => {
    const [link, socket] = [plan.links.get(name), sockets.get(name)];
    if (!link) return;
    if (socket) plan.bringUp(link, { name, mtu: socket.mtu, master: socket.bridge, drop: 'bridgeControl' });
    else if (link.master || link.flags.includes('UP'))
      plan.shaping.push(`link set dev ${name} down`, `link set dev ${name} nomaster`);
  });
  return new Set(names.filter((name) => sockets.has(name) && editor.links.has(name) && !faults.has(name)));
}
