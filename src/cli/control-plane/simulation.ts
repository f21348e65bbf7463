import path from 'node:path';
import type { Duplex } from 'node:stream';
import { Journal, SIMULATED_HOST, SimulatedHost } from '../../agent/index.ts';
import type { Fleet } from '../../fleet/index.ts';
import { ApiError, batchesOf, type Platform, StartupError } from '../../platform/index.ts';
import type { Channel, ControlMessage } from '../../protocol/index.ts';

export const LONGEST_DELAY_MS = 120_000;

const ADDRESS = '127.0.0.1';
const HOSTS_PER_TRANSACTION = 500;

export interface Simulate {
  readonly hosts: number;
  readonly delayMs: number;
}

/** Runs an agent inside this process for every simulated host that the database knows. */
export class Simulation {
  readonly #platform: Platform;
  readonly #fleet: Fleet;
  readonly #running = new Map<string, SimulatedHost>();
  #journal: Journal | undefined;

  constructor(platform: Platform, fleet: Fleet) {
    this.#platform = platform;
    this.#fleet = fleet;
    fleet.hosts.deleting.register(async (tx, host) => tx.afterCommit(() => this.#scrap(host.id)));
  }

  byName(name: string): SimulatedHost | undefined {
    return this.#running.get(this.#fleet.directory.byName(name)?.id ?? '');
  }

  async start({ hosts: count, delayMs }: Simulate): Promise<void> {
    await this.#enrol(count);
    const hosts = this.#fleet.directory.all().filter((host) => host.simulated);
    if (hosts.length === 0) return;

    const journal = new Journal(path.join(this.#platform.dataDir, 'simulated.jsonl'));
    this.#journal = journal;
    // Their failures are staged, and the control plane already reports them.
    const log = this.#platform.log.child({}, { level: 'error' });
    for (const { id } of hosts) {
      const connect = (channel: Channel<ControlMessage>): void =>
        this.#fleet.agents.accept(id, channel, ADDRESS);
      const joinPipe = (pipe: string, channel: string): Promise<Duplex> =>
        this.#fleet.pipes.join(id, pipe, channel);
      this.#running.set(id, new SimulatedHost({ id, journal, delayMs, log, connect, joinPipe }));
    }
    await Promise.all([...this.#running.values()].map((host) => host.start()));
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#running.values()].map((host) => host.stop()));
    this.#journal?.close();
  }

  async #enrol(count: number): Promise<void> {
    const { directory, hosts } = this.#fleet;
    const names = Array.from({ length: count }, (_, index) => `h${index + 1}`);
    const missing = names.filter((name) => !directory.byName(name)?.simulated);
    try {
      for (const batch of batchesOf(missing, HOSTS_PER_TRANSACTION)) {
        await this.#platform.db.write(async (tx) => {
          await tx.lock('host', batch);
          await tx.lock('provider-name', batch);
          for (const name of batch)
            await hosts.enrol(tx, { name, report: SIMULATED_HOST, address: ADDRESS, secretHash: null });
        });
      }
    } catch (error) {
      throw error instanceof ApiError
        ? new StartupError(`Cannot add the simulated hosts. ${error.message}`)
        : error;
    }
  }

  #scrap(hostId: string): void {
    const host = this.#running.get(hostId);
    this.#running.delete(hostId);
    host?.scrap().catch((error) => this.#platform.log.error({ err: error }, 'Cannot scrap a simulated host'));
  }
}
