import { isDeepStrictEqual } from 'node:util';
import type { Host } from '../../fleet/index.ts';
import type {
  GroupMember,
  HostGroup,
  HostPort,
  HostRouter,
  HostSegment,
  NetworkChanges,
  NetworkItems,
  NetworkUpdate,
} from '../../protocol/index.ts';

export interface PlacedPort {
  readonly item: HostPort;
  readonly routerId: string | null;
}

/** Items as one read of the database found them. A member is null if its port is gone or in no group. */
export interface SharedItems {
  readonly segments: ReadonlyMap<string, HostSegment>;
  readonly groups: ReadonlyMap<string, HostGroup>;
  readonly routers: ReadonlyMap<string, HostRouter>;
  readonly members: ReadonlyMap<string, GroupMember | null>;
}

const USED_KINDS = ['segments', 'groups', 'routers'] as const;
type UsedKind = (typeof USED_KINDS)[number];
type SharedKind = UsedKind | 'members';
type References = Readonly<Record<UsedKind, readonly string[]>>;

function referencesOf({ item, routerId }: PlacedPort): References {
  return {
    segments: [item.segmentId],
    groups: item.security?.groupIds ?? [],
    routers: routerId === null ? [] : [routerId],
  };
}

export function remoteGroupsOf(groups: Iterable<HostGroup>): Set<string> {
  const ids = new Set<string>();
  for (const { rules } of groups) {
    for (const { remoteGroupId } of rules) if (remoteGroupId !== null) ids.add(remoteGroupId);
  }
  return ids;
}

/** What one connection has been sent. The host holds its ports, and whatever they refer to. */
export class HostView {
  readonly host: Host;
  readonly #publish: (update: NetworkUpdate) => void;
  readonly #ports = new Map<string, References>();
  readonly #uses: Record<UsedKind, Map<string, number>> = {
    segments: new Map(),
    groups: new Map(),
    routers: new Map(),
  };
  readonly #sent: { [Kind in SharedKind]: Map<string, NetworkItems[Kind]> } = {
    segments: new Map(),
    groups: new Map(),
    routers: new Map(),
    members: new Map(),
  };
  #followed = new Set<string>();
  #changes: NetworkChanges = {};
  #sequence = 0;

  constructor(host: Host, publish: (update: NetworkUpdate) => void) {
    this.host = host;
    this.#publish = publish;
  }

  portIds(): string[] {
    return [...this.#ports.keys()];
  }

  portIdsOn(segmentId: string): string[] {
    return this.portIds().filter((id) => this.#ports.get(id)?.segments.includes(segmentId));
  }

  routersOf(portId: string): readonly string[] {
    return this.#ports.get(portId)?.routers ?? [];
  }

  holds(kind: UsedKind, id: string): boolean {
    return this.#uses[kind].has(id);
  }

  /** Whether it is sent the group's members. */
  follows(groupId: string): boolean {
    return this.#followed.has(groupId);
  }

  /** Sends what is news to the host. The first call always sends, as it is the snapshot. */
  update(ports: ReadonlyMap<string, PlacedPort | null>, items: SharedItems): void {
    for (const [id, port] of ports) this.#place(id, port);
    this.#refresh('segments', items.segments, (segment) => segment);
    this.#refresh('groups', items.groups, (group) => group);
    this.#refresh('routers', items.routers, (router) => this.#withHeldPorts(router));
    // A simulated host filters nothing, and a large fleet of them would be sent every member.
    if (!this.host.simulated) this.#refreshMembers(items.members);

    const changes = this.#changes;
    this.#changes = {};
    if (this.#sequence > 0 && Object.keys(changes).length === 0) return;
    this.#publish({ sequence: this.#sequence++, changes });
  }

  #place(id: string, port: PlacedPort | null): void {
    const before = this.#ports.get(id);
    if (before) this.#count(before, -1);
    if (port) {
      const references = referencesOf(port);
      this.#count(references, 1);
      this.#ports.set(id, references);
    } else {
      this.#ports.delete(id);
    }
    this.#changes.ports ??= {};
    this.#changes.ports[id] = port?.item ?? null;
  }

  #count(references: References, step: 1 | -1): void {
    for (const kind of USED_KINDS) {
      const uses = this.#uses[kind];
      for (const id of references[kind]) {
        const count = (uses.get(id) ?? 0) + step;
        if (count === 0) uses.delete(id);
        else uses.set(id, count);
      }
    }
  }

  #refresh<Kind extends UsedKind>(
    kind: Kind,
    fresh: ReadonlyMap<string, NetworkItems[Kind]>,
    fit: (item: NetworkItems[Kind]) => NetworkItems[Kind],
  ): void {
    const sent = this.#sent[kind];
    for (const id of sent.keys()) {
      if (!this.holds(kind, id)) this.#put(kind, id, undefined);
    }
    for (const id of this.#uses[kind].keys()) {
      // An item that has gone stays until the ports that refer to it have had their round.
      const item = fresh.get(id) ?? sent.get(id);
      if (item) this.#put(kind, id, fit(item));
    }
  }

  #refreshMembers(fresh: SharedItems['members']): void {
    const before = this.#followed;
    this.#followed = remoteGroupsOf(this.#sent.groups.values());
    const isWanted = ({ groupIds }: GroupMember): boolean => groupIds.some((id) => this.follows(id));
    for (const [id, member] of fresh)
      this.#put('members', id, member && isWanted(member) ? member : undefined);
    if ([...before].every((id) => this.follows(id))) return;
    for (const [id, member] of this.#sent.members) {
      if (!isWanted(member)) this.#put('members', id, undefined);
    }
  }

  /** A router may have a port that failed to bind here, or whose round is still to come. */
  #withHeldPorts(router: HostRouter): HostRouter {
    const gateway = router.gateway && this.#ports.has(router.gateway.portId) ? router.gateway : null;
    return {
      ...router,
      gateway,
      interfacePortIds: router.interfacePortIds.filter((id) => this.#ports.has(id)),
      floatingIps: router.floatingIps.filter(({ portId }) => gateway !== null && this.#ports.has(portId)),
    };
  }

  #put<Kind extends SharedKind>(kind: Kind, id: string, item: NetworkItems[Kind] | undefined): void {
    const sent = this.#sent[kind];
    if (isDeepStrictEqual(item, sent.get(id))) return;
    if (item) sent.set(id, item);
    else sent.delete(id);
    this.#changes[kind] ??= {};
    Object.assign(this.#changes[kind], { [id]: item ?? null });
  }
}
