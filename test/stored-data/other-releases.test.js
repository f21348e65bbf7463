import { cpSync, existsSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { auditDatabase } from '../../src/audit/index.ts';
import { MIGRATIONS } from '../../src/cli/control-plane/modules.ts';
import { importPlacement } from '../../src/cli/placement-import.ts';
import { backUp } from '../../src/cli/stored-data/backup.ts';
import { copyToPostgres } from '../../src/cli/stored-data/copy.ts';
import { migrate, openDatabase } from '../../src/platform/index.ts';
import { storageForTest } from '../support/storage.js';
import { backupOf, contentsOf, filesIn, log, NEVER, newPath, restoreInto, serveFrom } from './support.js';

const LATER = { module: 'compute', migrations: [{ number: 999, sql: 'create table novelties (id text)' }] };

/** As a newer release leaves it when it is killed: on SQLite, with all of it still in the log. */
async function newerPlace() {
  const [running, killed] = [await storageForTest(), await storageForTest()];
  const db = await openDatabase(running.dataDir, running.database, log);
  // It lacks a module too, so that a careless command would find something to migrate.
  await migrate(db, [...MIGRATIONS.filter(({ module }) => module !== 'reservation'), LATER]);
  cpSync(running.dataDir, killed.dataDir, { recursive: true });
  await db.close();
  return { dataDir: killed.dataDir, database: running.database };
}

function stateOf(place) {
  if (place.database) return contentsOf(place, []);
  // SQLite's readers keep their locks in this one.
  const { 'berth.db-shm': _locks, ...files } = filesIn(place.dataDir);
  expect(files).toHaveProperty(['berth.db-wal']);
  return files;
}

test("a newer release's database is refused untouched by every command that opens one", async () => {
  const [place, backup] = [await newerPlace(), await newPath()];
  const { dataDir, database } = place;
  const commands = {
    serve: () => serveFrom(place),
    backup: () => backUp(place, backup, NEVER),
    audit: () => auditDatabase(dataDir, database, Date.now()),
    import: () => importPlacement({ ...place, cloud: 'unasked', replace: true, compareOnly: false }),
    ...(!database && {
      copy: () => copyToPostgres(dataDir, `postgres:///unasked?host=${path.dirname(backup)}`, log),
    }),
  };
  const before = await stateOf(place);
  for (const [name, command] of Object.entries(commands)) {
    await expect(command(), name).rejects.toThrow('newer release');
    expect(await stateOf(place), name).toEqual(before);
  }
  expect(existsSync(backup)).toBe(false);
});

test("an older release's database is saved and restored as it is, and then migrated by a start", async () => {
  const place = await storageForTest();
  const db = await openDatabase(place.dataDir, place.database, log);
  const firstOnes = MIGRATIONS.map(({ module, migrations }) => ({
    module,
    migrations: migrations.slice(0, 1),
  }));
  await migrate(db, firstOnes).finally(() => db.close());
  const before = await contentsOf(place);

  const target = await restoreInto(await storageForTest(), await backupOf(place));
  expect([await contentsOf(place), await contentsOf(target)]).toEqual([before, before]);
  expect(await (await serveFrom(target)).audit()).toEqual([]);
});
