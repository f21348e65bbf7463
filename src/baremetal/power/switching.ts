import { type Clock, messageOf, sleep, withDeadline } from '../../platform/index.ts';
import { type Bmc, BmcRefusal, type Power } from '../bmc/bmc.ts';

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

/** Sends the command unless the power is right already, and reads until the BMC confirms it or the time is up. */
export async function switchAndConfirm(
  clock: Clock,
  bmc: Bmc,
  command: PowerCommand,
  outer: AbortSignal,
  timeoutMs = command === 'soft power off' ? SOFT_TIMEOUT_MS : POWER_TIMEOUT_MS,
): Promise<Switched> {
  const goal = command === 'power on' ? 'power on' : 'power off';
  let reading: Power | undefined;
  let silence: string | undefined;

  const refusal = await withDeadline(clock, timeoutMs, outer, async (signal) => {
    try {
      // A command whose reply was lost may have been carried out, so each try reads first.
      await withRetries(clock, signal, async () => {
        reading = await bmc.readPower(signal);
        if (reading !== goal) await bmc.switchPower(command, signal);
      });
    } catch (error) {
      return signal.aborted ? undefined : messageOf(error);
    }
    for (let pauseMs = FIRST_PAUSE_MS; reading !== goal && !signal.aborted; pauseMs *= 2) {
      // A BMC that shares the machine's NIC may drop off the network while the power changes.
      try {
        reading = await bmc.readPower(signal);
        silence = undefined;
      } catch (error) {
        if (!signal.aborted) silence = messageOf(error);
      }
      if (reading !== goal) await sleep(clock, Math.min(pauseMs, LONGEST_PAUSE_MS), signal);
    }
    return undefined;
  });
  outer.throwIfAborted();
  if (reading === goal) return { reading, failure: undefined };
  const late = `The BMC did not confirm ${goal} within ${timeoutMs / 1000} s.`;
  return { reading, failure: refusal ?? (silence ? `${late} ${silence}` : late) };
}
