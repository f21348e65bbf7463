import { mkdir, open, rm } from 'node:fs/promises';
import path from 'node:path';
import type { Logger } from 'pino';
import type { GuestSpec, HostReport } from '../../protocol/index.ts';
import type { Accounts } from '../accounts.ts';
import type { Driver, MachineState } from '../driver.ts';
import { readJson, replaceFile, syncToDisk } from '../files.ts';
import type { HostNetwork } from '../network/host-network.ts';
import { hostBootId } from '../process.ts';
import { FIRST_INHERITED_FD } from '../programs.ts';
import { createDisks, DISKS, type DiskName, disksOf } from './disks/guest-disks.ts';
import type { ImageCache } from './disks/image-cache.ts';
import { accountFor } from './host/accelerator.ts';
import { measureHost, type QemuBuild } from './host/report.ts';
import { type Accelerator, checkHardware, guestArguments } from './machine/command-line.ts';
import { Machine } from './machine/machine.ts';
import { listenForMonitor } from './machine/monitor-socket.ts';

const CONSOLE_INTERVAL_MS = 10_000;
const SWEEP_INTERVAL_MS = 3600_000;

export interface QemuHost {
  /** Holds a directory for each guest. Only the agent can enter it. */
  readonly guestsDir: string;
  readonly qemu: QemuBuild;
  readonly accelerator: Accelerator;
  readonly accounts: Accounts;
  readonly images: ImageCache;
  readonly network: HostNetwork;
  readonly wiringTimeoutMs: number;
  readonly log: Logger;
}

/** Written last, so a guest that has one has all of its disks. */
interface Definition {
  readonly machineType: string;
}

export class QemuDriver implements Driver {
  readonly bootId = hostBootId();
  readonly network: HostNetwork;
  readonly #host: QemuHost;
  readonly #machines = new Map<string, Machine>();
  readonly #listeners: ((guestId: string) => void)[] = [];
  readonly #timers: NodeJS.Timeout[];

  constructor(host: QemuHost) {
    this.#host = host;
    this.network = host.network;
    this.#timers = [
      this.#repeat(CONSOLE_INTERVAL_MS, () => this.#tendLogs()),
      this.#repeat(SWEEP_INTERVAL_MS, () => host.images.sweep(Date.now())),
    ];
  }

  async describeHost(): Promise<HostReport> {
    const { guestsDir, qemu, accelerator, network } = this.#host;
    return {
      ...(await measureHost(guestsDir)),
      hypervisor: { type: 'QEMU', version: qemu.version, accelerator },
      networks: network.reach,
    };
  }

  async create(spec: GuestSpec, signal: AbortSignal): Promise<void> {
    if (await this.#definition(spec.id)) return;
    checkHardware(spec);
    const { guestsDir, images, accounts, qemu } = this.#host;
    const dir = this.#dir(spec.id);
    await rm(dir, { recursive: true, force: true });
    await mkdir(dir, { mode: 0o700 });
    await createDisks(spec, dir, { images, account: accounts(spec.id) }, signal);
    const definition: Definition = { machineType: qemu.machineType };
    await replaceFile(this.#definitionFile(spec.id), JSON.stringify(definition));
    await syncToDisk(guestsDir);
  }

  start(spec: GuestSpec, signal: AbortSignal): Promise<void> {
    return this.#boot(spec, () => this.network.untilWired(spec.nics, this.#host.wiringTimeoutMs, signal));
  }

  /** A port that cannot be wired yet carries nothing until it can, which is better than a guest that stays down. */
  resume(spec: GuestSpec): Promise<void> {
    return this.#boot(spec, () => this.network.reconcile());
  }

  async stop(spec: GuestSpec, graceMs: number, signal: AbortSignal): Promise<void> {
    await this.#machine(spec.id).shutDown(graceMs, signal);
    await this.#powerOff(spec);
  }

  async destroy(spec: GuestSpec): Promise<void> {
    await this.#powerOff(spec);
    await rm(this.#definitionFile(spec.id), { force: true });
    await this.#machine(spec.id).release();
    this.#machines.delete(spec.id);
    await rm(this.#dir(spec.id), { recursive: true, force: true });
  }

  async state(guestId: string): Promise<MachineState> {
    return (await this.#definition(guestId)) ? this.#machine(guestId).power() : 'absent';
  }

  async consoleLog(guestId: string): Promise<string> {
    return (await this.#definition(guestId)) ? this.#machine(guestId).consoleLog() : '';
  }

  watch(listener: (guestId: string) => void): void {
    this.#listeners.push(listener);
  }

  async close(): Promise<void> {
    for (const timer of this.#timers) clearInterval(timer);
    await Promise.all([...this.#machines.values()].map((machine) => machine.release()));
    await this.network.close();
  }

  async #boot(spec: GuestSpec, wire: () => Promise<void>): Promise<void> {
    const definition = await this.#definition(spec.id);
    if (!definition) throw new Error('The guest has no disks on this host.');
    const machine = this.#machine(spec.id);
    if ((await machine.power()) === 'running') return;
    await this.#powerOff(spec);
    try {
      await this.#spawn(spec, definition, wire);
      await machine.powerOn();
    } catch (error) {
      await this.#powerOff(spec);
      throw error;
    }
  }

  /** Opens all that QEMU will use, and hands it over. */
  async #spawn(spec: GuestSpec, definition: Definition, wire: () => Promise<void>): Promise<void> {
    const { accelerator, accounts, network } = this.#host;
    const dir = this.#dir(spec.id);
    const opened: { readonly fd: number; close(): Promise<void> }[] = [];
    const inherit = (resource: (typeof opened)[number]): number =>
      FIRST_INHERITED_FD + opened.push(resource) - 1;
    try {
      const monitor = inherit(await listenForMonitor(dir));
      const disks = new Map<DiskName, number>();
      for (const name of disksOf(spec)) {
        const { file, writable } = DISKS[name];
        disks.set(name, inherit(await open(path.join(dir, file), writable ? 'r+' : 'r')));
      }
      const taps: number[] = [];
      for (const nic of spec.nics) taps.push(inherit(await network.plug(spec.id, nic)));
      await wire();
      const args = guestArguments(spec, definition.machineType, accelerator, { monitor, disks, taps });
      const fds = opened.map((resource) => resource.fd);
      await this.#machine(spec.id).spawn(args, accountFor(accelerator, accounts(spec.id)), fds);
    } finally {
      await Promise.all(opened.map((resource) => resource.close()));
    }
  }

  async #powerOff(spec: GuestSpec): Promise<void> {
    await this.#machine(spec.id).terminate();
    await this.network.unplug(spec.id, spec.nics);
  }

  async #tendLogs(): Promise<void> {
    const machines = [...this.#machines.values()];
    await Promise.all(machines.flatMap((machine) => [machine.collectConsole(), machine.trimMessages()]));
  }

  /** A round is skipped while the last one is still at work. */
  #repeat(intervalMs: number, chore: () => Promise<void>): NodeJS.Timeout {
    let busy = false;
    const round = async (): Promise<void> => {
      if (busy) return;
      busy = true;
      await chore().catch((err) => this.#host.log.warn({ err }, 'A periodic task failed'));
      busy = false;
    };
    return setInterval(round, intervalMs).unref();
  }

  #machine(guestId: string): Machine {
    let machine = this.#machines.get(guestId);
    if (!machine) {
      machine = new Machine(this.#dir(guestId), this.#host.log.child({ guestId }), () => {
        this.#noticeLostTaps(guestId).catch((err) => this.#host.log.warn({ err }, 'Cannot watch QEMU end'));
        for (const listener of this.#listeners) listener(guestId);
      });
      this.#machines.set(guestId, machine);
    }
    return machine;
  }

  async #noticeLostTaps(guestId: string): Promise<void> {
    if (await this.#machines.get(guestId)?.endsSoon()) await this.network.reconcile();
  }

  #definition(guestId: string): Promise<Definition | undefined> {
    return readJson(this.#definitionFile(guestId));
  }

  #definitionFile(guestId: string): string {
    return path.join(this.#dir(guestId), 'machine.json');
  }

  /** Every call passes through here, so an id is safe in paths and in QEMU's options. */
  #dir(guestId: string): string {
    if (!/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(guestId))
      throw new Error('A guest id must be a UUID.');
    return path.join(this.#host.guestsDir, guestId);
  }
}
