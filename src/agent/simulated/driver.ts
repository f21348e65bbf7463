import { randomUUID } from 'node:crypto';
import { type Duplex, PassThrough } from 'node:stream';
import { finished } from 'node:stream/promises';
import {
  type Diagnostics,
  type GuestSpec,
  type HostReport,
  type MoveProgress,
  type Nic,
  type PciDevice,
  type Rescue,
  SNAPSHOT_CHANNEL,
} from '../../protocol/index.ts';
import type { Abilities, Driver, MachineState, Pipe } from '../driver.ts';
import { StagedFaults } from './faults.ts';
import type { Shelf } from './journal.ts';
import {
  consoleLogOf,
  diagnosticsOf,
  isInMemory,
  type Machine,
  newMachine,
  nicsOf,
  shapeOf,
} from './machine.ts';
import { SimulatedNetwork } from './network.ts';

export { SIMULATED_ACTIONS } from './faults.ts';
export type { Machine } from './machine.ts';

export const SIMULATED_HOST: HostReport = {
  hypervisor: {
    type: 'simulated',
    version: 1_000_000,
    accelerator: 'none',
    snapshotFormat: 'raw',
    setsPasswords: true,
  },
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

const MIB = 1024 ** 2;
const SNAPSHOT_BYTES = 4096;
const MACHINE_CHANNEL = 'machine';

async function readAll(stream: Duplex): Promise<string> {
  const chunks: Buffer[] = [];
  stream.on('data', (chunk) => chunks.push(chunk));
  await finished(stream, { writable: false });
  return Buffer.concat(chunks).toString();
}

function writeAll(stream: Duplex, data: Buffer | string): Promise<void> {
  return finished(stream.end(data), { readable: false });
}

/** Hardware that exists only as state, and can be told to be slow or to fail. */
export class SimulatedDriver extends StagedFaults implements Driver, Abilities {
  readonly bootId = randomUUID();
  readonly network = new SimulatedNetwork();
  devices: readonly PciDevice[] = [];
  cpuFeatures: readonly string[] | undefined;
  readonly #machines: Shelf<Machine>;
  readonly #sending = new Map<string, AbortController>();
  #listener: (guestId: string) => void = () => undefined;

  constructor(machines: Shelf<Machine>, delayMs: number) {
    super(delayMs);
    this.#machines = machines;
  }

  async describeHost(): Promise<HostReport> {
    return {
      ...SIMULATED_HOST,
      ...(this.cpuFeatures && { cpu: { ...SIMULATED_HOST.cpu, features: [...this.cpuFeatures] } }),
      ...(this.devices.length > 0 && { devices: [...this.devices] }),
    };
  }

  /** Takes no time of its own, so that a boot, like any other action, takes the delay once. */
  async create(spec: GuestSpec, signal?: AbortSignal): Promise<void> {
    if (!this.#machines.entries.has(spec.id)) this.#machines.set(spec.id, newMachine(spec));
    await this.act('create', signal, 0);
  }

  async start({ id, nics }: GuestSpec, signal: AbortSignal): Promise<void> {
    await this.act('start', signal);
    // A later start may come before the host has a connection, and so any state.
    if (this.#machine(id).boots === 0) await this.network.untilReady(nics, signal);
    const machine = this.#machine(id);
    this.#checkDevicesFree(id, machine);
    this.network.plug(nics);
    if (isInMemory(machine)) return;
    this.#change(id, { state: 'running', boots: machine.boots + (machine.state === 'suspended' ? 0 : 1) });
  }

  async stop({ id, nics }: GuestSpec, _graceMs: number, signal: AbortSignal): Promise<void> {
    if (isInMemory(this.#machines.entries.get(id))) await this.act('stop', signal);
    if (this.#machines.entries.has(id)) this.#change(id, { state: 'off' });
    this.network.unplug(nics);
  }

  async destroy({ id, nics }: GuestSpec): Promise<void> {
    await this.act('destroy', undefined);
    this.#machines.set(id, null);
    this.network.unplug(nics);
  }

  async pause({ id }: GuestSpec): Promise<void> {
    await this.act('pause', undefined);
    this.#changeInMemory(id, 'paused');
  }

  async unpause({ id }: GuestSpec): Promise<void> {
    await this.act('pause', undefined);
    this.#changeInMemory(id, 'running');
  }

  async suspend({ id, nics }: GuestSpec, signal: AbortSignal): Promise<void> {
    await this.act('suspend', signal);
    if (this.#machine(id).state !== 'suspended') this.#changeInMemory(id, 'suspended');
    this.network.unplug(nics);
  }

  async crashDump({ id }: GuestSpec): Promise<void> {
    await this.act('signal', undefined);
    this.#inMemory(id);
  }

  /** A simulated guest has no accounts, so all that matters is that it can be reached. */
  setPassword(spec: GuestSpec): Promise<void> {
    return this.crashDump(spec);
  }

  async rebuild(spec: GuestSpec, signal: AbortSignal): Promise<void> {
    await this.act('rebuild', signal);
    this.#machines.set(spec.id, newMachine(spec));
  }

  async rescue({ id }: GuestSpec, { image }: Rescue, signal: AbortSignal): Promise<void> {
    await this.act('rescue', signal);
    this.#change(id, { rescueImageId: image.id });
  }

  async unrescue({ id }: GuestSpec): Promise<void> {
    if (this.#machine(id).rescueImageId === undefined) return;
    await this.act('rescue', undefined);
    this.#change(id, { rescueImageId: undefined });
  }

  async snapshot({ id }: GuestSpec, pipe: Pipe, signal: AbortSignal): Promise<void> {
    const image = Buffer.alloc(SNAPSHOT_BYTES);
    image.write(`The disk of simulated guest ${id}, made from image ${this.#machine(id).imageId}\n`);
    const channel = await pipe(SNAPSHOT_CHANNEL);
    channel.write(image.subarray(0, SNAPSHOT_BYTES / 2));
    await this.act('snapshot', signal);
    await writeAll(channel, image.subarray(SNAPSHOT_BYTES / 2));
  }

  async setNics({ id, nics: before }: GuestSpec, nics: readonly Nic[], signal: AbortSignal): Promise<void> {
    await this.act('plug', signal);
    if (isInMemory(this.#machine(id))) {
      await this.network.untilReady(nics, signal);
      this.network.unplug(before.filter(({ portId }) => !nics.some((nic) => nic.portId === portId)));
      this.network.plug(nics);
    }
    this.#change(id, { nics: nicsOf({ nics }) });
  }

  async resize(spec: GuestSpec, signal: AbortSignal): Promise<void> {
    await this.act('resize', signal);
    this.#change(spec.id, shapeOf(spec));
  }

  confirmResize(): Promise<void> {
    return this.act('confirm', undefined);
  }

  async revertResize(spec: GuestSpec): Promise<void> {
    await this.act('revert', undefined);
    this.#change(spec.id, shapeOf(spec));
  }

  async send({ id }: GuestSpec, live: boolean, pipe: Pipe, signal: AbortSignal): Promise<void> {
    const channel = await pipe(MACHINE_CHANNEL);
    const hurry = new AbortController();
    this.#sending.set(id, hurry);
    try {
      await this.act('send', AbortSignal.any([signal, hurry.signal]));
    } catch (error) {
      if (signal.aborted || !hurry.signal.aborted) throw error;
    } finally {
      this.#sending.delete(id);
    }
    if (live) this.#changeInMemory(id, 'paused');
    await writeAll(channel, JSON.stringify(this.#machine(id)));
    if ((await readAll(channel)) === '') throw new Error('The other host did not take the guest.');
  }

  async receive(spec: GuestSpec, live: boolean, pipe: Pipe, signal: AbortSignal): Promise<void> {
    const channel = await pipe(MACHINE_CHANNEL);
    const machine: Machine = JSON.parse(await readAll(channel));
    await this.act('receive', signal, 0);
    if (live) {
      await this.network.untilReady(spec.nics, signal);
      this.network.plug(spec.nics);
    }
    this.#machines.set(spec.id, { ...machine, ...shapeOf(spec), state: live ? 'paused' : 'off' });
    await writeAll(channel, 'taken');
  }

  async proceed({ id }: GuestSpec, paused: boolean, signal: AbortSignal): Promise<void> {
    await this.act('proceed', signal, 0);
    this.#changeInMemory(id, paused ? 'paused' : 'running');
  }

  async moveProgress(guestId: string): Promise<MoveProgress> {
    const totalBytes = (this.#machine(guestId).memoryMb ?? 0) * MIB;
    const remainingBytes = this.#sending.has(guestId) ? totalBytes : 0;
    return { memory: { totalBytes, remainingBytes }, disk: { totalBytes: 0, remainingBytes: 0 } };
  }

  async finishMove(guestId: string): Promise<void> {
    this.#sending.get(guestId)?.abort();
  }

  async diagnostics(guestId: string): Promise<Diagnostics> {
    return diagnosticsOf(this.#inMemory(guestId));
  }

  /** It shows a prompt, and echoes what is typed. */
  async openSerial(guestId: string): Promise<Duplex> {
    const port = new PassThrough();
    port.write(`${this.#inMemory(guestId).hostname} login: `);
    return port;
  }

  async cleanDevice(address: string): Promise<void> {
    await this.act('clean', undefined);
    if (!this.devices.some((device) => device.address === address)) {
      throw new Error(`The host has no device ${address}.`);
    }
  }

  async state(guestId: string): Promise<MachineState> {
    return this.#machines.entries.get(guestId)?.state ?? 'absent';
  }

  async consoleLog(guestId: string): Promise<string> {
    return consoleLogOf(this.#machine(guestId));
  }

  watch(listener: (guestId: string) => void): void {
    this.#listener = listener;
  }

  async close(): Promise<void> {
    this.#listener = () => undefined;
  }

  /** As if someone had typed `poweroff` in the guest. Tells whether it was running. */
  shutDownFromInside(guestId: string): boolean {
    if (this.#machines.entries.get(guestId)?.state !== 'running') return false;
    this.#change(guestId, { state: 'halted' });
    this.#listener(guestId);
    return true;
  }

  #machine(guestId: string): Machine {
    const machine = this.#machines.entries.get(guestId);
    if (!machine) throw new Error('The guest has no disks.');
    return machine;
  }

  #inMemory(guestId: string): Machine {
    const machine = this.#machine(guestId);
    if (!isInMemory(machine)) throw new Error('The guest is not running.');
    return machine;
  }

  #change(guestId: string, change: Partial<Machine>): void {
    this.#machines.set(guestId, { ...this.#machine(guestId), ...change });
  }

  #changeInMemory(guestId: string, state: Machine['state']): void {
    this.#machines.set(guestId, { ...this.#inMemory(guestId), state });
  }

  #checkDevicesFree(guestId: string, { devices = [] }: Machine): void {
    if (devices.length === 0) return;
    for (const [otherId, other] of this.#machines.entries) {
      const shared = other.devices?.find((address) => devices.includes(address));
      if (shared && otherId !== guestId && isInMemory(other)) throw new Error(`Device ${shared} is in use.`);
    }
  }
}
