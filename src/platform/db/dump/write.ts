import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { messageOf, StartupError } from '../../errors.ts';
import { insertRows } from '../batches.ts';
import type { Database, Engine, Reader } from '../database.ts';
import { applyMigrations, tableNames } from '../migrations.ts';
import { ENGINE_SQL } from './engines.ts';
import { inNewSqlite } from './new-sqlite.ts';
import { type Dump, type DumpPage, readPages } from './read.ts';
import { quoted, type Table, tablesAfter } from './tables.ts';

/** What running processes keep about each other in PostgreSQL. It is not data. */
const BOOKKEEPING = new Set(['tenure', 'lead_replica', 'revisions']);

export interface RowCounts {
  readonly tables: number;
  readonly rows: number;
}

/** Stands for a table's contents. The rows' hashes are added up, so their order does not matter. */
interface Tally {
  rows: number;
  hashSum: bigint;
  readonly lastSerial: number | undefined;
}

type Tallies = Map<string, Tally>;

function addTo(tallies: Tallies, { table, rows, lastSerial }: DumpPage): void {
  const tally = tallies.get(table) ?? { rows: 0, hashSum: 0n, lastSerial };
  tallies.set(table, tally);
  tally.rows += rows.length;
  for (const row of rows) {
    tally.hashSum += createHash('sha256').update(JSON.stringify(row)).digest().readBigUInt64BE();
  }
}

async function insertPages(tx: Reader, dump: Dump, tables: readonly Table[], given: Tallies): Promise<void> {
  for await (const page of dump.pages()) {
    const table = tables.find(({ name }) => name === page.table);
    if (!table || !isDeepStrictEqual(page.columns, table.columns)) {
      throw new Error(`the table ${page.table} is not as its migrations make it`);
    }
    try {
      await insertRows(tx, `insert into ${quoted(table.name)} (${quoted(...table.columns)})`, page.rows);
    } catch (cause) {
      throw new Error(`the table ${table.name} cannot be filled: ${messageOf(cause)}`, { cause });
    }
    addTo(given, page);
  }
}

/** Makes the dump's schema, fills it, and reads it all back to compare. */
async function load(tx: Reader, engine: Engine, dump: Dump): Promise<RowCounts> {
  const engineSql = ENGINE_SQL[engine];
  const tables = await tablesAfter(dump.migrations);
  await applyMigrations(tx, engine, dump.migrations);

  const given: Tallies = new Map();
  await engineSql.checkingKeysLater(tx, async () => {
    // Migrations put in rows of their own.
    for (const { name } of tables) await tx.run(`delete from ${quoted(name)}`, []);
    await insertPages(tx, dump, tables, given);
  });
  for (const table of tables) {
    const last = given.get(table.name)?.lastSerial;
    if (last !== undefined) await engineSql.setLastSerial(tx, table, last);
  }

  const stored: Tallies = new Map();
  for await (const page of readPages(tx, engine, tables)) addTo(stored, page);
  const differing = tables.find(({ name }) => !isDeepStrictEqual(given.get(name), stored.get(name)));
  if (differing) throw new Error(`the table ${differing.name} does not read back as its source has it`);
  return { tables: tables.length, rows: [...stored.values()].reduce((sum, { rows }) => sum + rows, 0) };
}

export async function checkEmpty(reader: Reader, engine: Engine): Promise<void> {
  const names = (await tableNames(reader, engine)).filter((name) => !BOOKKEEPING.has(name));
  if (names.length === 0) return;
  const examples = names.slice(0, 3).join(', ');
  throw new StartupError(`The target database is not empty: it has tables such as ${examples}.`);
}

/** Into an empty database, all or nothing. */
export function loadPostgres(db: Database, dump: Dump): Promise<RowCounts> {
  return db.write(async (tx) => {
    await checkEmpty(tx, db.engine);
    const counts = await load(tx, db.engine, dump);
    // Without statistics, the first queries would be planned as if the tables were empty.
    for (const name of await tableNames(tx, db.engine)) await tx.run(`analyze ${quoted(name)}`, []);
    return counts;
  });
}

/** Into an empty file, which the caller syncs, or removes after a failure. */
export function loadSqlite(file: string, dump: Dump): Promise<RowCounts> {
  return inNewSqlite(file, (tx) => load(tx, 'sqlite', dump));
}
