import { expect, test } from 'vitest';
import { copyToPostgres } from '../../src/cli/stored-data/copy.ts';
import { openDatabase } from '../../src/platform/index.ts';
import { runBerth } from '../support/command.js';
import { storageForTest } from '../support/storage.js';
import { backupOf, change, contentsOf, log, query, restoreInto, serveFrom } from './support.js';

async function startOnSqlite() {
  const target = await storageForTest();
  const source = { dataDir: target.dataDir, database: undefined };
  const cloud = await serveFrom(source, { simulate: { hosts: 1, delayMs: 0 } });
  return { source, target, cloud, copy: () => copyToPostgres(target.dataDir, target.database, log) };
}

test('a cloud moves from SQLite to PostgreSQL, and by a backup back again', async () => {
  const { source, target, cloud, copy } = await startOnSqlite();
  const admin = await cloud.logIn();
  await admin.prepareBoots();
  const server = await admin.boot();
  await expect(copy()).rejects.toThrow('another berth serve is using it');
  await cloud.stop();
  // More than a page of rows, each stored before its parent, and a number whose row is gone.
  await change(
    source,
    `with recursive numbers (n) as (select 1 union all select n + 1 from numbers where n < 450)
      insert into regions select 'r' || n, case when n < 450 then 'r' || (n + 1) end, '{}' from numbers`,
    "insert into host_aggregates values (70, 'id', 'gone', '{}', 0, null)",
    'delete from host_aggregates',
  );
  const contents = await contentsOf(source);

  const copied = await runBerth(['db', 'copy', '--data-dir', source.dataDir, '--database', target.database]);
  expect(copied).toMatchObject({ status: 0, stderr: '', stdout: expect.stringContaining('compared') });
  expect(await contentsOf(target)).toEqual(contents);
  expect(await contentsOf(source)).toEqual(contents);
  await expect(copy()).rejects.toThrow('The target database is not empty');
  await expect(change(target, "insert into regions values ('a', 'none', '{}')")).rejects.toThrow(
    'foreign key',
  );
  const back = { ...(await storageForTest()), database: undefined };
  expect(await contentsOf(await restoreInto(back, await backupOf(target)))).toEqual(contents);

  const moved = await serveFrom(target);
  const { usual } = admin;
  const there = Object.assign(await moved.logIn(), { usual });
  await there.destroy(server.id);
  expect(await there.boot()).toMatchObject({ status: 'ACTIVE' });
  const { aggregate } = await there.compute.ok('POST', '/os-aggregates', { aggregate: { name: 'next' } });
  expect(aggregate.id).toBe(71);
  expect(await moved.audit()).toEqual([]);
});

test('a target that is in use, or a row that PostgreSQL cannot hold, leaves nothing copied', async () => {
  const { source, target, cloud, copy } = await startOnSqlite();
  await cloud.stop();
  const user = await openDatabase(target.dataDir, target.database, log);
  await expect(copy().finally(() => user.close())).rejects.toThrow('is using it');

  await change(source, "insert into compute_default_limits values ('cores', 3000000000)");
  await expect(copy()).rejects.toThrow(/compute_default_limits cannot be filled: .*out of range/);
  expect(await contentsOf(target)).toEqual({});
  expect(await query(source, 'select amount from compute_default_limits')).toEqual([{ amount: 3e9 }]);
});
