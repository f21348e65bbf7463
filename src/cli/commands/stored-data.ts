import path from 'node:path';
import { Command } from 'commander';
import { messageOf, type RowCounts, StartupError, sqliteFile } from '../../platform/index.ts';
import { addExamples } from '../examples.ts';
import { openLog, stopSignal } from '../process.ts';
import { dataDirOf, SERVE_SETTINGS } from '../serve-settings.ts';
import { addSettings, readSettings } from '../settings.ts';
import type { Place } from '../stored-data/place.ts';
import { counted } from '../text.ts';

/** Gives the command the options that say where the data is, and makes one line of whatever stops it. */
function onPlace(command: Command, failure: string, work: (place: Place) => Promise<string>): Command {
  const { 'data-dir': dataDir, database } = SERVE_SETTINGS;
  return addSettings(command, { 'data-dir': dataDir, database }).action(async () => {
    // All of the control plane's settings are read, so that its config file serves here too.
    const settings = await readSettings(command, SERVE_SETTINGS);
    try {
      console.log(await work({ dataDir: dataDirOf(settings), database: settings.database }));
    } catch (error) {
      if (error instanceof StartupError) throw error;
      const wasStopped = error instanceof Error && error.name === 'AbortError';
      throw new StartupError(`${failure}: ${wasStopped ? 'it was interrupted' : messageOf(error)}`);
    }
  });
}

function directoryOf({ args: [text] }: Command): string {
  if (!text) throw new Error("the backup's name is empty");
  return path.resolve(text);
}

function describe({ rows, tables }: RowCounts): string {
  return `${counted(rows, 'row')} in ${counted(tables, 'table')}`;
}

export function backupCommand(): Command {
  const command = new Command('backup')
    .description('save the database and the files that go with it, also while berth serve runs')
    .argument('<backup>', 'a directory that does not exist yet');
  addExamples(command, ['berth backup --data-dir /var/lib/berth /srv/backups/monday']);
  return onPlace(command, 'No backup was made', async (place) => {
    const { backUp } = await import('../stored-data/backup.ts');
    const target = directoryOf(command);
    const { manifest, rows, files } = await backUp(place, target, stopSignal());
    const engine = manifest.engine === 'sqlite' ? 'SQLite' : 'PostgreSQL';
    return `Saved ${counted(rows, 'row')} of ${engine} and ${counted(files.size, 'file')} of ${place.dataDir} in ${target}.`;
  });
}

export function restoreCommand(): Command {
  const command = new Command('restore')
    .description(
      'put a backup into an empty data directory, and an empty PostgreSQL database if one is given',
    )
    .argument('<backup>', 'a directory that berth backup made');
  addExamples(command, ['berth restore --data-dir /var/lib/berth /srv/backups/monday']);
  return onPlace(command, 'Nothing was restored', async (place) => {
    const { openBackup } = await import('../stored-data/open-backup.ts');
    const { restore } = await import('../stored-data/restore.ts');
    const backup = await openBackup(directoryOf(command), stopSignal());
    const counts = await restore(backup, place, openLog());
    const database = place.database === undefined ? sqliteFile(place.dataDir) : 'PostgreSQL';
    return [
      `Restored the backup of ${backup.createdAt}:`,
      `  ${describe(counts)} to ${database}`,
      `  ${counted(backup.files.length, 'file')} to ${place.dataDir}`,
    ].join('\n');
  });
}

export function dbCommand(): Command {
  const copy = new Command('copy').description(
    "copy the data directory's SQLite database into the empty PostgreSQL of --database, while berth serve is stopped",
  );
  addExamples(copy, ['berth db copy --database postgres://berth@db.example/berth']);
  onPlace(copy, 'Nothing was copied', async ({ dataDir, database }) => {
    if (database === undefined) throw new Error('give the target as --database postgres://...');
    const { copyToPostgres } = await import('../stored-data/copy.ts');
    return [
      `Copied and compared ${describe(await copyToPostgres(dataDir, database, openLog()))}.`,
      'From now on, start berth serve with this --database and the same --data-dir.',
      `${sqliteFile(dataDir)} is then out of date. Move it away, so that nothing starts on it by mistake.`,
    ].join('\n');
  });
  return new Command('db').description('work on the database').addCommand(copy);
}
