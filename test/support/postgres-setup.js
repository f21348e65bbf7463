// Vitest global setup: one PostgreSQL for the length of the run, with a database that has every migration.
import { pino } from 'pino';
import { MIGRATIONS } from '../../src/cli/control-plane/modules.ts';
import { migrate, openDatabase } from '../../src/platform/index.ts';
import { createDatabase, startPostgres } from './postgres-server.js';

const TEMPLATE = 'migrated';

async function makeTemplate(socketDir) {
  const db = await openDatabase(socketDir, await createDatabase(socketDir, TEMPLATE), pino());
  await migrate(db, MIGRATIONS).finally(() => db.close());
}

export default async function setup(project) {
  const { dir, remove } = await startPostgres(['synchronous_commit=off']);
  try {
    await makeTemplate(dir);
  } catch (error) {
    await remove();
    throw error;
  }
  project.provide('postgresSocketDir', dir);
  project.provide('migratedTemplate', TEMPLATE);
  return remove;
}
