/** All time comes from here, so that tests can move it. Instants are UTC milliseconds. */
export interface Clock {
  now(): number;
  /** Calls back once after the delay. Returns a function that cancels the call. */
  after(delayMs: number, callback: () => void): () => void;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  after(delayMs, callback) {
    const timer = setTimeout(callback, delayMs);
    return () => clearTimeout(timer);
  },
};

/** Runs work under a signal that also aborts after the delay. */
export async function withDeadline<Result>(
  clock: Clock,
  delayMs: number,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const deadline = new AbortController();
  const abort = (): void => deadline.abort();
  const cancel = clock.after(delayMs, abort);
  signal.addEventListener('abort', abort);
  try {
    return await work(deadline.signal);
  } finally {
    cancel();
    signal.removeEventListener('abort', abort);
  }
}

/** Resolves after the delay, or as soon as the signal aborts. */
export function sleep(clock: Clock, delayMs: number, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const wake = (): void => {
      cancel();
      signal.removeEventListener('abort', wake);
      resolve();
    };
    const cancel = clock.after(delayMs, wake);
    signal.addEventListener('abort', wake);
  });
}
