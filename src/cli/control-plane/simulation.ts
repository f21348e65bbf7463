import path from 'node:path';
import type { Duplex } from 'node:stream';
import { Journal, type Shelf, SIMULATED_HOST, SimulatedHost } from '../../agent/index.ts';
import type { SimulatedRack } from '../../baremetal/index.ts';
import type { Fleet } from '../../fleet/index.ts';
import { ApiError, batchesOf, type Platform, StartupError } from '../../platform/index.ts';
import type { Channel, ControlMessage, PciDevice } from '../../protocol/index.ts';
import { type DeviceCounts, simulatedDevices } from './simulated-devices.ts';

export const LONGEST_DELAY_MS = 120_000;

const ADDRESS = '127.0.0.1';
const HOSTS_PER_TRANSACTION = 500;

export interface Simulate {
  readonly hosts: number;
  readonly nodes?: number | undefined;
  readonly delayMs: number;
  /** For each of those hosts. Without it, they keep the devices that they have. */
  readonly devices?: DeviceCounts | undefined;
}

/** Runs an agent inside this process for every simulated host that the database knows, and keeps the nodes' state. */
export class Simulation {
  readonly #platform: Platform;
  readonly #fleet: Fleet;
  readonly #rack: SimulatedRack;
  readonly #running = new Map<string, SimulatedHost>();
  #startedWithNodes = false;
  #journal: Journal | undefined;
  /** Devices that were set through the API, by host. They outlast the options of later starts. */
  #fitted: Shelf<readonly PciDevice[]> | undefined;

  constructor(platform: Platform, fleet: Fleet, rack: SimulatedRack) {
    this.#rack = rack;
    this.#platform = platform;
    this.#fleet = fleet;
    fleet.hosts.deleting.register(async (tx, host) => tx.afterCommit(() => this.#scrap(host.id)));
  }

  get hasMachines(): boolean {
    return this.#running.size > 0 || this.#startedWithNodes;
  }

  byName(name: string): SimulatedHost | undefined {
    return this.#running.get(this.#fleet.directory.byName(name)?.id ?? '');
  }

  /** The control plane hears of them when the host next connects, so one that is online reconnects. */
  async fitDevices(name: string, devices: readonly PciDevice[]): Promise<void> {
    const id = this.#fleet.directory.byName(name)?.id ?? '';
    const host = this.#running.get(id);
    if (!host) return;
    this.#fitted?.set(id, devices);
    host.driver.devices = devices;
    if (!host.online) return;
    await host.goOffline();
    await host.goOnline();
  }

  async start({ hosts: count, nodes = 0, delayMs, devices: counts }: Simulate): Promise<void> {
    await this.#rack.start(nodes, delayMs, () => this.#openJournal().shelf('nodes'));
    this.#startedWithNodes = await this.#rack.hasNodes();
    const names = Array.from({ length: count }, (_, index) => `h${index + 1}`);
    await this.#enrol(names);
    const hosts = this.#fleet.directory.all().filter((host) => host.simulated);
    if (hosts.length === 0) return;

    const journal = this.#openJournal();
    this.#fitted = journal.shelf('devices');
    const asked = new Map(counts && names.map((name) => [name, simulatedDevices(counts)]));
    // Their failures are staged, and the control plane already reports them.
    const log = this.#platform.log.child({}, { level: 'error' });
    for (const { id, name, report } of hosts) {
      const connect = (channel: Channel<ControlMessage>): void =>
        this.#fleet.agents.accept(id, channel, ADDRESS);
      const joinPipe = (pipe: string, channel: string): Promise<Duplex> =>
        this.#fleet.pipes.join(id, pipe, channel);
      const host = new SimulatedHost({ id, journal, delayMs, log, connect, joinPipe });
      host.driver.devices = this.#fitted.entries.get(id) ?? asked.get(name) ?? report.devices ?? [];
      this.#running.set(id, host);
    }
    await Promise.all([...this.#running.values()].map((host) => host.start()));
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#running.values()].map((host) => host.stop()));
    this.#journal?.close();
  }

  #openJournal(): Journal {
    this.#journal ??= new Journal(path.join(this.#platform.dataDir, 'simulated.jsonl'));
    return this.#journal;
  }

  async #enrol(names: readonly string[]): Promise<void> {
    const { directory, hosts } = this.#fleet;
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
    if (this.#fitted?.entries.has(hostId)) this.#fitted.set(hostId, null);
    host?.scrap().catch((error) => this.#platform.log.error({ err: error }, 'Cannot scrap a simulated host'));
  }
}
