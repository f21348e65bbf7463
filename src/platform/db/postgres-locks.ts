import { type Kysely, type RawBuilder, sql } from 'kysely';

/** PostgreSQL's table of locks is small, and shared by all transactions. */
const MAX_KEYS_HELD = 200;

/** By rank and key, whether the lock is shared. */
type LockSet = Map<number, Map<string, boolean>>;

/** The transaction cannot safely wait for a lock, so it starts again with what it has learnt. */
export class LockContention extends Error {}

/** What the earlier attempts at one transaction have shown. */
export class LockLessons {
  /** The kinds that it takes whole. */
  readonly exclusiveRanks = new Set<number>();
  /** What it takes before its body runs, as the body would ask for it out of order. */
  ahead: LockSet = new Map();
}

function modeOf(shared: boolean): RawBuilder<unknown> {
  return sql.raw(shared ? '_shared' : '');
}

/**
 * One transaction's locks. They are advisory, so they also cover what has no row, such as a project's count
 * of servers. A transaction waits only for keys in rising order, which rules out deadlock. It cannot always
 * know its keys ahead (a boot finds its hosts one by one), so it may ask out of order, but then only tries.
 */
export class AdvisoryLocks {
  readonly #kysely: Kysely<unknown>;
  readonly #lessons: LockLessons;
  readonly #asked: LockSet = new Map();
  #highest: { rank: number; key: string } | undefined;
  #keysHeld = 0;

  constructor(kysely: Kysely<unknown>, lessons: LockLessons) {
    this.#kysely = kysely;
    this.#lessons = lessons;
  }

  async takeAhead(): Promise<void> {
    for (const [rank, locks] of [...this.#lessons.ahead].sort(([a], [b]) => a - b)) {
      const shared = [...locks.values()].every((isShared) => isShared);
      await this.take(rank, [...locks.keys()].sort(), shared);
    }
  }

  async take(rank: number, wanted: readonly string[], shared: boolean): Promise<void> {
    const isFirstOfKind = !this.#asked.has(rank);
    const keys = this.#noteNew(rank, wanted, shared);
    if (keys.length === 0) return;
    const isLate = rank < (this.#highest?.rank ?? 0);
    const highestKey = this.#highest?.rank === rank ? this.#highest.key : undefined;
    const isInOrder = (key: string): boolean => !isLate && (highestKey === undefined || key > highestKey);
    const inOrder = keys.filter(isInOrder);
    const last = inOrder.at(-1);
    if (last !== undefined) this.#highest = { rank, key: last };

    const wholeKind = sql`${rank}::bigint`;
    if (this.#lessons.exclusiveRanks.has(rank)) {
      if (!isFirstOfKind) return;
      if (isLate) throw this.#takeAheadNextTime();
      await sql`select pg_advisory_xact_lock(${wholeKind})`.execute(this.#kysely);
      return;
    }
    this.#keysHeld += keys.length;
    if (this.#keysHeld > MAX_KEYS_HELD) throw this.#takeWholeNextTime(rank);

    for (const key of keys.filter((each) => !isInOrder(each))) {
      const attempt = sql<{ taken: boolean }>`
        select pg_try_advisory_xact_lock_shared(${wholeKind})
          and pg_try_advisory_xact_lock${modeOf(shared)}(${rank}, hashtext(${key})) as taken`;
      if ((await attempt.execute(this.#kysely)).rows[0]?.taken) continue;
      throw isLate ? this.#takeAheadNextTime() : this.#takeWholeNextTime(rank);
    }
    if (inOrder.length === 0) return;
    // The array is walked in its order.
    const waiting = sql`
      select pg_advisory_xact_lock_shared(${wholeKind}), pg_advisory_xact_lock${modeOf(shared)}(${rank}, hashtext(key))
      from unnest(${inOrder}::text[]) as key`;
    await waiting.execute(this.#kysely);
  }

  /** Gives the keys that were not taken ahead. */
  #noteNew(rank: number, keys: readonly string[], shared: boolean): string[] {
    const asked = this.#asked.get(rank) ?? new Map<string, boolean>();
    this.#asked.set(rank, asked);
    const missing = keys.filter((key) => asked.get(key) !== false && asked.get(key) !== shared);
    for (const key of missing) asked.set(key, shared);
    return missing;
  }

  #takeAheadNextTime(): LockContention {
    this.#lessons.ahead = this.#asked;
    return new LockContention('A transaction needs a lock earlier than it asked for it.');
  }

  #takeWholeNextTime(rank: number): LockContention {
    this.#lessons.exclusiveRanks.add(rank);
    return new LockContention('A transaction needs a whole kind of lock.');
  }
}
