import type { Reader } from './database.ts';

/** Keeps a statement well inside both engines' limits on parameters. */
const BATCH_SIZE = 500;

export function batchesOf<Item>(items: readonly Item[], size = BATCH_SIZE): (readonly Item[])[] {
  const batches: (readonly Item[])[] = [];
  for (let start = 0; start < items.length; start += size) {
    batches.push(items.slice(start, start + size));
  }
  return batches;
}

/** `(?,?,?)` for three parameters. */
export function marksFor(count: number): string {
  return `(${'?,'.repeat(count - 1)}?)`;
}

/** Runs a statement that ends in `in`, for any number of keys. */
export async function runForKeys<Row = never>(
  reader: Reader,
  statement: string,
  keys: readonly string[],
  earlierParameters: readonly unknown[] = [],
): Promise<Row[]> {
  const rows: Row[] = [];
  for (const batch of batchesOf(keys)) {
    const found = await reader.run<Row>(`${statement} ${marksFor(batch.length)}`, [
      ...earlierParameters,
      ...batch,
    ]);
    for (const row of found) rows.push(row);
  }
  return rows;
}

/** Runs `into values (…), (…) onConflict`, for any number of rows. */
export async function insertRows(
  reader: Reader,
  into: string,
  rows: readonly (readonly unknown[])[],
  onConflict = '',
): Promise<void> {
  for (const batch of batchesOf(rows)) {
    const row = marksFor(batch[0]?.length ?? 0);
    const parameters: unknown[] = [];
    for (const values of batch) parameters.push(...values);
    await reader.run(`${into} values ${`${row},`.repeat(batch.length - 1)}${row} ${onConflict}`, parameters);
  }
}
