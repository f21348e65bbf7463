import { availableParallelism, loadavg } from 'node:os';

export function describeMachine() {
  return `Node.js ${process.version}, ${availableParallelism()} cores, load ${loadavg()[0].toFixed(1)}.`;
}

/** Prints the median of `values` beside its target. A miss makes the exit status 1. */
export function reportMedian(label, values, { unit, digits, under }) {
  const sorted = values.toSorted((a, b) => a - b);
  const median = sorted[Math.floor(sorted.length / 2)];
  const range = `${sorted[0].toFixed(digits)} to ${sorted.at(-1).toFixed(digits)}`;
  const verdict = `target under ${under} ${unit}: ${median < under ? 'met' : 'MISSED'}`;
  console.log(`${label}: ${median.toFixed(digits)} ${unit} (${range}); ${verdict}`);
  if (median >= under) process.exitCode = 1;
}
