import { CLASSES, plant, randomForest, TRAITS } from '../placement/support/forests.js';
import { candidatePath, randomCandidateQuery } from '../placement/support/queries.js';
import { version } from '../placement/support/service.js';
import { startCloud } from '../support/cloud.js';
import { babble, mutateText } from './mutations.js';
import { expectAnswer, fuzz } from './support.js';

const CASES = 250;
const KEYS = ['resources', 'required', 'member_of', 'in_tree', 'same_subtree', 'root_required', 'limit'];
const WORDS = [
  ...KEYS.flatMap((key) => [key, `&${key}=`, `&${key}1=`, `&${key}_G1=`]),
  ...[
    'group_policy',
    '&group_policy=isolate',
    'none',
    'in:',
    '!',
    '!in:',
    ',',
    ':',
    '=',
    '&',
    '+',
    '1',
    '_G1',
  ],
  ...[...CLASSES, ...TRAITS, 'CUSTOM_NONE', 'VGPU:1'],
];
const PATHS = [
  '/placement/allocation_candidates',
  '/berth/v1/placement/explain',
  '/placement/resource_providers',
];

/** Only what cannot stand in a request line is escaped, so that broken escapes reach Berth. */
function sendable(query) {
  return query
    .toWellFormed()
    .replace(/[^!"$-~]/gu, encodeURIComponent)
    .slice(0, 12_000);
}

/** Many groups alike, which is what makes a search long. */
function crowd(random) {
  const suffixes = random.times(random.pick([8, 20, 100, 400]), (index) => index + 1);
  const groups = suffixes.map(
    (suffix) => `resources${suffix}=${random.pick(CLASSES)}:${random.integer(1, 2)}`,
  );
  const subtrees = random.times(random.integer(0, 3), () => `same_subtree=${random.sample(suffixes, 5)}`);
  return [...groups, ...subtrees, `group_policy=${random.pick(['none', 'isolate'])}`, 'limit=100'].join('&');
}

fuzz('a candidate query is answered, or refused with a reason', async (run) => {
  const { random } = run;
  const forest = randomForest(random);
  const { root, placement } = (await startCloud({ hosts: 0, log: run.log })).admin;
  await plant(placement.with(version(39)), forest);
  const words = [...WORDS, ...forest.aggregates, forest.providers[0].uuid];

  for (let number = 0; number < CASES; number++) {
    const valid = randomCandidateQuery(random, forest);
    const mutated = () => mutateText(random, candidatePath(valid).split('?')[1], words);
    const query = random.chance(0.02)
      ? crowd(random)
      : random.pick([mutated, mutated, mutated, () => babble(random, words)])();
    const url = `${random.pick([PATHS[0], ...PATHS])}?${sendable(query)}`;
    const minor = random.chance(0.9) ? valid.minor : random.integer(10, 39);
    await run.try({ url, minor }, async () =>
      expectAnswer(await root.get(url, version(minor)), [200, 400, 431]),
    );
  }
  run.expectReached(200, 400);
});
