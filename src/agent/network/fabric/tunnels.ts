import type { HostSegment } from '../../../protocol/index.ts';
import { run } from '../../programs.ts';
import { checkedAddress, versionOf } from '../checked.ts';
import type { Faults } from '../faults.ts';
import { type Link, type Links, linkWithAddress, runBatch } from '../links.ts';
import { linkName } from '../names.ts';

/** Frames for unknown and group addresses go to every peer that is listed under this one. */
const FLOOD = '00:00:00:00:00:00';

const OVERHEAD_BYTES = { 4: 50, 6: 70 } as const;

interface Entry {
  readonly mac: string;
  readonly ifname: string;
  readonly dst?: string;
}

/** The other hosts of a segment that this host's tunnel address can reach. */
export function peersOf(segment: HostSegment, local: string): string[] {
  const peers = [...new Set(segment.peers.map(checkedAddress))];
  return peers.filter((peer) => peer !== local && versionOf(peer) === versionOf(local)).sort();
}

function corrections(name: string, peers: readonly string[], entries: readonly Entry[]): string[] {
  const remote = entries.filter((entry) => entry.ifname === name && entry.dst !== undefined);
  const flooded = new Set(remote.filter(({ mac }) => mac === FLOOD).map(({ dst }) => dst));
  // What was learned from a host that has left would keep sending frames there.
  const stale = remote.filter(({ dst = '' }) => !peers.includes(dst));
  return [
    ...peers
      .filter((peer) => !flooded.has(peer))
      .map((peer) => `fdb append ${FLOOD} dev ${name} dst ${peer}`),
    ...stale.map(({ mac, dst }) => `fdb delete ${mac} dev ${name} dst ${dst} self`),
  ];
}

/** Packets that are too large for the tunnel would vanish without a word. */
function requireReach(segment: HostSegment, local: string, underlay: Link | undefined): void {
  const odd = segment.peers.find((peer) => versionOf(peer) !== versionOf(local));
  if (odd) throw new Error(`Tunnel address ${local} cannot reach ${odd}, of another IP version.`);
  if (peersOf(segment, local).length === 0) return;
  if (!underlay) throw new Error(`The host no longer has its tunnel address, ${local}.`);
  if (!underlay.flags.includes('UP')) throw new Error(`The tunnel's interface ${underlay.ifname} is down.`);
  const needed = segment.mtu + OVERHEAD_BYTES[versionOf(local)];
  if (underlay.mtu < needed) {
    throw new Error(
      `The tunnel needs an MTU of ${needed}, but ${underlay.ifname} carries only ${underlay.mtu}.`,
    );
  }
}

/** Keeps each VXLAN device's forwarding table to the peers of its segment. */
export class Tunnels {
  readonly #local: string;
  /** The device and the peers that each segment was last given, as the tables can be long to list. */
  #applied = new Map<string, string>();

  constructor(address: string) {
    this.#local = checkedAddress(address);
  }

  async sync(
    segments: ReadonlyMap<string, HostSegment>,
    links: Links,
    faults: Faults,
    thorough: boolean,
  ): Promise<void> {
    const previous = this.#applied;
    this.#applied = new Map();
    let entries: Promise<Entry[]> | undefined;
    let underlay: Promise<Link | undefined> | undefined;
    for (const [id, segment] of segments) {
      if (segment.segment.type !== 'vxlan' || faults.has(id)) continue;
      try {
        const name = linkName('tunnel', id);
        const summary = [links.get(name)?.ifindex, segment.mtu, ...segment.peers].join();
        if (thorough || previous.get(id) !== summary) {
          entries ??= run('bridge', ['-json', 'fdb', 'show']).then(JSON.parse);
          await runBatch('bridge', corrections(name, peersOf(segment, this.#local), await entries));
          underlay ??= linkWithAddress(this.#local);
          requireReach(segment, this.#local, await underlay);
        }
        this.#applied.set(id, summary);
      } catch (error) {
        faults.note(id, error);
      }
    }
  }
}
