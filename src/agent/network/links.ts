import { type FileHandle, open, writeFile } from 'node:fs/promises';
import { unlessMissing } from '../files.ts';
import { FIRST_INHERITED_FD, run } from '../programs.ts';

/** Marks the interfaces that the agent made. Unlike an alias, a group is set in the act of creation. */
export const OWN_GROUP = '48679';

/** With a prefix of three letters, it fills an interface's name. */
export function shortId(id: string): string {
  return id.replace(/[^0-9a-f]/g, '').slice(0, 12);
}

/** A network interface, as `ip -json -details link` shows it. */
export interface Link {
  readonly ifindex: number;
  readonly ifname: string;
  readonly flags: readonly string[];
  readonly mtu: number;
  readonly group: string;
  readonly ifalias?: string;
  readonly master?: string;
  /** The interface that it is built on, or its other end. */
  readonly link?: string;
  readonly linkinfo?: { readonly info_kind?: string; readonly info_data?: Readonly<Record<string, unknown>> };
}

export type Links = ReadonlyMap<string, Link>;

export function isBridge(link: Link | undefined): link is Link {
  return link?.linkinfo?.info_kind === 'bridge';
}

export async function listLinks(): Promise<Map<string, Link>> {
  const links: Link[] = JSON.parse(await run('ip', ['-json', '-details', 'link', 'show']));
  return new Map(links.map((link) => [link.ifname, link]));
}

/** The address must be in its canonical form. */
export async function linkWithAddress(address: string): Promise<Link | undefined> {
  const links: (Link & { addr_info: { local?: string }[] })[] = JSON.parse(
    await run('ip', ['-json', 'address']),
  );
  return links.find((link) => link.addr_info.some(({ local }) => local === address));
}

export async function ipLink(...args: string[]): Promise<void> {
  await run('ip', ['link', ...args]);
}

/** Runs many commands in one process, and stops at the first that fails. They must hold only checked values. */
export async function runBatch(program: 'ip' | 'tc' | 'bridge', commands: readonly string[]): Promise<void> {
  if (commands.length > 0) await run(program, ['-batch', '-'], { input: `${commands.join('\n')}\n` });
}

/** Without this the host gives the interface a link-local address, and speaks on it. */
export async function disableIpv6(name: string): Promise<void> {
  await unlessMissing(writeFile(`/proc/sys/net/ipv6/conf/${name}/disable_ipv6`, '1'));
}

/** Classic BPF, which more kernels have than any other classifier. Returning 2 drops the frame. */
const FILTERS = {
  everything: ['6 0 0 2'],
  /** Frames to 01:80:c2:00:00:0x, which a bridge hands to the host instead of forwarding them. */
  bridgeControl: [
    '32 0 0 0', // load the first four bytes of the destination
    `21 0 3 ${0x0180c200}`, // pass if they differ
    '40 0 0 4', // load the last two
    '37 1 0 15', // pass if they are above 0x0f
    '6 0 0 2', // drop
    '6 0 0 0', // pass
  ],
} as const;

export type Frames = keyof typeof FILTERS;

/** The commands for `tc`. */
export function dropCommands(name: string, frames: Frames): string[] {
  const program = [FILTERS[frames].length, ...FILTERS[frames]].join(',');
  return [
    `qdisc replace dev ${name} ingress`,
    `filter replace dev ${name} ingress pref 1 handle 1 bpf direct-action bytecode "${program}"`,
  ];
}

export function dropIncoming(name: string, frames: Frames): Promise<void> {
  return runBatch('tc', dropCommands(name, frames));
}

const TUNSETIFF = 0x400454ca;
/** IFF_TAP, IFF_NO_PI, IFF_VNET_HDR and IFF_TUN_EXCL, which refuses a name that is taken. */
const TAP_FLAGS = 0x0002 | 0x1000 | 0x4000 | 0x8000;

/** Node.js has no ioctl, so Perl makes this one call on a descriptor that it shares with the agent. */
const ATTACH_TAP = `
  open(my $tun, '+<&=', ${FIRST_INHERITED_FD}) or die "$!\\n";
  my $request = pack('Z16 S x22', $ARGV[0], ${TAP_FLAGS});
  ioctl($tun, ${TUNSETIFF}, $request) or die "cannot make tap $ARGV[0]: $!\\n";
`;

/** Makes a tap, which lasts until the last copy of the descriptor closes. */
export async function openTap(name: string): Promise<FileHandle> {
  const tap = await open('/dev/net/tun', 'r+');
  try {
    await run('perl', ['-e', ATTACH_TAP, '--', name], { fds: [tap.fd] });
    return tap;
  } catch (error) {
    await tap.close();
    throw error;
  }
}
