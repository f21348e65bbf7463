import { checkEmpty, type Database, openDatabase, readSnapshot } from '../../platform/index.ts';
import { openLog } from '../process.ts';

/** Has an empty PostgreSQL database to itself while the work runs. One that is refused has not been written to. */
export async function inEmptyPostgres<Result>(
  dataDir: string,
  url: string,
  work: (db: Database) => Promise<Result>,
): Promise<Result> {
  await readSnapshot(dataDir, url, checkEmpty);
  const db = await openDatabase(dataDir, url, openLog());
  return work(db).finally(() => db.close());
}
