import { PassThrough } from 'node:stream';
import { type Clock, sleep } from '../../platform/index.ts';
import { type Bmc, BmcRefusal, type BootChoice, type Power } from '../bmc/bmc.ts';
import type { Ramdisk } from '../ramdisk/ramdisk.ts';
import { IDLE_RAMDISK } from './pretend-ramdisk.ts';

export const MACHINE_ACTIONS = [
  'read',
  'on',
  'off',
  'shutdown',
  'boot-device',
  'ramdisk',
  'write',
  'erase',
  'inspect',
] as const;
export type MachineAction = (typeof MACHINE_ACTIONS)[number];

export const SIMULATED_PROPERTIES = { cpus: 64, memory_mb: 262_144, local_gb: 2048, cpu_arch: 'x86_64' };
const BMC_TIMEOUT_MS = 20_000;

/** What the hardware really holds. */
export interface MachineState {
  readonly power: Power;
  /** A command that the BMC has taken, and when it will have been carried out. */
  readonly pending: { readonly power: Power; readonly at: number } | null;
  readonly boot: BootChoice | null;
  /** The device that it last started from. */
  readonly bootedFrom?: string | undefined;
  /** How often it has been powered on. */
  readonly boots: number;
  /** The source of the image that its disk has. */
  readonly disk: string | null;
}

export const NEW_MACHINE: MachineState = {
  power: 'power off',
  pending: null,
  boot: null,
  boots: 0,
  disk: null,
};

/** A node's imaginary hardware, whose BMC takes a command at once and carries it out later. */
export class SimulatedMachine {
  delayMs: number;
  /** False makes the BMC unreachable. */
  online = true;
  failing: ReadonlySet<MachineAction> = new Set();
  /** The BMC takes these commands, and nothing comes of them. */
  ignoring: ReadonlySet<MachineAction> = new Set();
  /** The BMC takes this many power commands without answering. */
  repliesToLose = 0;
  /** What is stalled now stays so, while later actions go ahead. */
  holding = false;
  readonly #clock: Clock;
  readonly #store: (state: MachineState) => void;
  readonly #stalled = new Map<AbortController, MachineAction>();
  #stalling: ReadonlySet<MachineAction> = new Set();
  #state: MachineState;

  constructor(clock: Clock, delayMs: number, state: MachineState, store: (state: MachineState) => void) {
    this.#clock = clock;
    this.delayMs = delayMs;
    this.#state = state;
    this.#store = store;
  }

  get state(): MachineState {
    const { pending } = this.#state;
    if (pending && pending.at <= this.#clock.now()) this.pressButton(pending.power);
    return this.#state;
  }

  get stalling(): MachineAction[] {
    return [...this.#stalling];
  }

  get stalled(): MachineAction[] {
    return [...this.#stalled.values()];
  }

  stall(actions: readonly MachineAction[]): void {
    this.#stalling = new Set(actions);
    if (this.holding) return;
    for (const [waiting, action] of this.#stalled) {
      if (!this.#stalling.has(action)) waiting.abort();
    }
  }

  pressButton(power: Power): void {
    const isBoot = power === 'power on' && this.#state.power === 'power off';
    const boot = { boots: this.#state.boots + 1, bootedFrom: this.#state.boot?.device };
    this.#change({ power, pending: null, ...(isBoot && boot) });
  }

  readonly bmc: Bmc = {
    bootDevices: ['pxe', 'disk', 'cdrom', 'bios'],
    readPower: async (signal) => {
      // Read before any stall, which then makes the answer an old one.
      const { power } = this.state;
      await this.#reachBmc('read', signal);
      return power;
    },
    switchPower: async (command, signal) => {
      const action = ({ 'power on': 'on', 'power off': 'off', 'soft power off': 'shutdown' } as const)[
        command
      ];
      await this.#reachBmc(action, signal);
      const power = action === 'on' ? 'power on' : 'power off';
      if (!this.ignoring.has(action) && this.state.pending?.power !== power) {
        this.#change({ pending: { power, at: this.#clock.now() + this.delayMs } });
      }
      if (this.repliesToLose === 0) return;
      this.repliesToLose--;
      throw new Error('The BMC did not answer.');
    },
    readBootDevice: async (signal) => {
      await this.#reachBmc('read', signal);
      return this.state.boot;
    },
    setBootDevice: async (boot, _mode, signal) => {
      await this.#reachBmc('boot-device', signal);
      await this.#takeTime(signal);
      this.#change({ boot });
    },
    injectNmi: (signal) => this.#reachBmc('read', signal),
    openConsole: async () => new PassThrough(),
  };

  readonly ramdisk: Ramdisk = {
    ...IDLE_RAMDISK,
    untilReady: (_node, signal) => this.#work('ramdisk', signal).then(() => ({})),
    run: async (node, _job, { step }, signal) => {
      const isWrite = step === 'write_image';
      await this.#work(isWrite ? 'write' : 'erase', signal);
      this.#change({ disk: isWrite ? String(node.instance_info.image_source ?? '') : null });
    },
    inspect: async (_node, signal) => {
      await this.#work('inspect', signal);
      return { properties: SIMULATED_PROPERTIES };
    },
  };

  #change(change: Partial<MachineState>): void {
    const state = { ...this.#state, ...change };
    // Stored first, so that a change which a full disk refuses has not happened.
    this.#store(state);
    this.#state = state;
  }

  async #takeTime(signal: AbortSignal): Promise<void> {
    if (this.delayMs > 0) await sleep(this.#clock, this.delayMs, signal);
    signal.throwIfAborted();
  }

  /** Gives false if the action is still stalled when the time is up. */
  async #outwaitStall(action: MachineAction, limitMs: number, signal: AbortSignal): Promise<boolean> {
    signal.throwIfAborted();
    if (!this.#stalling.has(action)) return true;
    const waiting = new AbortController();
    const giveUp = (): void => waiting.abort();
    this.#stalled.set(waiting, action);
    signal.addEventListener('abort', giveUp);
    await sleep(this.#clock, limitMs, waiting.signal);
    signal.removeEventListener('abort', giveUp);
    this.#stalled.delete(waiting);
    signal.throwIfAborted();
    return waiting.signal.aborted;
  }

  async #reachBmc(action: MachineAction, signal: AbortSignal): Promise<void> {
    const answers = this.online && (await this.#outwaitStall(action, BMC_TIMEOUT_MS, signal));
    if (!answers) throw new Error('The BMC did not answer.');
    if (this.failing.has(action)) throw new BmcRefusal(`The BMC was told to refuse '${action}'.`);
  }

  async #work(action: MachineAction, signal: AbortSignal): Promise<void> {
    while (!(await this.#outwaitStall(action, BMC_TIMEOUT_MS, signal)));
    await this.#takeTime(signal);
    if (this.state.power === 'power off') throw new Error('The machine is off.');
    if (this.state.bootedFrom !== 'pxe') throw new Error('The machine did not boot from the network.');
    if (this.failing.has(action)) throw new Error(`The ramdisk was told to fail '${action}'.`);
  }
}
