import type { Duplex } from 'node:stream';
import type { Diagnostics, GuestSpec, HostReport, MoveProgress, Nic, Rescue } from '../../protocol/index.ts';
import type { Abilities, Driver, MachineState, Pipe } from '../driver.ts';
import type { HostNetwork } from '../network/host-network.ts';
import { hostBootId } from '../process.ts';
import { diagnostics } from './actions/diagnostics.ts';
import * as diskChanges from './actions/disk-changes.ts';
import { setNics } from './actions/nics.ts';
import * as power from './actions/power.ts';
import { snapshot } from './actions/snapshot.ts';
import { MIB } from './disks/guest-disks.ts';
import { Guest } from './guest.ts';
import type { QemuHost } from './host/qemu-host.ts';
import { measureHost } from './host/report.ts';
import { Progress } from './move/progress.ts';
import { receive } from './move/receive.ts';
import { type Departure, send } from './move/send.ts';

const CONSOLE_INTERVAL_MS = 10_000;
const SWEEP_INTERVAL_MS = 3600_000;

export class QemuDriver implements Driver, Omit<Abilities, 'setPassword' | 'cleanDevice'> {
  readonly bootId = hostBootId();
  readonly network: HostNetwork;
  readonly #host: QemuHost;
  readonly #guests = new Map<string, Guest>();
  readonly #departures = new Map<string, Departure>();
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
    const { guestsDir, qemu, processor, network } = this.#host;
    return {
      ...(await measureHost(guestsDir, processor)),
      hypervisor: { type: 'QEMU', version: qemu.version, accelerator: processor.accelerator },
      networks: network.reach,
    };
  }

  create(spec: GuestSpec, signal: AbortSignal): Promise<void> {
    return diskChanges.create(this.#guest(spec.id), spec, signal);
  }

  start(spec: GuestSpec, signal: AbortSignal): Promise<void> {
    const guest = this.#guest(spec.id);
    return power.start(guest, spec, () => guest.untilWired(spec.nics, signal), signal);
  }

  /** A port that cannot be wired yet carries nothing until it can, which is better than a guest that stays down. */
  resume(spec: GuestSpec): Promise<void> {
    return power.start(
      this.#guest(spec.id),
      spec,
      () => this.network.reconcile(),
      new AbortController().signal,
    );
  }

  stop(spec: GuestSpec, graceMs: number, signal: AbortSignal): Promise<void> {
    return power.stop(this.#guest(spec.id), spec, graceMs, signal);
  }

  async destroy(spec: GuestSpec): Promise<void> {
    const guest = this.#guest(spec.id);
    await guest.erase(spec);
    this.#guests.delete(spec.id);
    await guest.release();
  }

  pause(spec: GuestSpec): Promise<void> {
    return power.pause(this.#guest(spec.id));
  }

  unpause(spec: GuestSpec): Promise<void> {
    return power.unpause(this.#guest(spec.id));
  }

  suspend(spec: GuestSpec, signal: AbortSignal): Promise<void> {
    return power.suspend(this.#guest(spec.id), spec, signal);
  }

  async crashDump(spec: GuestSpec): Promise<void> {
    const monitor = await this.#guest(spec.id).machine.monitor();
    await monitor.execute('inject-nmi');
  }

  rebuild(spec: GuestSpec, signal: AbortSignal): Promise<void> {
    return diskChanges.rebuild(this.#guest(spec.id), spec, signal);
  }

  rescue(spec: GuestSpec, rescue: Rescue, signal: AbortSignal): Promise<void> {
    return diskChanges.rescue(this.#guest(spec.id), spec, rescue, signal);
  }

  unrescue(spec: GuestSpec): Promise<void> {
    return diskChanges.unrescue(this.#guest(spec.id), spec);
  }

  snapshot(spec: GuestSpec, pipe: Pipe, signal: AbortSignal): Promise<void> {
    return snapshot(this.#guest(spec.id), spec, pipe, signal);
  }

  setNics(spec: GuestSpec, nics: readonly Nic[], signal: AbortSignal): Promise<void> {
    return setNics(this.#guest(spec.id), spec, nics, signal);
  }

  resize(spec: GuestSpec, signal: AbortSignal): Promise<void> {
    return diskChanges.resize(this.#guest(spec.id), spec, signal);
  }

  confirmResize(spec: GuestSpec): Promise<void> {
    return diskChanges.confirmResize(this.#guest(spec.id), spec);
  }

  revertResize(spec: GuestSpec): Promise<void> {
    return diskChanges.revertResize(this.#guest(spec.id), spec);
  }

  async send(spec: GuestSpec, live: boolean, pipe: Pipe, signal: AbortSignal): Promise<void> {
    const progress = new Progress(live ? spec.memoryMb * MIB : 0);
    const departure = { guest: this.#guest(spec.id), spec, live, progress };
    this.#departures.set(spec.id, departure);
    try {
      await send(departure, pipe, signal);
    } finally {
      this.#departures.delete(spec.id);
    }
  }

  receive(spec: GuestSpec, live: boolean, pipe: Pipe, signal: AbortSignal): Promise<void> {
    return receive({ guest: this.#guest(spec.id), spec, live }, pipe, signal);
  }

  proceed(spec: GuestSpec, paused: boolean): Promise<void> {
    return power.proceed(this.#guest(spec.id), paused);
  }

  async moveProgress(guestId: string): Promise<MoveProgress> {
    return (this.#departures.get(guestId)?.progress ?? new Progress(0)).report;
  }

  async finishMove(guestId: string): Promise<void> {
    const departure = this.#departures.get(guestId);
    if (!departure?.live) return;
    const monitor = await departure.guest.machine.monitor();
    // If the move has ended meanwhile, nothing would let the guest run again.
    if (this.#departures.get(guestId) === departure) await monitor.execute('stop');
  }

  diagnostics(guestId: string): Promise<Diagnostics> {
    return diagnostics(this.#guest(guestId));
  }

  async openSerial(guestId: string): Promise<Duplex> {
    const { machine, serialPort } = this.#guest(guestId);
    await machine.monitor();
    return serialPort.open();
  }

  state(guestId: string): Promise<MachineState> {
    return this.#guest(guestId).state();
  }

  async consoleLog(guestId: string): Promise<string> {
    const guest = this.#guest(guestId);
    return (await guest.exists()) ? guest.machine.consoleLog() : '';
  }

  watch(listener: (guestId: string) => void): void {
    this.#listeners.push(listener);
  }

  async close(): Promise<void> {
    for (const timer of this.#timers) clearInterval(timer);
    await Promise.all([...this.#guests.values()].map((guest) => guest.release()));
    await this.network.close();
  }

  async #tendLogs(): Promise<void> {
    const machines = [...this.#guests.values()].map(({ machine }) => machine);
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

  #guest(guestId: string): Guest {
    let guest = this.#guests.get(guestId);
    if (!guest) {
      guest = new Guest(guestId, this.#host, () => {
        this.#noticeLostTaps(guestId).catch((err) => this.#host.log.warn({ err }, 'Cannot watch QEMU end'));
        for (const listener of this.#listeners) listener(guestId);
      });
      this.#guests.set(guestId, guest);
    }
    return guest;
  }

  async #noticeLostTaps(guestId: string): Promise<void> {
    if (await this.#guests.get(guestId)?.machine.endsSoon()) await this.network.reconcile();
  }
}
