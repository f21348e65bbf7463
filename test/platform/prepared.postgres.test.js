import { expect, onTestFinished, test } from 'vitest';
import { startModule } from '../support/module.js';

async function inOneTransaction(body) {
  const { db, stop } = await startModule([], () => ({}));
  onTestFinished(stop);
  return db.write(body);
}

const prepared = (tx) => tx.run('select statement from pg_prepared_statements', []);

test('a statement is prepared once, and still answers after its plan has been dropped', async () => {
  await inOneTransaction(async (tx) => {
    let sum = 0;
    for (let number = 1; number <= 5000; number++) {
      sum += (await tx.run('select cast(? as integer) as echo', [number]))[0].echo;
    }
    expect(sum).toBe((5000 * 5001) / 2);
    expect((await prepared(tx)).filter(({ statement }) => statement.includes('echo'))).toHaveLength(1);
  });
});

test('a connection keeps only so many statements, and runs the rest unprepared', async () => {
  await inOneTransaction(async (tx) => {
    for (let number = 0; number < 450; number++) {
      expect(await tx.run(`select ${number} + ? as total`, [1])).toEqual([{ total: number + 1 }]);
    }
    expect(await prepared(tx)).toHaveLength(400);
  });
});
