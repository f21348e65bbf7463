import { type Platform, sleep } from '../platform/index.ts';

/** Bounds how long one round keeps the database from everything else. */
const ROUND_SIZE = 500;
const RETRY_MS = 1000;

export type Round<Kind extends string> = Readonly<Record<Kind, readonly string[]>>;

interface Chore<Kind extends string> {
  /** Completes "Cannot ...". */
  readonly purpose: string;
  readonly kinds: readonly Kind[];
  /** How long ids gather before the first round. */
  readonly delayMs: number;
  work(round: Round<Kind>): Promise<void>;
}

/** Ids that need another look. Rounds never overlap, and the ids of one that fails are tried again. */
export class Backlog<Kind extends string> {
  readonly #platform: Platform;
  readonly #chore: Chore<Kind>;
  readonly #waiting: Map<Kind, Set<string>>;
  readonly #stopping = new AbortController();
  #running: Promise<void> | undefined;

  constructor(platform: Platform, chore: Chore<Kind>) {
    this.#platform = platform;
    this.#chore = chore;
    this.#waiting = new Map(chore.kinds.map((kind) => [kind, new Set()]));
  }

  add(ids: Partial<Round<Kind>>): void {
    for (const [kind, waiting] of this.#waiting) {
      for (const id of ids[kind] ?? []) waiting.add(id);
    }
    if (this.#hasWork()) this.#running ??= this.#drain();
  }

  /** What is left is not lost: the next start looks at every host again. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#running;
  }

  #hasWork(): boolean {
    return !this.#stopping.signal.aborted && [...this.#waiting.values()].some((ids) => ids.size > 0);
  }

  #takeRound(): Round<Kind> {
    const round = {} as Record<Kind, string[]>;
    for (const [kind, waiting] of this.#waiting) {
      round[kind] = [];
      for (const id of waiting) {
        waiting.delete(id);
        if (round[kind].push(id) === ROUND_SIZE) break;
      }
    }
    return round;
  }

  async #drain(): Promise<void> {
    const { clock, log } = this.#platform;
    const { purpose, delayMs } = this.#chore;
    const { signal } = this.#stopping;
    await (delayMs > 0 ? sleep(clock, delayMs, signal) : undefined);
    while (this.#hasWork()) {
      const round = this.#takeRound();
      try {
        await this.#chore.work(round);
        // SQLite answers without yielding, so a long backlog would otherwise hold up every request.
        if (this.#hasWork()) await sleep(clock, 0, signal);
      } catch (error) {
        log.error({ err: error }, `Cannot ${purpose}; trying again`);
        this.add(round);
        await sleep(clock, RETRY_MS, signal);
      }
    }
    this.#running = undefined;
  }
}
