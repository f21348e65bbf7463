import { readdirSync } from 'node:fs';
import { pino } from 'pino';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { runCheck } from '../../src/audit/check.ts';
import { auditDatabase, CHECKS } from '../../src/audit/index.ts';
import { openDatabase, readSnapshot } from '../../src/platform/index.ts';
import { runBerth } from '../support/command.js';
import { freshStorage, storageForTest } from '../support/storage.js';
import { openBusyCloud } from './busy-cloud.js';
import { PLANTS } from './plants.js';

const WITHOUT_FOREIGN_KEYS = {
  sqlite: 'pragma defer_foreign_keys = on',
  postgres: 'set local session_replication_role = replica',
};
const DAY_MS = 86_400_000;

const log = pino({ level: 'silent' });
let storage;
let cloud;
let opening;

async function openAll() {
  storage = await freshStorage();
  cloud = await openBusyCloud(storage);
}

const audit = ({ dataDir, database } = storage, now = cloud.clock) => auditDatabase(dataDir, database, now);
const command = (...args) =>
  runBerth(['audit', '--data-dir', storage.dataDir, ...args], { BERTH_DATABASE: storage.database ?? '' });

// Made once, but inside a test, as only there can the helpers poll.
beforeEach(async () => {
  opening ??= openAll();
  await opening;
}, 120_000);

afterAll(async () => {
  await cloud?.stop();
  storage?.remove();
});

describe('while the service runs', () => {
  test('a busy cloud is clean, now and once all of its leases are overdue', async () => {
    expect(await audit()).toEqual([]);
    expect(await audit(storage, cloud.clock.now() + DAY_MS)).toEqual([]);
  });

  test('an admin gets the audit from the API', async () => {
    expect(await cloud.admin.berth.ok('GET', '/audit')).toEqual({
      audit: { checks: CHECKS.length, count: 0, breaches: [] },
    });
  });

  test('a snapshot does not see later commits, and cannot write', async () => {
    const reading = readSnapshot(storage.dataDir, storage.database, async (reader) => {
      const id = await cloud.admin.makeFlavor();
      expect(await reader.run('select id from flavors where id = ?', [id])).toEqual([]);
      await reader.run('delete from server_tags', []);
    });
    await expect(reading).rejects.toThrow(/read-?only/);
  });
});

describe('with the service stopped in the middle of its work', () => {
  let db;

  beforeEach(async () => {
    if (db) return;
    await cloud.stop();
    db = await openDatabase(storage.dataDir, storage.database, log);
  });
  afterAll(() => db?.close());

  const filled = (text, quote = '') =>
    text.replace(/\{([a-zA-Z]\w*)\}/g, (_, name) => quote + cloud.ids[name] + quote);

  async function breachesAfter(script, check) {
    const undo = new Error('Undo the plant.');
    const planting = db.write(async (tx) => {
      await tx.run(WITHOUT_FOREIGN_KEYS[db.engine], []);
      for (const statement of filled(script, "'").split(';')) await tx.run(statement, []);
      undo.breaches = await runCheck(check, tx, cloud.clock.now());
      throw undo;
    });
    await expect(planting).rejects.toBe(undo);
    return undo.breaches;
  }

  test('the cloud is still clean', async () => {
    expect(await audit()).toEqual([]);
  });

  test('every check has a plant', () => {
    expect(Object.keys(PLANTS).sort()).toEqual(CHECKS.map(({ name }) => name).sort());
  });

  describe.each(CHECKS)('$name', (check) => {
    test.each(PLANTS[check.name] ?? [])('finds %s', async (_, script, pattern) => {
      const messages = (await breachesAfter(script, check)).map(({ message }) => message);
      expect(messages).toContainEqual(expect.stringMatching(new RegExp(filled(pattern.source))));
    });
  });

  test('the command prints a line for each breach and ends with 2, or prints JSON', async () => {
    const { active, stopped } = cloud.ids;
    await db.write((tx) =>
      tx.run('update servers set power_state = 3 where id in (?, ?)', [active, stopped]),
    );
    const [plain, json] = await Promise.all([command(), command('--json', '--limit', '1')]);

    const messages = [`Server ${active} is active`, `Server ${stopped} is stopped`]
      .map((start) => `${start} with the power state 3.`)
      .sort();
    expect(plain).toEqual({
      status: 2,
      stdout: messages.map((message) => `invariant 4, power-state: ${message}\n`).join(''),
      stderr: `${CHECKS.length} checks, 2 breaches.\n`,
    });
    const first = {
      invariant: 4,
      check: 'power-state',
      subject: [active, stopped].sort()[0],
      message: messages[0],
    };
    expect([json.status, JSON.parse(json.stdout).audit]).toEqual([
      2,
      { checks: CHECKS.length, count: 2, breaches: [first] },
    ]);
  });

  test('a database of another release is refused, and not migrated', async () => {
    const run = (statement) => db.write((tx) => tx.run(statement, []));
    await run("insert into migrations (module, number) values ('compute', 1000)");
    await expect(audit()).rejects.toThrow('The database is from a newer release');
    await run("delete from migrations where module = 'compute' and number >= 5");
    await expect(audit()).rejects.toThrow('The database is from an older release');
    expect(await run("select number from migrations where module = 'compute' and number >= 5")).toEqual([]);
  });
});

test('where there is no database, none is made', async () => {
  const empty = await storageForTest();
  const refusal = empty.database ? 'berth serve has never used it' : /berth\.db: there is none$/;
  await expect(audit(empty)).rejects.toThrow(refusal);
  await expect(audit(empty)).rejects.toThrow(refusal);
  expect(readdirSync(empty.dataDir)).toEqual([]);
});
