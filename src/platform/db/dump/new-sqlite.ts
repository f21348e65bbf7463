import type { Reader } from '../database.ts';

/**
 * One transaction on a SQLite database that nobody else knows of, so its body may await anything. It has no journal
 * on disk and is not synced: the caller throws the file away after a failure, and syncs it otherwise.
 */
export async function inNewSqlite<Result>(
  file: string,
  body: (tx: Reader) => Promise<Result>,
): Promise<Result> {
  const { default: Sqlite } = await import('better-sqlite3');
  const { SqliteConnection } = await import('../sqlite-connection.ts');
  const { requireSqliteBinding } = await import('../sqlite-binding.ts');
  requireSqliteBinding();
  const sqlite = new Sqlite(file);
  try {
    sqlite.exec('pragma journal_mode = memory; pragma synchronous = off; pragma foreign_keys = off; begin');
    const result = await body(new SqliteConnection(sqlite));
    sqlite.exec('commit');
    return result;
  } finally {
    sqlite.close();
  }
}
