import { pino } from 'pino';
import { expect, test } from 'vitest';
import { Random } from '../support/random.js';

// For a longer run: FUZZ_SEEDS=100-300. A failure names its seed, which FUZZ_SEEDS=N replays.
const [FIRST_SEED, LAST_SEED = FIRST_SEED] = (process.env.FUZZ_SEEDS ?? '1').split('-').map(Number);
const SEEDS = Array.from({ length: LAST_SEED - FIRST_SEED + 1 }, (_, index) => FIRST_SEED + index);

/** A hundred times what the slowest case needs, so only a hang reaches it. */
const HANG_MS = 60_000;
const MOST_GROWTH_BYTES = 512 * 2 ** 20;

function bytesInUse() {
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

/** One seed's cases, and what must hold for every one of them. */
class Run {
  /** The control plane's warnings and errors. */
  complaints = [];
  log = pino({ level: 'warn' }, { write: (line) => this.complaints.push(JSON.parse(line)) });
  #outcomes = new Set();
  #bytesAtFirst;

  constructor(seed) {
    this.random = new Random(seed);
  }

  /** `send` gives the product the input, checks what it does, and returns a word for that. */
  async try(input, send) {
    this.#bytesAtFirst ??= bytesInUse();
    let timer;
    const hang = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new Error('It hangs.')), HANG_MS);
    });
    try {
      this.#outcomes.add(await Promise.race([send(), hang]));
      expect(this.complaints.filter(({ level, err }) => level >= 50 || err)).toEqual([]);
      expect(bytesInUse() - this.#bytesAtFirst).toBeLessThan(MOST_GROWTH_BYTES);
    } catch (error) {
      error.message += `\nThe input: ${JSON.stringify(input).slice(0, 3000)}`;
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** A run that never gets past the first check, or never trips one, has tried nothing. */
  expectReached(...outcomes) {
    expect([...this.#outcomes]).toEqual(expect.arrayContaining(outcomes));
  }
}

export function fuzz(name, body) {
  test.each(SEEDS)(`seed %i: ${name}`, (seed) => body(new Run(seed)), 5 * HANG_MS);
}

/** Returns the status, if it is one of those allowed and a refusal gives a reason. */
export function expectAnswer({ status, bytes }, allowed) {
  const text = bytes.toString('utf8', 0, 500);
  expect(allowed, text).toContain(status);
  if (status >= 400) expect(text).toMatch(/"(message|detail|error_message)":"[^"]/);
  return status;
}
