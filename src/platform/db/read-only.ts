import { statSync } from 'node:fs';
import { Kysely, PostgresDialect } from 'kysely';
import { codeOf, messageOf, StartupError } from '../errors.ts';
import type { Engine, Reader } from './database.ts';
import { sqliteFile } from './open.ts';

const CONNECT_TIMEOUT_MS = 10_000;

type SnapshotBody<Result> = (reader: Reader, engine: Engine) => Promise<Result>;

async function readSqlite<Result>(file: string, body: SnapshotBody<Result>): Promise<Result> {
  const { default: Sqlite } = await import('better-sqlite3');
  const { SqliteConnection } = await import('./sqlite-connection.ts');
  const { requireSqliteBinding } = await import('./sqlite-binding.ts');
  requireSqliteBinding();
  let sqlite: InstanceType<typeof Sqlite> | undefined;
  try {
    // SQLite's own message would not tell a missing file from one that may not be read.
    statSync(file);
    sqlite = new Sqlite(file, { readonly: true, fileMustExist: true });
    // The snapshot is taken by the first read, not by `begin`.
    sqlite.exec('pragma temp_store = memory; begin; select count(*) from sqlite_schema');
  } catch (error) {
    sqlite?.close();
    const reason = codeOf(error) === 'ENOENT' ? 'there is none' : messageOf(error);
    throw new StartupError(`Cannot open the database ${file}: ${reason}`);
  }
  try {
    return await body(new SqliteConnection(sqlite), 'sqlite');
  } finally {
    sqlite.close();
  }
}

async function readPostgres<Result>(url: string, body: SnapshotBody<Result>): Promise<Result> {
  const { default: pg } = await import('pg');
  const { numericTypes, readerOn } = await import('./postgres-reader.ts');
  const pool = new pg.Pool({
    connectionString: url,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    max: 1,
    types: numericTypes(),
  });
  // A lost connection also fails the query on it. Unheard, these events would end the process.
  pool.on('error', () => undefined);
  pool.on('connect', (client) => client.on('error', () => undefined));
  let isOpen = false;
  try {
    return await new Kysely<unknown>({ dialect: new PostgresDialect({ pool }) })
      .transaction()
      .setIsolationLevel('repeatable read')
      .setAccessMode('read only')
      .execute(async (kysely) => {
        const reader = readerOn(kysely);
        await reader.run('select 1', []);
        isOpen = true;
        return body(reader, 'postgres');
      });
  } catch (error) {
    // The URL stays out of the message, because it may hold a password.
    throw isOpen ? error : new StartupError(`Cannot open the PostgreSQL database: ${messageOf(error)}`);
  } finally {
    await pool.end();
  }
}

/**
 * Gives the body one snapshot, on a connection of its own that cannot write. It takes no lock, so `berth serve` may be
 * running, and it neither makes nor migrates a database. Unlike a transaction's body, this one may await anything.
 */
export function readSnapshot<Result>(
  dataDir: string,
  url: string | undefined,
  body: SnapshotBody<Result>,
): Promise<Result> {
  return url === undefined ? readSqlite(sqliteFile(dataDir), body) : readPostgres(url, body);
}
