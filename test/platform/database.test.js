import { sql } from 'kysely';
import { pino } from 'pino';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { fetchPage, migrate, openDatabase } from '../../src/platform/index.ts';
import { freshStorage } from '../support/storage.js';

const log = pino({ level: 'silent' });
const first = { number: 1, sql: 'create table things (id text primary key, size bigint);' };

async function open() {
  const storage = await freshStorage();
  const db = await openDatabase(storage.dataDir, storage.database, log);
  await migrate(db, [{ module: 'test', migrations: [first] }]);
  const close = async () => {
    await db.close();
    storage.remove();
  };
  return { db, storage, close };
}

const insert = (tx, id, size = null) => tx.kysely.insertInto('things').values({ id, size }).execute();
const find = (reader, id) =>
  reader.kysely.selectFrom('things').selectAll().where('id', '=', id).executeTakeFirst();

describe('transactions', () => {
  let db;
  let storage;
  let close;
  beforeAll(async () => {
    ({ db, storage, close } = await open());
  });
  afterAll(() => close());

  test('a failure undoes its own writes and none of its neighbours', async () => {
    const heard = [];
    const write = (id, fails) =>
      db.write(async (tx) => {
        await insert(tx, id);
        tx.afterCommit(() => heard.push(`${id} committed`));
        tx.onRollback(() => heard.push(`${id} undone`));
        if (fails) throw new Error('refused');
      });
    const outcomes = await Promise.allSettled([write('a'), write('b', true), write('c')]);

    expect(outcomes.map((outcome) => outcome.status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
    expect(heard.sort()).toEqual(['a committed', 'b undone', 'c committed']);
    expect(await db.read((reader) => find(reader, 'b'))).toBeUndefined();
    expect(await db.read((reader) => find(reader, 'c'))).toBeDefined();
  });

  test('a lock makes read-then-write safe', async () => {
    await db.write((tx) => insert(tx, 'counter', 0));
    const increment = () =>
      db.write(async (tx) => {
        await tx.lock('server', 'counter');
        const { size } = await find(tx, 'counter');
        await sql`update things set size = ${size + 1} where id = 'counter'`.execute(tx.kysely);
      });
    await Promise.all(Array.from({ length: 300 }, increment));
    expect((await db.read((reader) => find(reader, 'counter'))).size).toBe(300);
  });

  test('transactions that lock keys in opposite orders all commit', async () => {
    await db.write((tx) => insert(tx, 'crossed', 0));
    const cross = (_, index) =>
      db.write(async (tx) => {
        for (const key of index % 2 ? 'xyz' : 'zyx') await tx.lock('provider', key);
        const { size } = await find(tx, 'crossed');
        await sql`update things set size = ${size + 1} where id = 'crossed'`.execute(tx.kysely);
      });
    await Promise.all(Array.from({ length: 100 }, cross));
    expect((await db.read((reader) => find(reader, 'crossed'))).size).toBe(100);
  });

  test('a lock taken out of order fails', async () => {
    const backwards = db.write(async (tx) => {
      await tx.lock('provider', 'p');
      await tx.lock('server', 's');
    });
    await expect(backwards).rejects.toThrow('A server lock was taken after a provider lock.');
  });

  test('a transaction is unusable after its end', async () => {
    const leaked = await db.write(async (tx) => tx);
    expect(() => find(leaked, 'a')).toThrow('after its end');
  });

  test('a second process is kept out', async () => {
    await expect(openDatabase(storage.dataDir, storage.database, log)).rejects.toThrow('another berth serve');
  });
});

describe('migrations', () => {
  const second = { number: 2, sql: 'alter table things add column colour text;' };

  test('only the missing ones run, and rows survive', async () => {
    const { db, close } = await open();
    onTestFinished(close);
    await db.write((tx) => insert(tx, 'old', 2 ** 40));
    await migrate(db, [{ module: 'test', migrations: [first, second] }]);
    expect(await db.read((reader) => find(reader, 'old'))).toEqual({
      id: 'old',
      size: 2 ** 40,
      colour: null,
    });
  });

  test('a failing one leaves nothing behind, and a newer database is refused', async () => {
    const { db, close } = await open();
    onTestFinished(close);
    const broken = { number: 3, sql: 'alter table nowhere add column x text;' };
    await expect(migrate(db, [{ module: 'test', migrations: [first, second, broken] }])).rejects.toThrow();
    await migrate(db, [{ module: 'test', migrations: [first, second] }]);
    await expect(migrate(db, [{ module: 'test', migrations: [first] }])).rejects.toThrow('newer release');
  });
});

test.each(['asc', 'desc'])('pages sorted %s cover ties and nulls exactly once', async (direction) => {
  const { db, close } = await open();
  onTestFinished(close);
  const ascending = [
    ['B', null],
    ['a', null],
    ['Z', 1],
    ['c', 1],
    ['d', 1],
    ['b', 2],
    ['A', 10],
  ];
  for (const [id, size] of ascending) await db.write((tx) => insert(tx, id, size));

  const seen = [];
  for (let page = { hasMore: true }; page.hasMore; seen.push(...page.items.map((item) => item.id))) {
    const request = { limit: 2, marker: seen.at(-1), sort: [{ column: 'size', direction }] };
    page = await db.read((reader) =>
      fetchPage(reader.kysely.selectFrom('things').selectAll(), request, (id) => find(reader, id)),
    );
  }
  const ids = ascending.map(([id]) => id);
  expect(seen).toEqual(direction === 'asc' ? ids : ids.reverse());
});
