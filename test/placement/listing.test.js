// Unlike a search for candidates, a listing reads the database, so this runs on both engines.
import { expect, test } from 'vitest';
import { Random } from '../support/random.js';
import { randomForest, SEEDS, serveForest } from './support/forests.js';
import { satisfiesAlone } from './support/oracle.js';
import { groupParameters, randomListingQuery } from './support/queries.js';

const QUERIES = 20;

const uuidsOf = (providers) => providers.map(({ uuid }) => uuid).sort();
const answers = { some: 0, none: 0 };

test.each(SEEDS)('listings equal an exhaustive search of forest %i', async (seed) => {
  const random = new Random(seed);
  const forest = randomForest(random);
  const service = await serveForest(forest);
  for (const { minor, group } of random.times(QUERIES, () => randomListingQuery(random, forest))) {
    const path = `/resource_providers?${groupParameters(group).join('&')}`;
    const { resource_providers: listed } = await service.at(minor).ok('GET', path);
    const expected = forest.providers.filter((provider) => satisfiesAlone(forest, provider, group));
    expect(uuidsOf(listed), `1.${minor} ${path}`).toEqual(uuidsOf(expected));
    answers[expected.length > 0 ? 'some' : 'none']++;
  }
});

test('the forests above gave many answers of either kind', () => {
  expect(answers.some).toBeGreaterThanOrEqual(100);
  expect(answers.none).toBeGreaterThanOrEqual(20);
});
