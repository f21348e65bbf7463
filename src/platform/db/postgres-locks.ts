import { type Kysely, sql } from 'kysely';

/** PostgreSQL's table of locks is small, and shared by all transactions. */
const MAX_KEYS_HELD = 200;

/** The transaction cannot safely wait for this key, so it starts again with the whole kind to itself. */
export class LockContention extends Error {
  readonly rank: number;

  constructor(rank: number) {
    super('A transaction needs a whole kind of lock.');
    this.rank = rank;
  }
}

/**
 * One transaction's locks. They are advisory, so they also cover what has no row, such as a project's count
 * of servers. A transaction waits only for keys in rising order, which rules out deadlock. It cannot always
 * know its keys ahead (a boot finds its hosts one by one), so it may ask out of order, but then only tries.
 */
export class AdvisoryLocks {
  readonly #kysely: Kysely<unknown>;
  readonly #exclusiveRanks: ReadonlySet<number>;
  #highest: { rank: number; key: string } | undefined;
  #keysHeld = 0;

  constructor(kysely: Kysely<unknown>, exclusiveRanks: ReadonlySet<number>) {
    this.#kysely = kysely;
    this.#exclusiveRanks = exclusiveRanks;
  }

  async take(rank: number, key: string, shared: boolean): Promise<void> {
    const highestKey = this.#highest?.rank === rank ? this.#highest.key : undefined;
    const isInOrder = highestKey === undefined || key > highestKey;
    if (isInOrder) this.#highest = { rank, key };
    const mode = sql.raw(shared ? '_shared' : '');
    const wholeKind = sql`${rank}::bigint`;
    const oneKey = sql`${rank}, hashtext(${key})`;

    if (this.#exclusiveRanks.has(rank)) {
      if (highestKey === undefined)
        await sql`select pg_advisory_xact_lock(${wholeKind})`.execute(this.#kysely);
    } else if (++this.#keysHeld > MAX_KEYS_HELD) {
      throw new LockContention(rank);
    } else if (isInOrder) {
      const both = sql`select pg_advisory_xact_lock_shared(${wholeKind}), pg_advisory_xact_lock${mode}(${oneKey})`;
      await both.execute(this.#kysely);
    } else {
      const attempt = sql<{ taken: boolean }>`select pg_try_advisory_xact_lock${mode}(${oneKey}) as taken`;
      if (!(await attempt.execute(this.#kysely)).rows[0]?.taken) throw new LockContention(rank);
    }
  }
}
