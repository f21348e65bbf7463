export const CALL_LIMIT_SECONDS = 28;

/** For each BMC in use, what settles when its last call so far has ended. */
const queues = new Map<string, Promise<unknown>>();

function untilAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => signal.addEventListener('abort', () => resolve(), { once: true }));
}

/**
 * Runs the calls to one BMC one after another, as BMCs have few sessions and lose commands that overlap. No BMC
 * waits for another. The time limit includes the wait, so calls cannot pile up behind a silent one.
 */
export async function inTurn<Result>(
  bmcName: string,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const call = new AbortController();
  const giveUp = (): void => call.abort(signal.reason);
  const timeOut = (): void => call.abort(new Error(`The BMC did not answer within ${CALL_LIMIT_SECONDS} s.`));
  signal.addEventListener('abort', giveUp);
  const timer = setTimeout(timeOut, CALL_LIMIT_SECONDS * 1000);

  const earlier = queues.get(bmcName);
  const result = Promise.race([earlier, untilAborted(call.signal)]).then(() => {
    call.signal.throwIfAborted();
    return work(call.signal);
  });
  const ended = Promise.allSettled([earlier, result]).then(() => {
    if (queues.get(bmcName) === ended) queues.delete(bmcName);
  });
  queues.set(bmcName, ended);
  try {
    return await result;
  } catch (error) {
    throw call.signal.aborted ? call.signal.reason : error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', giveUp);
  }
}
