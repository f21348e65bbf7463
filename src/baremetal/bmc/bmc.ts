import type { Duplex } from 'node:stream';

export type Power = 'power on' | 'power off';
export type BootDevice = 'pxe' | 'disk' | 'cdrom' | 'bios';

export interface BootChoice {
  readonly device: BootDevice;
  readonly persistent: boolean;
}

/** The BMC answered, and would not do it. Any other error means that it could not be reached. */
export class BmcRefusal extends Error {}

/** For the `catch` of a command that a BMC need not know. */
export function ignoreRefusal(error: unknown): void {
  if (!(error instanceof BmcRefusal)) throw error;
}

/**
 * Talks to one machine's BMC. Each call ends by itself within half a minute, or when its signal aborts. An error's
 * message is one line that names the cause, and never holds a password.
 */
export interface Bmc {
  /** While the power is changing, the state that it is leaving. */
  readPower(signal: AbortSignal): Promise<Power>;
  /** Resolves once the BMC has taken the command, which may be long before it has any effect. */
  switchPower(command: Power | 'soft power off', signal: AbortSignal): Promise<void>;
  readonly bootDevices: readonly BootDevice[];
  /** Null if the BMC overrides nothing. */
  readBootDevice(signal: AbortSignal): Promise<BootChoice | null>;
  /** Without a mode, the firmware's stays. */
  setBootDevice(choice: BootChoice, mode: 'bios' | 'uefi' | undefined, signal: AbortSignal): Promise<void>;
  injectNmi(signal: AbortSignal): Promise<void>;
  /** The serial port. Destroying it ends the session. */
  openConsole?(signal: AbortSignal): Promise<Duplex>;
}

/** A node's `driver_info`, with its passwords in the clear. */
export type DriverInfo = Readonly<Record<string, unknown>>;

export interface BmcDriver {
  /** The keys of `driver_info` that it reads, each with its description. */
  readonly properties: Readonly<Record<string, string>>;
  /**
   * Calls no BMC. Throws a 400 that names what is missing or wrong. `beforeChange` is awaited as late as can be
   * before each command that changes the machine, and stops it by throwing.
   */
  open(info: DriverInfo, beforeChange?: () => Promise<void>): Bmc;
}
