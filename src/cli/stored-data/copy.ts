import { existsSync } from 'node:fs';
import {
  dumpOf,
  type Logger,
  loadPostgres,
  openDatabase,
  type RowCounts,
  readSnapshot,
  sqliteFile,
} from '../../platform/index.ts';
import { MIGRATIONS } from '../control-plane/modules.ts';
import { inEmptyPostgres } from './empty-postgres.ts';
import { checkUsable } from './place.ts';

/** The source keeps its contents, and the copy has the source's schema, however old. */
export async function copyToPostgres(dataDir: string, url: string, log: Logger): Promise<RowCounts> {
  if (!existsSync(sqliteFile(dataDir))) throw new Error(`there is no ${sqliteFile(dataDir)}`);
  await checkUsable({ dataDir, database: undefined });
  // Only for its lock: what a control plane wrote during the copy would be left behind.
  const source = await openDatabase(dataDir, undefined, log);
  try {
    return await readSnapshot(dataDir, undefined, async (reader, engine) => {
      const dump = await dumpOf(reader, engine, MIGRATIONS);
      return inEmptyPostgres(dataDir, url, log, (target) => loadPostgres(target, dump));
    });
  } finally {
    await source.close();
  }
}
