import path from 'node:path';
import type { Logger } from 'pino';
import type { Database } from './database.ts';

export function sqliteFile(dataDir: string): string {
  return path.join(dataDir, 'berth.db');
}

/** Opens PostgreSQL if there is a URL, else SQLite, for this process alone. Only the engine in use is loaded. */
export async function openDatabase(dataDir: string, url: string | undefined, log: Logger): Promise<Database> {
  if (url !== undefined) {
    const { openPostgres } = await import('../replicas/election.ts');
    return openPostgres(url, log);
  }
  const { openSqlite } = await import('./sqlite.ts');
  return openSqlite(sqliteFile(dataDir), log);
}
