import { checkEmpty, type Database, type Logger, openDatabase, readSnapshot } from '../../platform/index.ts';

/** Has an empty PostgreSQL database to itself while the work runs. One that is refused has not been written to. */
export async function inEmptyPostgres<Result>(
  dataDir: string,
  url: string,
  log: Logger,
  work: (db: Database) => Promise<Result>,
): Promise<Result> {
  await readSnapshot(dataDir, url, checkEmpty);
  const db = await openDatabase(dataDir, url, log);
  return work(db).finally(() => db.close());
}
