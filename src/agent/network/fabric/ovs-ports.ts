import type { HostSegment } from '../../../protocol/index.ts';
import { run } from '../../programs.ts';
import type { Faults } from '../faults.ts';
import type { Links } from '../links.ts';
import { linkName } from '../names.ts';
import { listOvs, type OvsListing, OWNER_KEY, vlanSettings, vsctl } from './ovsdb.ts';
import { checkedVlan } from './segment-links.ts';

interface WantedPort {
  readonly segmentId: string;
  readonly name: string;
  readonly bridge: string;
  readonly vlan: string;
  readonly ifindex: number | undefined;
}

type Command = readonly string[];

function commandsFor({ segmentId, name, bridge, vlan }: WantedPort, ovs: OvsListing): Command[] {
  if (!ovs.bridges.has(bridge)) throw new Error(`Open vSwitch has no bridge ${bridge}.`);
  const port = ovs.ports.get(name);
  if (port && port.segmentId !== segmentId) {
    throw new Error(`Open vSwitch already has a port ${name}, which belongs to something else.`);
  }
  if (port?.bridge === bridge && port.vlan === vlan) return [];
  // One transaction, so the port is never without its tag.
  const add = ['add-port', bridge, name, ...vlan.split(' '), `external_ids:${OWNER_KEY}=${segmentId}`];
  return port ? [['del-port', name], add] : [add];
}

/** Puts the outer end of each segment's veth on the operator's Open vSwitch bridge. */
export class OvsPorts {
  readonly #bridges: ReadonlyMap<string, string>;
  /** What was wanted when all last went well. */
  #applied: string | undefined;
  /** The veths whose checksum offload is off. */
  #prepared = new Set<number | undefined>();

  constructor(bridges: ReadonlyMap<string, string>) {
    this.#bridges = bridges;
  }

  async sync(
    segments: ReadonlyMap<string, HostSegment>,
    links: Links,
    faults: Faults,
    thorough: boolean,
  ): Promise<void> {
    const wanted = this.#wanted(segments, links, faults);
    const summary = JSON.stringify(wanted);
    if (!thorough && summary === this.#applied) return;
    this.#applied = undefined;
    try {
      await this.#apply(wanted, segments, faults);
      if (!wanted.some(({ segmentId }) => faults.has(segmentId))) this.#applied = summary;
    } catch (error) {
      for (const { segmentId } of wanted) faults.note(segmentId, error);
    }
  }

  #wanted(segments: ReadonlyMap<string, HostSegment>, links: Links, faults: Faults): WantedPort[] {
    return [...segments].flatMap(([segmentId, { segment }]) => {
      const bridge = segment.type === 'vxlan' ? undefined : this.#bridges.get(segment.physicalNetwork);
      if (bridge === undefined || faults.has(segmentId)) return [];
      const name = linkName('outer', segmentId);
      const vlan = faults.attempt(segmentId, () =>
        vlanSettings(segment.type === 'vlan' ? checkedVlan(segment.id) : undefined),
      );
      return vlan ? [{ segmentId, name, bridge, vlan, ifindex: links.get(name)?.ifindex }] : [];
    });
  }

  async #apply(
    wanted: readonly WantedPort[],
    segments: ReadonlyMap<string, HostSegment>,
    faults: Faults,
  ): Promise<void> {
    let ovs = await listOvs();
    await this.#turnOffOffload(wanted, ovs, faults);
    const names = new Set(wanted.map(({ name }) => name));
    const isStale = (name: string, segmentId: string | undefined): boolean =>
      segmentId !== undefined && !names.has(name) && !(segments.has(segmentId) && faults.has(segmentId));
    const commands = [
      ...[...ovs.ports]
        .filter(([name, port]) => isStale(name, port.segmentId))
        .map(([name]) => ['del-port', name]),
      ...wanted.flatMap((port) => faults.attempt(port.segmentId, () => commandsFor(port, ovs)) ?? []),
    ];
    if (commands.length > 0) {
      await vsctl(...commands);
      ovs = await listOvs();
    }
    // ovs-vsctl ends well even when the port could not be opened.
    for (const { segmentId, name } of wanted) {
      const fault = ovs.ports.get(name)?.fault;
      if (fault) faults.note(segmentId, `Open vSwitch cannot use port ${name}: ${fault}`);
    }
  }

  /** The user-space datapath does not fill in checksums that were left to the hardware, and TCP would hang. */
  async #turnOffOffload(wanted: readonly WantedPort[], ovs: OvsListing, faults: Faults): Promise<void> {
    const previous = this.#prepared;
    this.#prepared = new Set();
    for (const { segmentId, bridge, ifindex } of wanted) {
      if (ovs.bridges.get(bridge)?.datapathType !== 'netdev') continue;
      try {
        if (!previous.has(ifindex)) await run('ethtool', ['-K', linkName('inner', segmentId), 'tx', 'off']);
        this.#prepared.add(ifindex);
      } catch (error) {
        faults.note(segmentId, error);
      }
    }
  }
}
