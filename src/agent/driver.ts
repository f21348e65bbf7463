import type { Duplex, Readable } from 'node:stream';
import type {
  Diagnostics,
  GuestSpec,
  HostReport,
  MoveProgress,
  NetworkUpdate,
  Nic,
  PortReport,
  Rescue,
} from '../protocol/index.ts';

/**
 * - `paused`: it is in memory, with its processors stopped.
 * - `suspended`: its memory is on disk, and `start` brings it back.
 * - `halted`: the guest shut itself down, and the driver keeps that fact until `stop` is called.
 * - `off`: it has its disks but is not running: it was stopped or killed, or the host restarted.
 * - `absent`: it has no disks.
 */
export type MachineState = 'running' | 'paused' | 'suspended' | 'halted' | 'off' | 'absent';

/**
 * Opens one channel of a pipe, named with up to 32 lower-case letters, digits and dashes. The other end opens the
 * same name, once, and this resolves when both have. Each direction can be ended by itself. A stream that ends
 * proves nothing, as a broken connection may look the same. All channels are destroyed when the command ends.
 */
export type Pipe = (channel: string) => Promise<Duplex>;

/** Streams an image's bytes from the control plane. */
export type ImageSource = (imageId: string, signal: AbortSignal) => Promise<Readable>;

/** A host's data plane, which keeps itself in step with the state that the control plane sends. */
export interface NetworkDriver {
  /** Returns at once; the work follows. */
  update(update: NetworkUpdate): void;
  /** Every port that is wired or at fault. */
  reports(): PortReport[];
  /** The listener hears of each port whose report changes, before the `start` or `stop` that changed it ends. */
  watch(listener: (reports: PortReport[]) => void): void;
}

/**
 * A hypervisor. Calls for one guest never overlap, except those that take its id alone. Each may be repeated,
 * also after a crash in its middle. A signal aborts when a newer command wants the guest, or the agent is
 * stopping; the call then throws soon, and leaves what it made for a later call to finish or destroy.
 */
export interface Driver extends Partial<Abilities> {
  /** Changes when the host restarts. */
  readonly bootId: string;
  readonly network?: NetworkDriver;
  describeHost(): Promise<HostReport>;
  /** Makes the guest's disks. */
  create(spec: GuestSpec, signal: AbortSignal): Promise<void>;
  /** Plugs the NICs and powers on, or brings a suspended guest back. Does nothing to one that is in memory. */
  start(spec: GuestSpec, signal: AbortSignal): Promise<void>;
  /** Used in place of `start` when the host has restarted. It waits for nothing from the control plane. */
  resume?(spec: GuestSpec): Promise<void>;
  /** Asks the guest to shut down, cuts its power after `graceMs`, and leaves it `off` from any state. */
  stop(spec: GuestSpec, graceMs: number, signal: AbortSignal): Promise<void>;
  /** Removes the guest and all that was made for it, whatever state it is in. */
  destroy(spec: GuestSpec): Promise<void>;
  /** Also takes over the watching of a guest that an earlier agent started. */
  state(guestId: string): Promise<MachineState>;
  /** The end of what the guest wrote to its serial port. */
  consoleLog(guestId: string): Promise<string>;
  /** The listener hears that a guest's state may have changed, and asks `state` for the truth. */
  watch(listener: (guestId: string) => void): void;
  /** Lets go of the guests, which keep running. */
  close(): Promise<void>;
}

/** A fault in the agent's settings or its host, which ends the command with one line. */
export class AgentSetupError extends Error {}

/** All that a driver does beyond power. The rules of `Driver` hold here too. */
export interface Abilities {
  pause(spec: GuestSpec): Promise<void>;
  unpause(spec: GuestSpec): Promise<void>;
  /** If it fails, the guest runs on. */
  suspend(spec: GuestSpec, signal: AbortSignal): Promise<void>;
  /** Sends the guest a non-maskable interrupt. */
  crashDump(spec: GuestSpec): Promise<void>;
  setPassword(spec: GuestSpec, password: string): Promise<void>;
  /** Gives a guest that is off or absent new disks. The old ones stay until the new ones are whole. */
  rebuild(spec: GuestSpec, signal: AbortSignal): Promise<void>;
  /** The guest is off. Until `unrescue` or `rebuild` it boots the rescue image, with its own root disk beside it. */
  rescue(spec: GuestSpec, rescue: Rescue, signal: AbortSignal): Promise<void>;
  unrescue(spec: GuestSpec): Promise<void>;
  /** Sends the root disk as it was at one instant, with nothing behind it, and leaves the guest as it is. */
  snapshot(spec: GuestSpec, pipe: Pipe, signal: AbortSignal): Promise<void>;
  /** Adds and removes NICs, while the guest runs if it does, until it has just these. The others keep their slots. */
  setNics(spec: GuestSpec, nics: readonly Nic[], signal: AbortSignal): Promise<void>;
  /** The guest is off, and `spec` is what it becomes. Disks only grow, but for swap. */
  resize(spec: GuestSpec, signal: AbortSignal): Promise<void>;
  /** Forgets what the guest was before `resize`. */
  confirmResize(spec: GuestSpec): Promise<void>;
  /** The guest is off. Brings back its disks as they were before `resize`, however far that got. */
  revertResize(spec: GuestSpec): Promise<void>;
  /**
   * Copies the guest to a host that is in `receive`, and keeps it. Unless `live`, the guest is off. A live guest
   * ends `paused`; if the copy fails or is aborted, it is left for `proceed`.
   */
  send(spec: GuestSpec, live: boolean, pipe: Pipe, signal: AbortSignal): Promise<void>;
  /**
   * Takes in a guest, in place of whatever an earlier try left. It returns only once the copy is whole and on disk:
   * `paused` if `live`, and otherwise `off`, with its disks grown to `spec`. The base image is the sender's, whatever
   * `spec` says.
   */
  receive(spec: GuestSpec, live: boolean, pipe: Pipe, signal: AbortSignal): Promise<void>;
  /** Ends any `send`, takes the disks into use and announces the NICs. The guest runs, unless `paused`. */
  proceed(spec: GuestSpec, paused: boolean, signal: AbortSignal): Promise<void>;
  moveProgress(guestId: string): Promise<MoveProgress>;
  /** Pauses a guest in a live `send`, so that the copy can catch up. */
  finishMove(guestId: string): Promise<void>;
  diagnostics(guestId: string): Promise<Diagnostics>;
  /** The guest's serial port, in both directions. The console log misses nothing meanwhile. */
  openSerial(guestId: string): Promise<Duplex>;
  /** Resolves once the device is clean. */
  cleanDevice(address: string): Promise<void>;
}
