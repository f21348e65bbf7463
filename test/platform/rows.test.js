import { expect, onTestFinished, test } from 'vitest';
import { assignmentsOf, insertRow } from '../../src/platform/index.ts';
import { startModule } from '../support/module.js';

const TABLE = "create table things (id text primary key, size bigint, colour text default 'grey')";

async function open() {
  const schema = { module: 'test', migrations: [{ number: 1, sql: TABLE }] };
  const { db, stop } = await startModule([schema], () => ({}));
  onTestFinished(stop);
  return { db, all: () => db.read((reader) => reader.run('select * from things', [])) };
}

test('an undefined column is left alone, and a null one is written', async () => {
  const { db, all } = await open();
  await db.write((tx) => insertRow(tx, 'things', { id: "o'?", size: 1, colour: undefined }));
  const { assignments, values } = assignmentsOf({ size: null, colour: undefined });
  await db.write((tx) => tx.run(`update things set ${assignments}`, values));
  expect(await all()).toEqual([{ id: "o'?", size: null, colour: 'grey' }]);
});

test('a key that is no column name never reaches the SQL', () => {
  expect(() => assignmentsOf({ 'size = 0, colour': 'red' })).toThrow('not the name of a column');
});

test('a statement that has run before sees the columns that its table has now', async () => {
  const { db, all } = await open();
  await db.write((tx) => insertRow(tx, 'things', { id: 'a', size: 1 }));
  await all();
  await db.write((tx) => tx.run('alter table things drop column size', []));
  expect(await all()).toEqual([{ id: 'a', colour: 'grey' }]);
});
