import {
  codeOf,
  DAY_MS,
  DONE,
  HOUR_MS,
  limiter,
  type Platform,
  type Recorder,
  type Step,
  sleep,
  type Workflow,
  withDeadline,
} from '../../platform/index.ts';
import { type Channel, type Message, Refusal } from './channel.ts';

const TRY_TIMEOUT_MS = 30_000;
const FIRST_PAUSE_MS = 10_000;
const LONGEST_PAUSE_MS = HOUR_MS;
const GIVE_UP_AFTER_MS = DAY_MS;
/** Many leases end on the same hour, and a mail server turns away a client that opens many connections. */
const MOST_CONNECTIONS = 4;

export interface Delivery<Sent extends Message> {
  readonly message: Sent;
  readonly failures: number;
  readonly dueAt: number;
}

export function firstTry<Sent extends Message>(message: Sent): Delivery<Sent> {
  return { message, failures: 0, dueAt: 0 };
}

/** Only the code of any other error is kept: its text may quote a URL with a token, or an echoed password. */
function refusalOf(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  return new Refusal(`The connection failed: ${codeOf(error) ?? 'no error code'}.`, false);
}

/**
 * Tries until the channel takes the message. It keeps its own schedule, because the queue would repeat a step
 * that throws twice a minute for ever. Without a channel, it ends what an earlier process stored.
 */
export function deliveryWorkflow<Sent extends Message>(
  { clock, log }: Platform,
  kind: string,
  channel: Channel<Sent> | undefined,
): Workflow<Delivery<Sent>> {
  const inTurn = limiter(MOST_CONNECTIONS, Number.POSITIVE_INFINITY, 'Too many notices are waiting.');

  const deliver: Step<Delivery<Sent>> = async ({ subject: id, state, signal }) => {
    const { message, failures, dueAt } = state;
    const about = { kind, notice: id, lease: message.lease.id };
    const giveUp = (reason: string): Recorder<Delivery<Sent>> => {
      return async (tx) => {
        tx.afterCommit(() => log.error({ ...about, reason }, 'Gave up on a notice'));
        return { end: 'failed', reason };
      };
    };
    if (!channel) return giveUp('Its channel is no longer configured.');

    const tryOnce = (deadline: AbortSignal): Promise<Refusal | undefined> =>
      channel(id, message, deadline).then(
        () => undefined,
        (error) => (deadline.aborted ? new Refusal('No answer came in time.', false) : refusalOf(error)),
      );
    // Bounded, in case the clock has been set back since.
    const waitMs = Math.min(dueAt - clock.now(), LONGEST_PAUSE_MS);
    if (waitMs > 0) await sleep(clock, waitMs, signal);
    const refusal = await inTurn(() => withDeadline(clock, TRY_TIMEOUT_MS, signal, tryOnce));
    if (!refusal) return async () => DONE;

    // A try that Berth cut short by stopping is not the receiver's failure.
    signal.throwIfAborted();
    const reason = refusal.message;
    if (refusal.permanent) return giveUp(reason);
    if (clock.now() - message.time >= GIVE_UP_AFTER_MS) return giveUp(`Not delivered in a day. ${reason}`);

    const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS);
    log.warn({ ...about, reason, pauseMs }, 'A notice was not delivered and will be tried again');
    const next = { message, failures: failures + 1, dueAt: clock.now() + pauseMs };
    return async () => ({ next: 'deliver', state: next });
  };

  return { kind, firstStep: 'deliver', steps: { deliver } };
}
