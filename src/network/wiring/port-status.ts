import { groupBy, type Reader, runForKeys, type Transaction } from '../../platform/index.ts';
import { Backlog } from '../backlog.ts';
import type { NetworkContext } from '../context.ts';
import { type PortColumns, revisePorts } from '../ports/store.ts';

/** Long enough for a boot to record its own ports, which then cost no second write. */
const GATHER_MS = 100;

type Wiring = Pick<PortColumns, 'status' | 'wiring_fault'>;

/** `host` is that of the active binding, unless it failed. */
export type WiredPort = Wiring &
  Pick<PortColumns, 'id' | 'network_id' | 'node_id'> & { readonly host: string | null };

const UNWIRED: Wiring = { status: 'DOWN', wiring_fault: null };

const WIRED_PORTS = `select id, network_id, node_id, status, wiring_fault, host from ports
  left join port_bindings on port_id = id and active = 1 and segment_id is not null`;

function wiredPorts(
  reader: Reader,
  column: 'id' | 'server_id',
  keys: readonly string[],
): Promise<WiredPort[]> {
  return runForKeys(reader, `${WIRED_PORTS} where ${column} in`, keys);
}

/**
 * The one place where what hosts say becomes the status of ports. It takes a host's latest word rather than the
 * message at hand, so the order in which transactions run cannot matter.
 */
export class PortStatus {
  readonly #net: NetworkContext;
  readonly #backlog: Backlog<'ports'>;

  constructor(net: NetworkContext) {
    this.#net = net;
    this.#backlog = new Backlog(net, {
      purpose: 'record the status of ports',
      kinds: ['ports'],
      delayMs: GATHER_MS,
      work: ({ ports }) => this.#catchUp(ports),
    });
  }

  review(portIds: readonly string[]): void {
    this.#backlog.add({ ports: portIds });
  }

  /** Reviews those that do not show what their host last said. */
  compare(ports: readonly WiredPort[]): void {
    this.review(ports.filter((port) => this.#news(port)).map((port) => port.id));
  }

  /** For the transaction that records a server's power, so that its ports are not behind it. */
  async followServer(tx: Transaction, serverId: string, running: boolean): Promise<void> {
    await this.#record(tx, await wiredPorts(tx, 'server_id', [serverId]), running);
  }

  stop(): Promise<void> {
    return this.#backlog.stop();
  }

  #latestWord(
    { id, host: name, node_id: nodeId }: WiredPort,
    running: boolean | undefined,
  ): Wiring | undefined {
    // No host has a node's port. Its status is in `nodes/readiness.ts`.
    if (nodeId !== null) return undefined;
    const { directory, agents } = this.#net.fleet;
    if (name === null) return UNWIRED;
    const host = directory.byName(name);
    // An agent with no data plane says nothing of ports, and wires them as it starts their guest.
    if (!host?.report.networks.dataPlane) {
      return running === undefined ? undefined : { ...UNWIRED, status: running ? 'ACTIVE' : 'DOWN' };
    }
    const report = agents.wiringOf(host.id, id);
    return report && { status: report.wired ? 'ACTIVE' : 'DOWN', wiring_fault: report.fault ?? null };
  }

  #news(port: WiredPort, running?: boolean): Wiring | undefined {
    const word = this.#latestWord(port, running);
    return word?.status === port.status && word.wiring_fault === port.wiring_fault ? undefined : word;
  }

  async #record(tx: Transaction, ports: readonly WiredPort[], running?: boolean): Promise<void> {
    const changes = ports.flatMap((port) => {
      const wiring = this.#news(port, running);
      return wiring ? [{ port, wiring }] : [];
    });
    for (const alike of groupBy(changes, ({ wiring }) => JSON.stringify(wiring)).values()) {
      const ids = alike.map(({ port }) => port.id);
      await revisePorts(this.#net, tx, ids, alike[0].wiring);
    }
    // A host may speak again before the commit, and a review that reads the old row would see nothing to do.
    tx.afterCommit(() => this.compare(changes.map(({ port, wiring }) => ({ ...port, ...wiring }))));
  }

  async #catchUp(portIds: readonly string[]): Promise<void> {
    const { db } = this.#net;
    const ports = await db.read((reader) => wiredPorts(reader, 'id', portIds));
    const stale = ports.filter((port) => this.#news(port));
    if (stale.length === 0) return;
    const [ids, networkIds] = [stale.map((port) => port.id), stale.map((port) => port.network_id)];
    await db.write(async (tx) => {
      // So that a host's word cannot land on a port that is being bound elsewhere.
      await tx.lock('network', networkIds);
      await this.#record(tx, await wiredPorts(tx, 'id', ids));
    });
  }
}
