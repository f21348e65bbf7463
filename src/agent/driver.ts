import type { Readable } from 'node:stream';
import type { GuestSpec, HostReport, NetworkUpdate, PortReport } from '../protocol/index.ts';

/**
 * - `halted`: the guest shut itself down, and the driver keeps that fact until `stop` is called.
 * - `off`: it has its disks but is not running: it was stopped or killed, or the host restarted.
 * - `absent`: it has no disks.
 */
export type MachineState = 'running' | 'halted' | 'off' | 'absent';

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
 * A hypervisor. Calls for one guest never overlap, except `state` and `consoleLog`. Each may be repeated,
 * also after a crash in its middle. A signal aborts when a newer command wants the guest, or the agent is
 * stopping; the call then throws soon, and leaves what it made for a later call to finish or destroy.
 */
export interface Driver {
  /** Changes when the host restarts. */
  readonly bootId: string;
  readonly network?: NetworkDriver;
  describeHost(): Promise<HostReport>;
  /** Makes the guest's disks. */
  create(spec: GuestSpec, signal: AbortSignal): Promise<void>;
  /** Plugs the NICs and powers on. Does nothing to a running guest. */
  start(spec: GuestSpec, signal: AbortSignal): Promise<void>;
  /** Used in place of `start` when the host has restarted. It waits for nothing from the control plane. */
  resume?(spec: GuestSpec): Promise<void>;
  /** Asks the guest to shut down, cuts its power after `graceMs`, and leaves it `off`. */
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
