import { once } from 'node:events';
import { get } from 'node:http';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { LongJson, renderPlainError, route, TimeSlices } from '../../src/platform/index.ts';
import { eventually } from '../support/cloud.js';
import { startModule } from '../support/module.js';

const endless = { slices: 0, hasEnded: false };

async function repeatWord({ params: { word, count } }) {
  const answer = new LongJson();
  answer.write('"');
  for (let written = 0; written < Number(count); written++) answer.write(word.repeat(100));
  answer.write('"');
  return answer.reply({});
}

async function workForEver({ stream }) {
  const slices = new TimeSlices(stream);
  try {
    for (; ; endless.slices++) await slices.next();
  } finally {
    endless.hasEnded = true;
  }
}

const routes = [
  route({ method: 'GET', path: '/repeat/:word/:count', access: 'public', handle: repeatWord }),
  route({ method: 'GET', path: '/endless', access: 'public', handle: workForEver }),
];

let toy;
beforeAll(async () => {
  toy = await startModule([], () => ({ api: { prefix: '/toy', renderError: renderPlainError, routes } }));
});
afterAll(() => toy.stop());

test('an answer that is read slowly stays whole while later ones use their memory again', async () => {
  const [unread] = await once(get(`${toy.origin}/toy/repeat/☃/60000`), 'response');
  for (const word of 'abcdefghijkl') {
    const answer = await toy.anonymous.ok('GET', `/repeat/${word}/9000`);
    expect(answer === word.repeat(900_000), word).toBe(true);
  }
  expect((await json(unread)) === '☃'.repeat(6_000_000)).toBe(true);
});

test('long work lets other requests through, and ends when its client goes', async () => {
  const request = get(`${toy.origin}/toy/endless`).on('error', () => undefined);
  await eventually(() => endless.slices).toBeGreaterThan(0);
  expect(await toy.anonymous.ok('GET', '/repeat/a/1')).toHaveLength(100);
  expect(endless.hasEnded).toBe(false);
  request.destroy();
  await eventually(() => endless.hasEnded).toBe(true);
});
