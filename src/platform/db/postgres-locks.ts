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

  async take(rank: number, keys: readonly string[], shared: boolean): Promise<void> {
    const highestKey = this.#highest?.rank === rank ? this.#highest.key : undefined;
    const isInOrder = (key: string): boolean => highestKey === undefined || key > highestKey;
    const inOrder = keys.filter(isInOrder);
    const last = inOrder.at(-1);
    if (last !== undefined) this.#highest = { rank, key: last };
    const wholeKind = sql`${rank}::bigint`;
    if (this.#exclusiveRanks.has(rank)) {
      if (highestKey === undefined)
        await sql`select pg_advisory_xact_lock(${wholeKind})`.execute(this.#kysely);
      return;
    }
    this.#keysHeld += keys.length;
    if (this.#keysHeld > MAX_KEYS_HELD) throw new LockContention(rank);

    const mode = sql.raw(shared ? '_shared' : '');
    for (const key of keys.filter((each) => !isInOrder(each))) {
      const attempt = sql<{
        taken: boolean;
      }>`select pg_try_advisory_xact_lock${mode}(${rank}, hashtext(${key})) as taken`;
      if (!(await attempt.execute(this.#kysely)).rows[0]?.taken) throw new LockContention(rank);
    }
    if (inOrder.length === 0) return;
    // The array is walked in its order.
    const waiting = sql`
      select pg_advisory_xact_lock_shared(${wholeKind}), pg_advisory_xact_lock${mode}(${rank}, hashtext(key))
      from unnest(${inOrder}::text[]) as key`;
    await waiting.execute(this.#kysely);
  }
}
