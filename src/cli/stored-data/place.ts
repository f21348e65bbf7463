import { existsSync } from 'node:fs';
import path from 'node:path';
import {
  appliedMigrations,
  knownMigrations,
  type MigrationId,
  readSnapshot,
  StartupError,
} from '../../platform/index.ts';
import { MIGRATIONS } from '../control-plane/modules.ts';

/** Where a cloud keeps its data. Without a URL, the database is SQLite in the data directory. */
export interface Place {
  readonly dataDir: string;
  readonly database: string | undefined;
}

/** It is in the data directory from the first step of a restore to the last. */
export const RESTORE_MARKER = 'restore-unfinished';

export function checkNoRestoreBegun(dataDir: string): void {
  if (!existsSync(path.join(dataDir, RESTORE_MARKER))) return;
  throw new StartupError(
    `A restore into ${dataDir} has not finished. If it is no longer running, ` +
      'empty the directory, and the PostgreSQL database if it was given one, and restore again.',
  );
}

async function peekAtMigrations({ dataDir, database }: Place): Promise<MigrationId[]> {
  try {
    return await readSnapshot(dataDir, database, appliedMigrations);
  } catch (error) {
    // SQLite's file may be yet to be made, or need a repair that only a writer can do. `migrate` then checks.
    if (database === undefined) return [];
    throw error;
  }
}

/**
 * Refuses a half-restored place, and a newer release's database. It comes before the database is opened for writing,
 * as even that changes one: SQLite folds its log into the file, and PostgreSQL gets bookkeeping.
 */
export async function checkUsable(place: Place): Promise<void> {
  checkNoRestoreBegun(place.dataDir);
  knownMigrations(await peekAtMigrations(place), MIGRATIONS);
}
