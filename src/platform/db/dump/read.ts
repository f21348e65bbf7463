import { StartupError } from '../../errors.ts';
import type { Engine, Reader } from '../database.ts';
import {
  appliedMigrations,
  type KnownMigration,
  knownMigrations,
  type ModuleMigrations,
} from '../migrations.ts';
import { ENGINE_SQL, type Value } from './engines.ts';
import { type Table, tablesAfter } from './tables.ts';

/** Some rows of one table. Backups store these as JSON, so later releases must still read them. */
export interface DumpPage {
  readonly table: string;
  readonly columns: readonly string[];
  readonly rows: readonly (readonly Value[])[];
  /** The highest number that the table's serial column has given out. */
  readonly lastSerial?: number | undefined;
}

/** A whole database, in a form that knows no engine and is never all in memory. */
export interface Dump {
  readonly migrations: readonly KnownMigration[];
  pages(): AsyncIterable<DumpPage>;
}

export async function* readPages(
  reader: Reader,
  engine: Engine,
  tables: readonly Table[],
): AsyncIterable<DumpPage> {
  const engineSql = ENGINE_SQL[engine];
  for (const table of tables) {
    const { name, columns, serial } = table;
    const lastSerial = serial === undefined ? undefined : await engineSql.lastSerial(reader, table);
    for await (const page of engineSql.pages(reader, table)) {
      const rows = page.map((row) => columns.map((column) => row[column] ?? null));
      yield { table: name, columns, lastSerial, rows };
    }
  }
}

/** The database as it is, at this release's schema or an earlier one. The reader must outlast the pages. */
export async function dumpOf(
  reader: Reader,
  engine: Engine,
  modules: readonly ModuleMigrations[],
): Promise<Dump> {
  const migrations = knownMigrations(await appliedMigrations(reader, engine), modules);
  if (migrations.length === 0) throw new StartupError('The database has no tables of Berth.');
  const tables = await tablesAfter(migrations);
  return { migrations, pages: () => readPages(reader, engine, tables) };
}
