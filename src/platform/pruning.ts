import { sleep } from './clock.ts';
import { runForKeys } from './db/batches.ts';
import type { Reader, Transaction } from './db/database.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from './durations.ts';
import type { Platform } from './platform.ts';

/** Soon after a start, so that a process which is often restarted prunes too. */
const FIRST_PASS_MS = 10 * MINUTE_MS;
const PASS_INTERVAL_MS = 6 * HOUR_MS;
const BATCH_ROWS = 200;
const PAUSE_MS = 5;

/** In milliseconds. Infinity keeps for ever. */
export interface Retention {
  /** What happened, which only people read. */
  readonly history: number;
  /** What usage reports are made from. */
  readonly usage: number;
}

export const USUAL_RETENTION: Retention = { history: 90 * DAY_MS, usage: Number.POSITIVE_INFINITY };

/** A table whose rows outlive their use. Nothing in memory may depend on them. */
export interface Prunable {
  readonly table: string;
  /** A unique column with an index. */
  readonly key: string;
  /** Without one, a row goes as soon as it has ended. */
  readonly keptAs?: keyof Retention;
  /** SQL for the instant at which a row ended. It is null for one that has not. */
  readonly endedAt: string;
  /** SQL conditions, any of which keeps a row however old it is. */
  readonly neededIf?: readonly string[];
  /** The tables whose rows go with it, each with its column that holds the key. */
  readonly parts?: Readonly<Record<string, string>>;
}

export const OLD_PLATFORM_RECORDS: readonly Prunable[] = [
  {
    table: 'operations',
    key: 'id',
    keptAs: 'history',
    endedAt: "case when status <> 'running' then updated_at end",
  },
  { table: 'changes', key: 'id', keptAs: 'history', endedAt: 'created_at' },
];

function dueCondition({ endedAt, neededIf = [] }: Prunable): string {
  return [`(${endedAt}) < ?`, ...neededIf.map((condition) => `not (${condition})`)].join(' and ');
}

/** The batch is of rows looked at, not of rows found. So it is short whatever the table holds, and needs no index. */
function lookAt(
  reader: Reader,
  prunable: Prunable,
  cutoff: number,
  after: string | undefined,
): Promise<{ key: string; due: number }[]> {
  const { table, key } = prunable;
  const statement = `select ${key} as "key", case when ${dueCondition(prunable)} then 1 else 0 end as due
    from ${table} ${after === undefined ? '' : `where ${key} > ?`} order by ${key} limit ${BATCH_ROWS}`;
  return reader.run(statement, after === undefined ? [cutoff] : [cutoff, after]);
}

async function remove(
  tx: Transaction,
  prunable: Prunable,
  cutoff: number,
  seenDue: readonly string[],
): Promise<number> {
  const { table, key, parts = {} } = prunable;
  const stillDue = `select ${key} as "key" from ${table} where ${dueCondition(prunable)} and ${key} in`;
  const keys = (await runForKeys<{ key: string }>(tx, stillDue, seenDue, [cutoff])).map((row) => row.key);
  for (const [from, column] of [...Object.entries(parts), [table, key]]) {
    await runForKeys(tx, `delete from ${from} where ${column} in`, keys);
  }
  return keys.length;
}

/** Removes old records in the background, a few at a time. */
export class Pruner {
  readonly #platform: Pick<Platform, 'db' | 'clock' | 'log'>;
  readonly #prunables: readonly Prunable[];
  readonly #retention: Retention;
  readonly #stopping = new AbortController();
  #ended: Promise<void> | undefined;

  constructor(
    platform: Pick<Platform, 'db' | 'clock' | 'log'>,
    prunables: readonly Prunable[],
    retention: Retention = USUAL_RETENTION,
  ) {
    this.#platform = platform;
    this.#prunables = prunables;
    this.#retention = retention;
  }

  start(): void {
    this.#ended = this.#run(this.#stopping.signal);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#ended;
  }

  /** Goes through every table once. One that fails waits for the next pass, and does not hold up the others. */
  async pass(): Promise<void> {
    const { clock, log } = this.#platform;
    for (const prunable of this.#prunables) {
      const { table, keptAs } = prunable;
      const cutoff = clock.now() - (keptAs ? this.#retention[keptAs] : 0);
      if (cutoff <= 0) continue;
      try {
        const rows = await this.#prune(prunable, cutoff);
        if (rows > 0) log.info({ table, rows }, 'Pruned old records');
      } catch (error) {
        log.warn({ err: error, table }, 'Cannot prune old records');
      }
    }
  }

  async #run(signal: AbortSignal): Promise<void> {
    await sleep(this.#platform.clock, FIRST_PASS_MS, signal);
    while (!signal.aborted) {
      await this.pass();
      await sleep(this.#platform.clock, PASS_INTERVAL_MS, signal);
    }
  }

  async #prune(prunable: Prunable, cutoff: number): Promise<number> {
    const { db, clock } = this.#platform;
    const { signal } = this.#stopping;
    let removed = 0;
    let after: string | undefined;
    while (!signal.aborted) {
      const rows = await db.read((reader) => lookAt(reader, prunable, cutoff, after));
      const due = rows.filter((row) => row.due).map((row) => row.key);
      if (due.length > 0) removed += await db.write((tx) => remove(tx, prunable, cutoff, due));
      if (rows.length < BATCH_ROWS) break;
      after = rows.at(-1)?.key;
      await sleep(clock, PAUSE_MS, signal);
    }
    return removed;
  }
}
