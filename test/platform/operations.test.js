import { expect, onTestFinished, test } from 'vitest';
import { DONE, Operations } from '../../src/platform/index.ts';
import { eventually } from '../support/cloud.js';
import { startModule } from '../support/module.js';

const notes = { module: 'test', migrations: [{ number: 1, sql: 'create table notes (note text);' }] };

/** A workflow of two steps, whose outside work the test supplies. */
async function start(work) {
  const step = (name, outcome) => async (context) => {
    await work(name, context);
    return async (tx) => {
      await tx.kysely.insertInto('notes').values({ note: name }).execute();
      return outcome;
    };
  };
  const workflow = {
    kind: 'toy',
    firstStep: 'one',
    steps: { one: step('one', { next: 'two', state: 2 }), two: step('two', DONE) },
  };
  const platform = await startModule([notes], () => ({}));
  onTestFinished(platform.stop);
  platform.log.level = 'silent';
  platform.operations.register(workflow);
  const rows = (table) => platform.db.read(({ kysely }) => kysely.selectFrom(table).selectAll().execute());
  return {
    ...platform,
    workflow,
    enqueue: () => platform.db.write((tx) => platform.operations.enqueue(tx, 'toy', 'subject', 1)),
    notes: async () => (await rows('notes')).map((row) => row.note),
    operation: async () => (await rows('operations'))[0],
  };
}

function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

test('an operation exists only if its transaction commits', async () => {
  const toy = await start(() => expect.unreachable());
  const refused = toy.db.write(async (tx) => {
    await toy.operations.enqueue(tx, 'toy', 'subject', 1);
    throw new Error('refused');
  });
  await expect(refused).rejects.toThrow('refused');
  expect(await toy.operation()).toBeUndefined();
});

test('a step that throws is tried again, and recorded once', async () => {
  const tries = [];
  const toy = await start((name, { state }) => {
    if (tries.push(`${name} ${state}`) === 2) throw new Error('not yet');
  });
  await toy.enqueue();
  await eventually(toy.operation).toMatchObject({ status: 'done', state: 'null' });
  expect(tries).toEqual(['one 1', 'two 2', 'two 2']);
  expect(await toy.notes()).toEqual(['one', 'two']);
});

test('a cancelled operation records nothing more', async () => {
  const { open, opened } = gate();
  const toy = await start(() => opened);
  await toy.enqueue();
  await toy.db.write((tx) => toy.operations.cancel(tx, 'subject'));
  open();
  await toy.operations.stop();
  expect(await toy.operation()).toMatchObject({ status: 'cancelled' });
  expect(await toy.notes()).toEqual([]);
});

test('a worker that has been taken over records nothing, and its successor does it all once', async () => {
  const gates = [gate(), gate()];
  let calls = 0;
  const toy = await start(() => gates[calls++]?.opened);
  await toy.enqueue();
  const successor = new Operations(toy.db, toy.clock, toy.log);
  successor.register(toy.workflow);
  await successor.start();

  gates[0].open();
  await toy.operations.stop();
  expect(await toy.notes()).toEqual([]);
  gates[1].open();
  await eventually(toy.operation).toMatchObject({ status: 'done', epoch: 2 });
  await successor.stop();
  expect(await toy.notes()).toEqual(['one', 'two']);
});
