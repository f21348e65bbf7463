import { expect, test } from 'vitest';
import { play } from './model/play.js';
import { failLaunch } from './model/steps.js';

// For a longer run: RESERVATION_SEEDS=100-300 RESERVATION_STEPS=200.
const { RESERVATION_SEEDS, RESERVATION_STEPS } = process.env;
const [FIRST_SEED, LAST_SEED = FIRST_SEED] = (RESERVATION_SEEDS ?? '1-3').split('-').map(Number);
const SEEDS = Array.from({ length: LAST_SEED - FIRST_SEED + 1 }, (_, index) => FIRST_SEED + index);
const STEPS = Number(RESERVATION_STEPS ?? 80);
const TIMEOUT_MS = 120_000 + STEPS * 1000;

/** The usual seeds must reach all of these between them, or they would pass for want of trying. */
const CASES = [
  ...['physical:host', 'virtual:instance', 'flavor:instance', 'slot', 'refusal', 'move'],
  ...['launch', 'failed launch', 'full use', 'allocation', 'eviction', 'teardown'],
  ...['degradation', 'healing', 'restart', 'downtime'],
];

const reached = new Map();

test.each(SEEDS)(
  'seed %i: nothing is overbooked, and every lease gets its machines unless hardware failed',
  async (seed) => {
    reached.set(seed, await play(seed, STEPS));
  },
  TIMEOUT_MS,
);

if (!RESERVATION_SEEDS && !RESERVATION_STEPS) {
  // This seed comes to a calendar on which packing the lease afresh fails.
  test(
    'a lease of two sizes is extended on the hosts that it has',
    async () => {
      expect(await play(311, 140)).toContain('virtual:instance');
    },
    TIMEOUT_MS,
  );

  test(
    'the promises hold after a launch has failed',
    async () => {
      reached.set(4, await play(4, 20, failLaunch));
      expect(reached.get(4)).toContain('failed launch');
    },
    TIMEOUT_MS,
  );

  test('the seeds reach moves, refusals, evictions, degradation and the other hard cases', () => {
    const all = [...reached.values()].flatMap((cases) => [...cases]);
    expect(CASES.filter((name) => !all.includes(name))).toEqual([]);
  });
}
