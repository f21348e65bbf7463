// Vitest global setup: one PostgreSQL for the length of the run, with a database that has every migration.
import pg from 'pg';
import { pino } from 'pino';
import { MIGRATIONS } from '../../src/cli/control-plane/modules.ts';
import { migrate, openDatabase } from '../../src/platform/index.ts';
import { startPostgres } from './postgres-server.js';

const TEMPLATE = 'migrated';

async function makeTemplate(socketDir) {
  const client = new pg.Client({ host: socketDir, user: 'berth', database: 'postgres' });
  await client.connect();
  await client.query(`create database ${TEMPLATE}`);
  await client.end();
  const db = await openDatabase(
    socketDir,
    `postgres://berth@localhost/${TEMPLATE}?host=${socketDir}`,
    pino(),
  );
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
