import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { pino } from 'pino';
import { auditDatabase } from '../../src/audit/index.ts';
import { backUp } from '../../src/cli/stored-data/backup.ts';
import { openBackup } from '../../src/cli/stored-data/open-backup.ts';
import { restore } from '../../src/cli/stored-data/restore.ts';
import { openDatabase, readSnapshot, tableNames } from '../../src/platform/index.ts';
import { startReplica } from '../replicas/support.js';
import { TestClock } from '../support/clock.js';
import { ADMIN_PASSWORD, Tenant } from '../support/cloud.js';
import { storageForTest } from '../support/storage.js';

export const NEVER = new AbortController().signal;
export const BOOKKEEPING = ['lead_replica', 'revisions', 'tenure'];
export const log = pino({ level: process.env.TEST_LOG ?? 'error' });

/** A path that does not exist yet, in a directory that goes when the test ends. */
export async function newPath(name = 'backup') {
  return path.join((await storageForTest()).dataDir, name);
}

/** A control plane on whatever the place holds, until the test ends. */
export async function serveFrom({ dataDir, database }, options = {}) {
  const { clock = new TestClock() } = options;
  const simulate = { hosts: 0, delayMs: 0 };
  const running = await startReplica({ dataDir, database }, { simulate, log, clock, ...options });
  return {
    ...running,
    clock,
    logIn: () => Tenant.logIn(running.origin, 'admin', ADMIN_PASSWORD, 'admin'),
    audit: () => auditDatabase(dataDir, database, clock),
  };
}

/** A new cloud that is being served, with one host and what it takes to boot. */
export async function startPlace(options = {}) {
  const place = await storageForTest();
  const cloud = await serveFrom(place, { simulate: { hosts: 1, delayMs: 0 }, ...options });
  const admin = await cloud.logIn();
  await admin.prepareBoots();
  return { place, cloud, admin };
}

export async function backupOf(place) {
  const target = await newPath();
  await backUp(place, target, NEVER);
  return target;
}

export async function restoreInto(place, backup, signal = NEVER) {
  await restore(await openBackup(backup, signal), place, log);
  return place;
}

/** Changes a database that is not being served. */
export async function change({ dataDir, database }, ...statements) {
  const db = await openDatabase(dataDir, database, log);
  await db
    .write(async (tx) => {
      for (const statement of statements) await tx.run(statement, []);
    })
    .finally(() => db.close());
}

export function query({ dataDir, database }, statement) {
  return readSnapshot(dataDir, database, (reader) => reader.run(statement, []));
}

/** The rows of each table that the database really has, in one order. */
export function contentsOf({ dataDir, database }, leftOut = BOOKKEEPING) {
  return readSnapshot(dataDir, database, async (reader, engine) => {
    const contents = {};
    for (const name of await tableNames(reader, engine)) {
      if (leftOut.includes(name)) continue;
      contents[name] = (await reader.run(`select * from ${name}`, []))
        .map((row) => JSON.stringify(row))
        .sort();
    }
    return contents;
  });
}

/** The hash of each file below the directory, by its name. */
export function filesIn(dir) {
  const names = readdirSync(dir, { recursive: true }).filter((name) =>
    statSync(path.join(dir, name)).isFile(),
  );
  const hashOf = (name) =>
    createHash('sha256')
      .update(readFileSync(path.join(dir, name)))
      .digest('hex');
  return Object.fromEntries(names.sort().map((name) => [name, hashOf(name)]));
}

export const RELEASES = fileURLToPath(new URL('releases', import.meta.url));
