import { groupBy, type Reader } from '../../platform/index.ts';
import type { GroupMember, HostGroup } from '../../protocol/index.ts';
import { type BindingRow, bindingsOf } from '../bindings/store.ts';
import type { NetworkContext, Subjects } from '../context.ts';
import { type Anchor, allAnchors } from '../nodes/store.ts';
import { hostRouters } from '../routers/index.ts';
import { hostGroups } from '../security-groups/index.ts';
import { segmentsOn } from '../segments/store.ts';
import type { Switches } from '../switches/index.ts';
import type { Audience } from './audience.ts';
import { type HostView, type PlacedPort, remoteGroupsOf, type SharedItems } from './host-view.ts';
import { memberItem, type Placing, portItem } from './items.ts';
import { anchoredPortIds, seatingOf } from './node-seats.ts';
import { choosePosts, type DhcpPosts } from './outside.ts';
import { type SurveyedSegments, surveySegments } from './segment-survey.ts';
import * as store from './store.ts';

export interface Question {
  readonly subjects: Required<Subjects>;
  readonly audience: Audience;
  /** They are not in the audience yet, and get all that they should hold. */
  readonly newcomers: readonly HostView[];
  readonly posts: DhcpPosts;
  /** Whether a real host has come or gone, so that any post may move. */
  readonly postsInDoubt: boolean;
}

export interface Findings {
  /** Every view that may have news, and its ports that have changed. */
  readonly ports: ReadonlyMap<HostView, ReadonlyMap<string, PlacedPort | null>>;
  readonly items: SharedItems;
  readonly posts: DhcpPosts;
  readonly facts: readonly store.PortFacts[];
  readonly bindings: readonly BindingRow[];
}

type Seat = Omit<Placing, 'obstacle'> & { readonly view: HostView; readonly port: store.PortFacts };

function distinct(ids: readonly string[]): string[] {
  return [...new Set(ids)];
}

/** One read of all that a round of the publisher sends. It changes nothing, so it may fail or be repeated. */
export class Survey {
  readonly #net: NetworkContext;
  readonly #switches: Switches;
  readonly #reader: Reader;
  readonly #question: Question;
  readonly #newcomers: ReadonlyMap<string, HostView>;
  readonly #realViews: readonly HostView[];
  readonly #ports = new Map<HostView, Map<string, PlacedPort | null>>();

  constructor(net: NetworkContext, switches: Switches, reader: Reader, question: Question) {
    this.#net = net;
    this.#switches = switches;
    this.#reader = reader;
    this.#question = question;
    this.#newcomers = new Map(question.newcomers.map((view) => [view.host.name, view]));
    const realNewcomers = question.newcomers.filter((view) => !view.host.simulated);
    this.#realViews = [...question.audience.real(), ...realNewcomers];
  }

  async run(): Promise<Findings> {
    const reader = this.#reader;
    const { subjects, audience, newcomers } = this.#question;
    const changedSegments = (await segmentsOn(reader, subjects.networks)).map((row) => row.id);
    const { posts, movedPortIds } = await this.#movePosts();
    const changedIds = distinct([
      ...subjects.ports,
      ...movedPortIds,
      ...this.#untunnelledPortIds(changedSegments),
      ...(await store.portIdsBoundTo(reader, [...this.#newcomers.keys()])),
    ]);
    const anchors = this.#realViews.length > 0 ? await allAnchors(reader) : [];
    const portIds = distinct([...changedIds, ...(await anchoredPortIds(reader, anchors, changedIds))]);
    const bindings = await bindingsOf(reader, portIds);
    // Only a real host hears of ports that are not bound to it.
    const wanted = this.#realViews.length > 0 ? portIds : distinct(bindings.map((row) => row.port_id));
    const facts = await store.portFacts(reader, wanted);
    const seats = this.#seat(facts, bindings, posts, anchors);

    // What a port refers to is read with it, though it may not have changed, so that the two agree.
    const segments = await surveySegments(this.#net, this.#switches, reader, {
      ids: distinct([...changedSegments, ...seats.map((seat) => seat.segmentId)]),
      withPeers: this.#realViews.length > 0,
    });
    const groupIds = distinct([...subjects.groups, ...seats.flatMap((seat) => seat.port.groupIds)]);
    const groups = await hostGroups(reader, groupIds);
    const routerIds = distinct([
      ...subjects.routers,
      ...seats.flatMap((seat) => seat.port.router_id ?? []),
      ...portIds.flatMap((id) => audience.holdersOf(id).flatMap((view) => view.routersOf(id))),
    ]);
    const routers = routerIds.length > 0 ? await hostRouters(reader, routerIds) : new Map();

    const listeners = [...newcomers, ...this.#realViews, ...this.#concerned(changedSegments)];
    for (const view of listeners) this.#portsOf(view);
    for (const id of portIds) {
      for (const view of audience.holdersOf(id)) this.#portsOf(view).set(id, null);
    }
    await this.#place(seats, segments);
    const members = await this.#members(portIds, facts, seats, groups);
    const items = { segments: segments.items, groups, routers, members };
    return { ports: this.#ports, items, posts, facts, bindings };
  }

  #portsOf(view: HostView): Map<string, PlacedPort | null> {
    const ports = this.#ports.get(view) ?? new Map();
    this.#ports.set(view, ports);
    return ports;
  }

  #concerned(segmentIds: readonly string[]): HostView[] {
    const { subjects, audience } = this.#question;
    if (segmentIds.length + subjects.groups.length + subjects.routers.length === 0) return [];
    return audience.all().filter((view) => {
      if (segmentIds.some((id) => view.holds('segments', id))) return true;
      return (['groups', 'routers'] as const).some((kind) =>
        subjects[kind].some((id) => view.holds(kind, id)),
      );
    });
  }

  /** Their obstacle depends on which other hosts carry the segment. */
  #untunnelledPortIds(segmentIds: readonly string[]): string[] {
    return this.#realViews
      .filter((view) => view.host.report.networks.overlay === 'local')
      .flatMap((view) => segmentIds.flatMap((id) => view.portIdsOn(id)));
  }

  async #movePosts(): Promise<{ posts: DhcpPosts; movedPortIds: string[] }> {
    const { subjects, posts: before, postsInDoubt } = this.#question;
    const inDoubt = postsInDoubt ? await store.physicalNetworkIds(this.#reader) : [];
    const networkIds = distinct([...subjects.networks, ...inDoubt]);
    const posts = await choosePosts(this.#reader, this.#realViews, before, networkIds);
    const moved = networkIds.filter((id) => posts.get(id) !== before.get(id));
    return { posts, movedPortIds: await store.freePortIdsOn(this.#reader, moved) };
  }

  #seat(
    facts: readonly store.PortFacts[],
    bindings: readonly BindingRow[],
    posts: DhcpPosts,
    anchors: readonly Anchor[],
  ): Seat[] {
    const bindingsByPort = groupBy(bindings, (binding) => binding.port_id);
    return facts.flatMap((port) => {
      const seats: Seat[] = [];
      let isBound = false;
      for (const { host, segment_id: segmentId, active } of bindingsByPort.get(port.id) ?? []) {
        if (segmentId === null) continue;
        isBound = true;
        const seating = seatingOf(
          port,
          host,
          anchors.find((anchor) => anchor.device_id === segmentId),
        );
        if (!seating) continue;
        const { host: name, ...rest } = seating;
        const view = this.#newcomers.get(name) ?? this.#question.audience.byName(name);
        if (view) seats.push({ ...rest, view, segmentId, active: active === 1 });
      }
      const post = posts.get(port.network_id);
      const isFree = !isBound && port.role === 'guest' && port.server_id === null && port.node_id === null;
      if (post && isFree && port.addresses.length > 0)
        seats.push({ ...post, port, role: 'outside', active: true });
      return seats;
    });
  }

  async #place(seats: readonly Seat[], segments: SurveyedSegments): Promise<void> {
    for (const alike of groupBy(seats, (seat) => `${seat.view.host.name} ${seat.segmentId}`).values()) {
      const obstacle = (await segments.obstacle(alike[0].view.host, alike[0].segmentId)) ?? null;
      for (const { view, port, ...placing } of alike) {
        const item = portItem(port, view.host.name, { ...placing, obstacle });
        this.#portsOf(view).set(port.id, { item, routerId: port.router_id });
      }
    }
  }

  /** The changed ports, and all members of each group that some host is about to follow. */
  async #members(
    portIds: readonly string[],
    facts: readonly store.PortFacts[],
    seats: readonly Seat[],
    groups: ReadonlyMap<string, HostGroup>,
  ): Promise<Map<string, GroupMember | null>> {
    if (this.#realViews.length === 0) return new Map();
    const seatsByHost = groupBy(seats, (seat) => seat.view.host.name);
    const unfollowed = this.#realViews.flatMap((view) => {
      const gained = new Set(seatsByHost.get(view.host.name)?.flatMap((seat) => seat.port.groupIds));
      const held = [...groups].filter(([id]) => gained.has(id) || view.holds('groups', id));
      return [...remoteGroupsOf(held.map(([, group]) => group))].filter((id) => !view.follows(id));
    });
    const memberIds = await store.portIdsInGroups(this.#reader, distinct(unfollowed));
    const others = await store.portFacts(this.#reader, distinct(memberIds));

    const members = new Map<string, GroupMember | null>(portIds.map((id) => [id, null]));
    for (const port of [...facts, ...others]) members.set(port.id, memberItem(port));
    return members;
  }
}
