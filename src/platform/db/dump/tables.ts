import type { Reader } from '../database.ts';
import { applyMigrations, type KnownMigration, tableNames } from '../migrations.ts';
import { inNewSqlite } from './new-sqlite.ts';

export interface Table {
  readonly name: string;
  readonly columns: readonly string[];
  /** The columns in whose order SQLite stores the rows. */
  readonly sqliteKey: readonly string[];
  /** The column that the database numbers, if there is one. */
  readonly serial: string | undefined;
}

export function quoted(...names: readonly string[]): string {
  return names.map((name) => `"${name.replaceAll('"', '""')}"`).join(', ');
}

async function describe(reader: Reader, name: string): Promise<Table> {
  const columns = await reader.run<{ name: string; pk: number }>(
    'select name, pk from pragma_table_info(?) order by cid',
    [name],
  );
  const [traits] = await reader.run<{ hasNoRowid: number; hasSerial: number }>(
    `select wr as "hasNoRowid", sql like '%primary key autoincrement%' as "hasSerial"
      from pragma_table_list join sqlite_schema using (name) where name = ?`,
    [name],
  );
  const key = columns.filter(({ pk }) => pk > 0).sort((a, b) => a.pk - b.pk);
  return {
    name,
    columns: columns.map((column) => column.name),
    sqliteKey: traits?.hasNoRowid ? key.map((column) => column.name) : ['rowid'],
    serial: traits?.hasSerial ? key[0]?.name : undefined,
  };
}

/**
 * The tables that these migrations make, found by running them in memory. So both engines have one answer, which
 * leaves out what else a PostgreSQL database holds, such as the bookkeeping of running processes.
 */
export function tablesAfter(migrations: readonly KnownMigration[]): Promise<Table[]> {
  return inNewSqlite(':memory:', async (tx) => {
    await applyMigrations(tx, 'sqlite', migrations);
    const tables: Table[] = [];
    for (const name of await tableNames(tx, 'sqlite')) tables.push(await describe(tx, name));
    return tables;
  });
}
