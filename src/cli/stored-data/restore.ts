import { mkdir, readdir, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { syncToDisk, unlessMissing } from '../../agent/index.ts';
import { IMAGES_DIR } from '../../image/index.ts';
import {
  type Dump,
  type Logger,
  loadPostgres,
  loadSqlite,
  type RowCounts,
  sqliteFile,
} from '../../platform/index.ts';
import { inEmptyPostgres } from './empty-postgres.ts';
import type { Backup } from './open-backup.ts';
import { checkNoRestoreBegun, type Place, RESTORE_MARKER } from './place.ts';

/** A new file system has the first. */
const NOT_DATA = ['lost+found', RESTORE_MARKER];
const NEW_AND_PRIVATE = { flag: 'wx', mode: 0o600 };

type OnFailure = (undo: () => Promise<void>) => void;

async function checkEmptyDir(dataDir: string): Promise<void> {
  const names = (await unlessMissing(readdir(dataDir))) ?? [];
  const found = names.find((name) => !NOT_DATA.includes(name));
  if (found) throw new Error(`the data directory ${dataDir} is not empty: it has ${found}`);
}

/** The marker keeps other commands out, and tells of a restore that was killed. */
async function takeDir(dataDir: string, onFailure: OnFailure): Promise<void> {
  const wasMade = (await mkdir(dataDir, { recursive: true, mode: 0o700 })) !== undefined;
  // It stays if another command has put something into it.
  if (wasMade) onFailure(() => rmdir(dataDir).catch(() => undefined));
  if (wasMade) await syncToDisk(path.dirname(dataDir));
  const marker = path.join(dataDir, RESTORE_MARKER);
  await writeFile(marker, '', NEW_AND_PRIVATE);
  onFailure(() => rm(marker));
  await syncToDisk(dataDir);
  // Again, as a control plane may have started meanwhile.
  await checkEmptyDir(dataDir);
}

async function copyFiles(backup: Backup, dataDir: string, onFailure: OnFailure): Promise<void> {
  const images = path.join(dataDir, IMAGES_DIR);
  await mkdir(images, { mode: 0o700 });
  onFailure(() => rmdir(images));
  for (const name of backup.files) {
    const file = path.join(dataDir, name);
    onFailure(() => rm(file, { force: true }));
    await backup.copyFile(name, file);
  }
  await syncToDisk(images);
  await syncToDisk(dataDir);
}

async function makeSqlite(dump: Dump, dataDir: string, onFailure: OnFailure): Promise<RowCounts> {
  const file = sqliteFile(dataDir);
  const draft = `${file}.draft`;
  await writeFile(draft, '', NEW_AND_PRIVATE);
  onFailure(() => rm(draft, { force: true }));
  const counts = await loadSqlite(draft, dump);
  await syncToDisk(draft);
  await rename(draft, file);
  return counts;
}

/** The database comes last, so that its commit is the one step that is never undone. */
async function fill(
  backup: Backup,
  dataDir: string,
  loadDatabase: (onFailure: OnFailure) => Promise<RowCounts>,
): Promise<RowCounts> {
  const undos: (() => Promise<void>)[] = [];
  const onFailure: OnFailure = (undo) => undos.push(undo);
  let counts: RowCounts;
  try {
    await takeDir(dataDir, onFailure);
    await copyFiles(backup, dataDir, onFailure);
    counts = await loadDatabase(onFailure);
  } catch (error) {
    for (const undo of undos.reverse()) await undo();
    throw error;
  }
  await syncToDisk(dataDir);
  await rm(path.join(dataDir, RESTORE_MARKER));
  await syncToDisk(dataDir);
  return counts;
}

export async function restore(backup: Backup, { dataDir, database }: Place, log: Logger): Promise<RowCounts> {
  checkNoRestoreBegun(dataDir);
  await checkEmptyDir(dataDir);
  if (database === undefined) {
    return fill(backup, dataDir, (onFailure) => makeSqlite(backup.dump, dataDir, onFailure));
  }
  return inEmptyPostgres(dataDir, database, log, (db) =>
    fill(backup, dataDir, () => loadPostgres(db, backup.dump)),
  );
}
