import path from 'node:path';
import { expect, test } from 'vitest';
import { Journal } from '../../src/agent/index.ts';
import { storageForTest } from '../support/storage.js';

test('a journal that another has taken over, or that is closed, changes the file no more', async () => {
  const file = path.join((await storageForTest()).dataDir, 'journal');
  const [earlier, later] = [new Journal(file), new Journal(file)];
  later.shelf('machines').set('a', 'later');
  // Enough lines for a rewrite.
  for (let count = 0; count < 10_001; count++) earlier.shelf('machines').set('a', count);
  for (const journal of [earlier, later]) journal.close();

  const next = new Journal(file);
  expect(() => earlier.shelf('machines').set('a', 'closed')).toThrow('stopped');
  expect([...next.shelf('machines').entries]).toEqual([['a', 'later']]);
  next.close();
});
