import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { GuestSpec, HostReport } from '../../protocol/index.ts';
import type { Driver, MachineState } from '../driver.ts';
import type { Shelf } from './journal.ts';
import { SimulatedNetwork } from './network.ts';

export const SIMULATED_HOST: HostReport = {
  hypervisor: { type: 'simulated', version: 1_000_000, accelerator: 'none' },
  cpu: { architecture: 'x86_64', model: 'simulated' },
  vcpus: 64,
  memoryMb: 256 * 1024,
  diskGb: 2048,
  reservedMemoryMb: 0,
  networks: {
    physical: 'any',
    overlay: 'shared',
    dataPlane: {
      fabrics: [{ kind: 'bridge', mappings: {}, segmentTypes: ['flat', 'vlan', 'vxlan'] }],
      gateway: true,
    },
  },
};

export const SIMULATED_ACTIONS = ['create', 'start', 'stop', 'destroy'] as const;
export type SimulatedAction = (typeof SIMULATED_ACTIONS)[number];

export interface Machine {
  readonly state: Exclude<MachineState, 'absent'>;
  readonly hostname: string;
  readonly boots: number;
}

const CONSOLE_BOOTS = 100;

/** Hardware that exists only as state, and can be told to be slow or to fail. */
export class SimulatedDriver implements Driver {
  readonly bootId = randomUUID();
  readonly network = new SimulatedNetwork();
  delayMs: number;
  failing: ReadonlySet<SimulatedAction> = new Set();
  readonly #machines: Shelf<Machine>;
  #listener: (guestId: string) => void = () => undefined;

  constructor(machines: Shelf<Machine>, delayMs: number) {
    this.#machines = machines;
    this.delayMs = delayMs;
  }

  async describeHost(): Promise<HostReport> {
    return SIMULATED_HOST;
  }

  /** Takes no time of its own, so that a boot, like any other action, takes the delay once. */
  async create({ id, hostname }: GuestSpec): Promise<void> {
    if (!this.#machines.entries.has(id)) this.#machines.set(id, { state: 'off', hostname, boots: 0 });
    this.#mayFail('create');
  }

  async start({ id, nics }: GuestSpec, signal: AbortSignal): Promise<void> {
    await this.#act('start', signal);
    const machine = this.#machines.entries.get(id);
    if (!machine) throw new Error('The guest has no disks.');
    // A later start may come before the host has a connection, and so any state.
    if (machine.boots === 0) await this.network.untilReady(nics, signal);
    this.network.plug(nics);
    if (machine.state !== 'running')
      this.#machines.set(id, { ...machine, state: 'running', boots: machine.boots + 1 });
  }

  async stop({ id, nics }: GuestSpec, _graceMs: number, signal: AbortSignal): Promise<void> {
    if ((await this.state(id)) === 'running') await this.#act('stop', signal);
    const machine = this.#machines.entries.get(id);
    if (machine) this.#machines.set(id, { ...machine, state: 'off' });
    this.network.unplug(nics);
  }

  async destroy({ id, nics }: GuestSpec): Promise<void> {
    await this.#act('destroy', undefined);
    this.#machines.set(id, null);
    this.network.unplug(nics);
  }

  async state(guestId: string): Promise<MachineState> {
    return this.#machines.entries.get(guestId)?.state ?? 'absent';
  }

  async consoleLog(guestId: string): Promise<string> {
    const machine = this.#machines.entries.get(guestId);
    if (!machine) throw new Error('The host has no such guest.');
    const lines: string[] = [];
    for (let boot = Math.max(1, machine.boots - CONSOLE_BOOTS); boot <= machine.boots; boot++) {
      lines.push(`Simulated guest, boot ${boot}\n`, `${machine.hostname} login:\n`);
    }
    return lines.join('');
  }

  watch(listener: (guestId: string) => void): void {
    this.#listener = listener;
  }

  async close(): Promise<void> {
    this.#listener = () => undefined;
  }

  /** As if someone had typed `poweroff` in the guest. Tells whether it was running. */
  shutDownFromInside(guestId: string): boolean {
    const machine = this.#machines.entries.get(guestId);
    if (machine?.state !== 'running') return false;
    this.#machines.set(guestId, { ...machine, state: 'halted' });
    this.#listener(guestId);
    return true;
  }

  async #act(action: SimulatedAction, signal: AbortSignal | undefined): Promise<void> {
    if (this.delayMs > 0) await delay(this.delayMs, undefined, { signal });
    this.#mayFail(action);
  }

  #mayFail(action: SimulatedAction): void {
    if (this.failing.has(action)) throw new Error(`The simulated host was told to fail every ${action}.`);
  }
}
