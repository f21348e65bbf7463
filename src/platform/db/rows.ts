import { marksFor } from './batches.ts';
import type { Transaction } from './database.ts';

// One row's statements, for the paths where building them with Kysely would cost more than running them.
// As with Kysely, a column whose value is undefined is left out.

const COLUMN_NAME = /^[a-z][a-z0-9_]*$/;

function split(row: object): { columns: string[]; values: unknown[] } {
  const columns: string[] = [];
  const values: unknown[] = [];
  for (const [column, value] of Object.entries(row)) {
    if (value === undefined) continue;
    if (!COLUMN_NAME.test(column)) throw new Error(`'${column}' is not the name of a column.`);
    columns.push(column);
    values.push(value);
  }
  return { columns, values };
}

/** `ending` may say what to do on a conflict, and what to return. */
export function insertRow<Returned = never>(
  tx: Transaction,
  table: string,
  row: object,
  ending = '',
): Promise<Returned[]> {
  const { columns, values } = split(row);
  return tx.run(
    `insert into ${table} (${columns.join()}) values ${marksFor(values.length)} ${ending}`,
    values,
  );
}

/** The `set` list of an update, and its parameters. */
export function assignmentsOf(change: object): { assignments: string; values: unknown[] } {
  const { columns, values } = split(change);
  return { assignments: `${columns.join(' = ?, ')} = ?`, values };
}
