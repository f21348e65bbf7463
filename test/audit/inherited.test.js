import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { auditDatabase } from '../../src/audit/index.ts';
import { MIGRATIONS } from '../../src/cli/control-plane/modules.ts';
import { loadSnapshot, placementMigrations, saveSnapshot } from '../../src/placement/index.ts';
import { migrate, openDatabase } from '../../src/platform/index.ts';
import { storageForTest } from '../support/storage.js';

const OVER_CAPACITY = [
  "insert into providers (id, name, root_id, generation, managed, created_at, updated_at) values ('p', 'p', 'p', 1, 0, 0, 0)",
  "insert into inventories values ('p', 'VCPU', 4, 1, 1, 8, 1, 1.5, 5)",
  "insert into consumers (id, project_id, user_id, generation, managed, updated_at) values ('c', 'a', 'a', 1, 0, 0)",
  "insert into allocations values ('c', 'p', 'VCPU', 5)",
];

test('a provider that was over capacity before an upgrade or an import is no breach', async () => {
  const { dataDir, database } = await storageForTest();
  const db = await openDatabase(dataDir, database, pino({ level: 'silent' }));
  onTestFinished(() => db.close());
  const failedChecks = async () => (await auditDatabase(dataDir, database, 0)).map(({ check }) => check);
  await migrate(db, [{ ...placementMigrations, migrations: placementMigrations.migrations.slice(0, 3) }]);
  for (const statement of OVER_CAPACITY) await db.write((tx) => tx.run(statement, []));

  await migrate(db, MIGRATIONS);
  expect(await failedChecks()).toEqual([]);

  await db.write((tx) => tx.run('delete from overdrafts', []));
  expect(await failedChecks()).toEqual(['over-capacity']);

  await db.write(async (tx) => saveSnapshot(tx, await loadSnapshot(tx), 0));
  expect(await failedChecks()).toEqual([]);
});
