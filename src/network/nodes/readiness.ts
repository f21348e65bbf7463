import { EventEmitter } from 'node:events';
import type { Reader } from '../../platform/index.ts';
import { Backlog } from '../backlog.ts';
import type { NetworkContext } from '../context.ts';
import type { PortColumns } from '../ports/store.ts';
import { nextRevision } from '../resource/store.ts';
import { sql } from '../schema.ts';
import type { Switches } from '../switches/index.ts';
import { gatewayObstacle } from './anchors.ts';
import { lockNetworksOf } from './plugging.ts';
import * as store from './store.ts';

const GATHER_MS = 20;

interface Obstacle {
  readonly reason: string;
  /** The gateway has said nothing since the control plane started, so the port keeps its last status. */
  readonly isSilence?: boolean;
}

type Wiring = Pick<PortColumns, 'status' | 'wiring_fault'>;

interface Verdict {
  readonly obstacle: string | undefined;
  /** The ports whose rows say otherwise. */
  readonly outdated: readonly (store.NodePort & { readonly wiring: Wiring })[];
}

/** Whether the switches and the gateways have done their part for a node. Its cabled ports' status follows from it. */
export class Readiness {
  readonly #net: NetworkContext;
  readonly #switches: Switches;
  readonly #backlog: Backlog<'nodes' | 'ports' | 'hosts'>;
  /** Emits a node's id when its verdict may have changed. */
  readonly #news = new EventEmitter().setMaxListeners(0);

  constructor(net: NetworkContext, switches: Switches) {
    this.#net = net;
    this.#switches = switches;
    this.#backlog = new Backlog(net, {
      purpose: 'record the status of the ports of nodes',
      kinds: ['nodes', 'ports', 'hosts'],
      delayMs: GATHER_MS,
      work: async ({ nodes, ports, hosts }) => {
        const concerned = await net.db.read((reader) => nodesConcerned(reader, ports, hosts.length > 0));
        for (const nodeId of new Set([...nodes, ...concerned])) {
          await this.#record(nodeId);
          this.#news.emit(nodeId);
        }
      },
    });
  }

  review(subjects: { readonly [Kind in 'nodes' | 'ports' | 'hosts']?: readonly string[] }): void {
    this.#backlog.add(subjects);
  }

  async until(nodeId: string, signal: AbortSignal): Promise<void> {
    let wake = (): void => undefined;
    const onNews = (): void => wake();
    this.#news.on(nodeId, onNews);
    signal.addEventListener('abort', onNews);
    try {
      for (;;) {
        const news = new Promise<void>((resolve) => {
          wake = resolve;
        });
        const obstacle = await this.#record(nodeId);
        if (obstacle === undefined) return;
        if (signal.aborted) throw new Error(obstacle);
        await news;
      }
    } finally {
      this.#news.off(nodeId, onNews);
      signal.removeEventListener('abort', onNews);
    }
  }

  stop(): Promise<void> {
    return this.#backlog.stop();
  }

  /** Brings the status of the node's ports up to date, and returns what is in its way. */
  async #record(nodeId: string): Promise<string | undefined> {
    const { db, clock } = this.#net;
    const seen = await db.read((reader) => this.#judge(reader, nodeId));
    if (seen.outdated.length === 0) return seen.obstacle;
    return db.write(async (tx) => {
      const locked = await lockNetworksOf(tx, seen.outdated);
      const { obstacle, outdated } = await this.#judge(tx, nodeId);
      for (const { id, wiring } of outdated.filter((port) => locked.includes(port.network_id))) {
        const changes = { ...wiring, ...nextRevision(clock) };
        await sql(tx).updateTable('ports').set(changes).where('id', '=', id).execute();
      }
      return obstacle;
    });
  }

  async #judge(reader: Reader, nodeId: string): Promise<Verdict> {
    const atSwitch = await this.#switches.access.pending(reader, nodeId);
    const ports = (await store.portsOfNode(reader, nodeId)).filter((port) => port.node_link === 'cabled');
    const outdated: Verdict['outdated'][number][] = [];
    let first = atSwitch;
    for (const port of ports) {
      const obstacle = atSwitch === undefined ? await this.#dhcpObstacle(reader, port) : { reason: atSwitch };
      first ??= obstacle?.reason;
      const wiring: Wiring = { status: obstacle ? 'DOWN' : 'ACTIVE', wiring_fault: obstacle?.reason ?? null };
      const isShown = wiring.status === port.status && wiring.wiring_fault === port.wiring_fault;
      if (!isShown && !obstacle?.isSilence) outdated.push({ ...port, wiring });
    }
    return { obstacle: first, outdated };
  }

  async #dhcpObstacle(reader: Reader, port: store.NodePort): Promise<Obstacle | undefined> {
    const { fleet } = this.#net;
    const boots = port.boot_url !== null;
    if (!boots && !(await store.wantsDhcp(reader, port.id))) return undefined;
    const duty = { networkId: port.network_id, segmentId: String(port.segment_id), boots };
    const [anchor] = await store.anchorsOf(reader, [duty.segmentId]);
    const gateway = anchor?.host ? fleet.directory.byName(anchor.host) : undefined;
    if (!anchor || !gateway) {
      const lack = await gatewayObstacle(this.#net, reader, duty);
      return { reason: lack ?? `no gateway that can answer DHCP on network ${duty.networkId} is connected` };
    }

    const reports = [port, ...(boots ? [anchor] : [])].map(({ id }) => fleet.agents.wiringOf(gateway.id, id));
    if (reports.every((report) => report?.wired)) return undefined;
    const fault = reports.find((report) => report?.fault)?.fault;
    if (fault) return { reason: `gateway ${gateway.name} cannot serve the node: ${fault}` };
    const state = fleet.findLiveHost(gateway.name) ? 'has not set up DHCP yet' : 'is not connected';
    return { reason: `gateway ${gateway.name} ${state}`, isSilence: reports.includes(undefined) };
  }
}

/** The nodes that have these cabled ports, or that depend on these anchors. */
async function nodesConcerned(
  reader: Reader,
  portIds: readonly string[],
  includesAll: boolean,
): Promise<string[]> {
  const anchors = portIds.length > 0 || includesAll ? await store.allAnchors(reader) : [];
  if (anchors.length === 0) return [];
  const changed = anchors.filter((anchor) => includesAll || portIds.includes(anchor.id));
  const networkIds = changed.map((anchor) => anchor.network_id);
  const ports = [
    ...(await store.cabledNodesOf(reader, portIds)),
    ...(await store.cabledPortsOn(reader, networkIds)),
  ];
  return ports.map((port) => port.node_id);
}
