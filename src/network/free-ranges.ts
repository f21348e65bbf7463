import { batchesOf, type Transaction } from '../platform/index.ts';
import type { Range } from './ip.ts';
import { sql } from './schema.ts';

const ROWS_PER_INSERT = 1000;

function encode(value: bigint): string {
  return value.toString(16).padStart(32, '0');
}

/**
 * The numbers that a pool has not given out, as ranges that never touch. Taking or returning one costs a
 * seek in an index, however many are out. The caller holds the lock that guards the pool.
 */
export class FreeRanges {
  readonly #tx: Transaction;
  readonly #pool: string;

  constructor(tx: Transaction, pool: string) {
    this.#tx = tx;
    this.#pool = pool;
  }

  async takeLowest(within?: Range): Promise<bigint | undefined> {
    const floor = within?.low ?? 0n;
    const [range] = await this.#from(floor, 1);
    if (!range) return undefined;
    const value = range.low > floor ? range.low : floor;
    if (within && value > within.high) return undefined;
    await this.#cut(range, value);
    return value;
  }

  /** Returns whether the value was free. */
  async take(value: bigint): Promise<boolean> {
    const [range] = await this.#from(value, 1);
    if (!range || range.low > value) return false;
    await this.#cut(range, value);
    return true;
  }

  async giveBack(value: bigint): Promise<void> {
    const near = await this.#from(value - 1n, 2);
    const below = near.find((range) => range.high === value - 1n);
    const above = near.find((range) => range.low === value + 1n);
    const low = below?.low ?? value;
    if (below) await this.#delete(below);
    if (above) await this.#setLow(above, low);
    else await this.#insert([{ low, high: value }]);
  }

  /** Replaces all that is free. With no ranges, nothing of the pool is left. */
  async reset(ranges: readonly Range[]): Promise<void> {
    await sql(this.#tx).deleteFrom('free_ranges').where('pool', '=', this.#pool).execute();
    for (const batch of batchesOf(ranges, ROWS_PER_INSERT)) {
      await this.#insert(batch);
    }
  }

  /** The first ranges that end at the value or after it. */
  async #from(value: bigint, count: 1 | 2): Promise<Range[]> {
    const statement = `select low, high from free_ranges where pool = ? and high >= ? order by high limit ${count}`;
    const rows = await this.#tx.run<{ low: string; high: string }>(statement, [this.#pool, encode(value)]);
    return rows.map(({ low, high }) => ({ low: BigInt(`0x${low}`), high: BigInt(`0x${high}`) }));
  }

  async #cut(range: Range, value: bigint): Promise<void> {
    if (value === range.high) await this.#delete(range);
    else await this.#setLow(range, value + 1n);
    if (range.low < value) await this.#insert([{ low: range.low, high: value - 1n }]);
  }

  async #setLow(range: Range, low: bigint): Promise<void> {
    const statement = 'update free_ranges set low = ? where pool = ? and high = ?';
    await this.#tx.run(statement, [encode(low), this.#pool, encode(range.high)]);
  }

  async #delete(range: Range): Promise<void> {
    await sql(this.#tx)
      .deleteFrom('free_ranges')
      .where('pool', '=', this.#pool)
      .where('high', '=', encode(range.high))
      .execute();
  }

  async #insert(ranges: readonly Range[]): Promise<void> {
    const rows = ranges.map(({ low, high }) => ({ pool: this.#pool, low: encode(low), high: encode(high) }));
    await sql(this.#tx).insertInto('free_ranges').values(rows).execute();
  }
}
