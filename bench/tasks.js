const LOAD_CLIENTS = 4;

/** The most requests in one timed phase. */
export const MAX_REQUESTS = 5000;

export const range = (count) => Array.from({ length: count }, (_, index) => index);

export function check(condition, message) {
  if (!condition) throw new Error(message);
}

export function latencies(ms) {
  const sorted = ms.toSorted((a, b) => a - b);
  const percentile = (share) => sorted[Math.ceil(sorted.length * share) - 1];
  return { samples: ms.length, p50Ms: percentile(0.5), p95Ms: percentile(0.95) };
}

/** Runs task(0), task(1), ... on some clients until count or time runs out. Returns tasks per second. */
export async function repeat({ count, clients, seconds = Infinity }, task) {
  const start = performance.now();
  const elapsed = () => (performance.now() - start) / 1000;
  let next = 0;
  let failure;
  async function work() {
    while (!failure && next < count && elapsed() < seconds) {
      try {
        await task(next++);
      } catch (error) {
        failure ??= error;
      }
    }
  }
  await Promise.all(range(clients).map(work));
  if (failure) throw failure;
  return next / elapsed();
}

export function forEach(items, task, clients = LOAD_CLIENTS) {
  return repeat({ count: items.length, clients }, (i) => task(items[i]));
}
