import { statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../src/platform/index.ts';
import { startModule } from '../support/module.js';
import { freshStorage } from '../support/storage.js';

test('a transaction that opens another fails, and the database goes on working', async () => {
  const { db, stop } = await startModule([], () => ({}));
  onTestFinished(stop);
  await expect(db.write(() => db.write(async () => 1))).rejects.toThrow('something other than its SQL');
  await expect(db.write(() => db.read(async () => 1))).rejects.toThrow('something other than its SQL');
  expect(await db.write(async () => 2)).toBe(2);
});

test('only the owner can read the files', async () => {
  const { dataDir, stop } = await startModule([], () => ({}));
  onTestFinished(stop);
  for (const name of ['berth.db', 'berth.db-wal']) {
    expect(statSync(path.join(dataDir, name)).mode & 0o777).toBe(0o600);
  }
});

test('a file that is no database is named in the error', async () => {
  const { dataDir, remove } = await freshStorage();
  onTestFinished(remove);
  writeFileSync(path.join(dataDir, 'berth.db'), 'not a database, just some words'.repeat(10));
  await expect(openDatabase(dataDir, undefined, pino())).rejects.toThrow(/berth\.db: file is not a database/);
});
