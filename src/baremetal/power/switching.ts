import { type Clock, messageOf, sleep, withDeadline } from '../../platform/index.ts';
import { type Bmc, BmcRefusal, type Power } from '../bmc/bmc.ts';
import type { Hardware } from '../hardware.ts';
import type { Node } from '../nodes/node.ts';

const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1000;
const MOST_TRIES = 3;
const POWER_TIMEOUT_MS = 180_000;
/** A system may take long to shut itself down. */
const SOFT_TIMEOUT_MS = 600_000;

export type PowerCommand = Power | 'soft power off';

export interface Switched {
  /** The last that the BMC said, if it said anything. */
  readonly reading: Power | undefined;
  readonly failure: string | undefined;
}

/** For a call that is safe to repeat. BMCs drop a request now and then. */
export async function withRetries<Result>(
  clock: Clock,
  signal: AbortSignal,
  call: () => Promise<Result>,
): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await call();
    } catch (error) {
      if (error instanceof BmcRefusal || tries === MOST_TRIES || signal.aborted) throw error;
      await sleep(clock, FIRST_PAUSE_MS * tries, signal);
    }
  }
}

/** Reads until the BMC shows the goal or the signal aborts. Gives the last reading, and why the latest try had none. */
async function awaitReading(
  clock: Clock,
  bmc: Bmc,
  goal: Power,
  signal: AbortSignal,
): Promise<{ reading: Power | undefined; silence: string | undefined }> {
  let reading: Power | undefined;
  let silence: string | undefined;
  for (let pauseMs = FIRST_PAUSE_MS; !signal.aborted; pauseMs *= 2) {
    // A BMC that shares the machine's NIC may drop off the network while the power changes.
    try {
      reading = await bmc.readPower(signal);
      silence = undefined;
    } catch (error) {
      if (!signal.aborted) silence = messageOf(error);
    }
    if (reading === goal) break;
    await sleep(clock, Math.min(pauseMs, LONGEST_PAUSE_MS), signal);
  }
  return { reading, silence };
}

/** The one place from which power commands are sent. */
export class PowerSwitch {
  readonly #clock: Clock;
  readonly #hardware: Hardware;
  /** By node id, when its BMC was sent a "power on" that no reading has shown yet. */
  readonly #unseenOns = new Map<string, number>();

  constructor(clock: Clock, hardware: Hardware) {
    this.#clock = clock;
    this.#hardware = hardware;
  }

  /** Sends the command unless the power is right already, and reads until the BMC confirms it or the time is up. */
  async switchAndConfirm(
    node: Node,
    command: PowerCommand,
    signal: AbortSignal,
    timeoutMs = command === 'soft power off' ? SOFT_TIMEOUT_MS : POWER_TIMEOUT_MS,
  ): Promise<Switched> {
    const bmc = this.#hardware.bmcOf(node);
    if (command !== 'power on') await this.#outwaitUnseenOn(node.id, bmc, signal);
    const switched = await withDeadline(this.#clock, timeoutMs, signal, (limited) => {
      return this.#switch(node.id, bmc, command, limited, timeoutMs);
    });
    signal.throwIfAborted();
    if (switched.failure === undefined) this.#unseenOns.delete(node.id);
    return switched;
  }

  /** For a reading that is known to be newer than the last command. */
  noteOn(id: string): void {
    this.#unseenOns.delete(id);
  }

  /** After a "power on" that was overtaken or timed out, "off" may be only the state that the machine is leaving. */
  async #outwaitUnseenOn(id: string, bmc: Bmc, signal: AbortSignal): Promise<void> {
    const sentAt = this.#unseenOns.get(id);
    if (sentAt === undefined) return;
    const leftMs = sentAt + POWER_TIMEOUT_MS - this.#clock.now();
    if (leftMs <= 0) return;
    await withDeadline(this.#clock, leftMs, signal, (limited) =>
      awaitReading(this.#clock, bmc, 'power on', limited),
    );
  }

  async #switch(
    id: string,
    bmc: Bmc,
    command: PowerCommand,
    signal: AbortSignal,
    timeoutMs: number,
  ): Promise<Switched> {
    const goal = command === 'power on' ? 'power on' : 'power off';
    let first: Power | undefined;
    try {
      // A command whose reply was lost may have been carried out, so each try reads first.
      await withRetries(this.#clock, signal, async () => {
        first = await bmc.readPower(signal);
        if (first !== goal) await this.#send(id, bmc, command, signal);
      });
    } catch (error) {
      if (!signal.aborted) return { reading: first, failure: messageOf(error) };
    }
    if (first === goal) return { reading: goal, failure: undefined };

    const { reading = first, silence } = await awaitReading(this.#clock, bmc, goal, signal);
    if (reading === goal) return { reading, failure: undefined };
    const late = `The BMC did not confirm ${goal} within ${timeoutMs / 1000} s.`;
    return { reading, failure: silence ? `${late} ${silence}` : late };
  }

  async #send(id: string, bmc: Bmc, command: PowerCommand, signal: AbortSignal): Promise<void> {
    const isFirstOn = command === 'power on' && !this.#unseenOns.has(id);
    if (command === 'power on') this.#unseenOns.set(id, this.#clock.now());
    try {
      await bmc.switchPower(command, signal);
    } catch (error) {
      if (isFirstOn && error instanceof BmcRefusal) this.#unseenOns.delete(id);
      throw error;
    }
  }
}
