import { retryLater } from './errors.ts';

const RETRY_AFTER_SECONDS = 5;

/**
 * Runs at most `maxRunning` jobs at once, and refuses with a 503 when too many wait. Node.js does its heavy
 * cryptography on the same four threads that read files, so each kind of it must leave some free.
 */
export function limiter(
  maxRunning: number,
  maxWaiting: number,
  busyMessage: string,
): <Result>(work: () => Promise<Result>) => Promise<Result> {
  let running = 0;
  const waiting: (() => void)[] = [];
  return async (work) => {
    if (waiting.length >= maxWaiting) throw retryLater(503, busyMessage, RETRY_AFTER_SECONDS);
    if (running < maxRunning) running++;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else running--;
    }
  };
}
