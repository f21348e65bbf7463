import { randomUUID } from 'node:crypto';
import { existsSync, mkdtempSync, rmSync, statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { inject, onTestFinished } from 'vitest';
import { createDatabase } from './postgres-server.js';

const MEMORY_DIR = '/dev/shm';

function freeBytes(dir) {
  const { bavail, bsize } = existsSync(dir) ? statfsSync(dir) : { bavail: 0, bsize: 0 };
  return bavail * bsize;
}

/** In memory where there is room, so that a commit does not wait for a disk. No test cuts the power. */
const PARENT_DIR = freeBytes(MEMORY_DIR) > 2 ** 31 ? MEMORY_DIR : tmpdir();

/**
 * An empty data directory and, in the `postgres` test project, an empty database. With `mayHaveTables` that is
 * a copy of a migrated one, which is ready in less than half the time.
 */
export async function freshStorage({ mayHaveTables = false } = {}) {
  const dataDir = mkdtempSync(path.join(PARENT_DIR, 'berth-test-'));
  const remove = () => rmSync(dataDir, { recursive: true, force: true });
  const socketDir = inject('postgresSocketDir');
  if (!socketDir) return { dataDir, database: undefined, remove };

  const name = `test_${randomUUID().replaceAll('-', '')}`;
  const template = mayHaveTables ? inject('migratedTemplate') : undefined;
  return { dataDir, database: await createDatabase(socketDir, name, template), remove };
}

/** The same, removed when the test ends. */
export async function storageForTest() {
  const storage = await freshStorage();
  onTestFinished(storage.remove);
  return storage;
}
