import { availableParallelism, loadavg } from 'node:os';

export function describeMachine() {
  return `Node.js ${process.version}, ${availableParallelism()} cores, load ${loadavg()[0].toFixed(1)}.`;
}

/** Prints the median of `values` beside its target. A miss makes the exit status 1. */
export function reportMedian(label, values, target) {
  const { digits } = target;
  const sorted = values.toSorted((a, b) => a - b);
  const median = sorted[Math.floor(sorted.length / 2)];
  const range = `${sorted[0].toFixed(digits)} to ${sorted.at(-1).toFixed(digits)}`;
  reportFigure(label, median, target, ` (${range})`);
}

/** Prints one figure beside its target, which is one of `under` and `atLeast`. A miss makes the exit status 1. */
export function reportFigure(label, value, { unit, digits, under, atLeast }, note = '') {
  const isMet = under === undefined ? value >= atLeast : value < under;
  const target = under === undefined ? `at least ${atLeast}` : `under ${under}`;
  console.log(
    `${label}: ${value.toFixed(digits)} ${unit}${note}; target ${target} ${unit}: ${isMet ? 'met' : 'MISSED'}`,
  );
  if (!isMet) process.exitCode = 1;
}
