import type { HostSegment } from '../../../protocol/index.ts';
import type { Faults } from '../faults.ts';
import { shortId } from '../links.ts';
import { isOwn, type LinkRole, linkName, PREFIX } from '../names.ts';
import type { NetworkSettings } from '../settings.ts';
import { OvsPorts } from './ovs-ports.ts';
import type { LinkEditor } from './plan.ts';
import { isReady, planBridge, planUplink, uplinkRoles } from './segment-links.ts';
import { Tunnels } from './tunnels.ts';

type Segments = ReadonlyMap<string, HostSegment>;

/** Gives each segment a bridge, and joins that to the segment's wire. */
export class Fabric {
  readonly #settings: NetworkSettings;
  readonly #tunnels: Tunnels | undefined;
  readonly #ovsPorts: OvsPorts | undefined;

  constructor(settings: NetworkSettings) {
    this.#settings = settings;
    if (settings.tunnelAddress !== undefined) this.#tunnels = new Tunnels(settings.tunnelAddress);
    if (settings.ovsBridges.size > 0) this.#ovsPorts = new OvsPorts(settings.ovsBridges);
  }

  /** Returns the bridges that are ready, by segment id. A fault does not take a working bridge from its segment. */
  async build(
    segments: Segments,
    editor: LinkEditor,
    faults: Faults,
    thorough: boolean,
  ): Promise<Map<string, string>> {
    const sound = (): string[] => [...segments.keys()].filter((id) => !faults.has(id));
    const segmentOf = (id: string): HostSegment => segments.get(id) as HostSegment;
    const wanted = sound().map((id) => [id, linkName('bridge', id)] as const);
    await editor.edit(sound(), faults, (plan, id) => planBridge(plan, id, segmentOf(id)));
    const bridges = new Map(wanted.filter(([, name]) => isReady(editor.links.get(name))));
    await editor.edit(sound(), faults, (plan, id) => planUplink(plan, id, segmentOf(id), this.#settings));
    await this.#tunnels?.sync(segments, editor.links, faults, thorough);
    await this.#ovsPorts?.sync(segments, editor.links, faults, thorough);
    return bridges;
  }

  /** Removes the agent's interfaces of these roles that no segment wants. Faults are noted by interface. */
  async prune(roles: LinkRole[], segments: Segments, editor: LinkEditor, faults: Faults): Promise<void> {
    const wanted = new Set<string>();
    for (const [id, { segment }] of segments) {
      for (const role of uplinkRoles(segment, this.#settings)) wanted.add(PREFIX[role] + shortId(id));
      wanted.add(PREFIX.bridge + shortId(id));
    }
    const stale = [...editor.links.values()].filter(
      (link) => isOwn(link, ...roles) && !wanted.has(link.ifname),
    );
    const names = stale.map((link) => link.ifname);
    await editor.edit(names, faults, (plan, name) => {
      if (plan.links.has(name)) plan.remove(name);
    });
  }
}
