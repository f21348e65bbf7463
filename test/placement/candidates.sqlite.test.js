// Compares the search with an exhaustive one. The search reads only the index, so one engine is enough.
import { expect, test } from 'vitest';
import { Client } from '../support/client.js';
import { Random } from '../support/random.js';
import {
  hostsWithDevices,
  randomForest,
  randomTwins,
  SEEDS,
  SHARING,
  serveForest,
  TRAITS,
} from './support/forests.js';
import { allCandidates, spell, summariesFor, widthOf } from './support/oracle.js';
import { candidatePath, NO_CONDITIONS, randomCandidateQuery, tighteningQueries } from './support/queries.js';

const CANDIDATE_QUERIES = 120;
const TIGHTENINGS = 25;
const LEAST_HITS = 5;

/** In combinations for one tree. The search prunes only above this. */
const WIDE = 64;
// Queries beyond these are left out, to keep the run short.
const TOO_WIDE = 50_000;
const MOST_CANDIDATES = 600;

const unsuffixed = (query) => query.groups.find((group) => group.suffix === '');
const suffixed = (query) => query.groups.filter((group) => group.suffix !== '');
const classesOf = (group) => Object.keys(group?.resources ?? {});
const hasRepeats = (items) => new Set(items).size < items.length;

/** Each must be true of several queries that had candidates. */
const FEATURES = {
  'six suffixed groups': ({ query }) => suffixed(query).length === 6,
  'a class in the unsuffixed group and another': ({ query }) =>
    classesOf(unsuffixed(query)).some((name) => suffixed(query).some((group) => name in group.resources)),
  'a resourceless group': ({ query }) => query.groups.some((group) => classesOf(group).length === 0),
  'any of several traits': ({ query }) =>
    query.groups.some((group) => group.required.some((term) => term[1])),
  'a forbidden trait': ({ query }) => query.groups.some((group) => group.forbidden.length > 0),
  'a forbidden aggregate': ({ query }) => query.groups.some((group) => group.notMemberOf.length > 0),
  'several member_of': ({ query }) => query.groups.some((group) => group.memberOf.length > 1),
  in_tree: ({ query }) => query.groups.some((group) => group.inTree),
  root_required: ({ query }) => query.root.required.length + query.root.forbidden.length > 0,
  'overlapping same_subtree': ({ query }) => hasRepeats(query.subtrees.flat()),
  'same_subtree in a wide tree': ({ query, width }) => query.subtrees.length > 0 && width > WIDE,
  'isolate in a wide tree': ({ query, width }) => query.policy === 'isolate' && width > WIDE,
  'no isolation in a wide tree': ({ query, width }) => query.policy === 'none' && width > WIDE,
  'a limit that cuts several trees short': ({ query, all }) =>
    query.limit < all.length && new Set(all.flatMap(({ anchors }) => anchors)).size > 1,
  'before 1.29': ({ query }) => query.minor < 29,
  'from 1.29 to 1.33': ({ query }) => query.minor >= 29 && query.minor < 34,
  'a provider shared from another tree': ({ borrowed }) => borrowed.length > 0,
  'a nested provider shared from another tree': ({ borrowed }) => borrowed.some(({ pool }) => pool.parent),
  "sharing through a child's aggregate": ({ borrowed }) =>
    borrowed.some(({ pool, anchor }) => !pool.aggregates.some((uuid) => anchor.aggregates.includes(uuid))),
};

const hits = {};
function count(name) {
  hits[name] = (hits[name] ?? 0) + 1;
}

function borrowedPools(forest, candidates) {
  const pools = forest.providers.filter(({ traits }) => traits.includes(SHARING));
  return candidates.flatMap(({ allocations, anchors: [anchor] }) =>
    pools
      .filter((pool) => pool.uuid in allocations && pool.root !== anchor)
      .map((pool) => ({ pool, anchor })),
  );
}

function countFeatures(forest, query, all, width) {
  const outcome = all.length > 0 ? 'found' : 'empty';
  count(outcome);
  if (width > WIDE) count(`${outcome} in a wide tree`);
  if (all.length === 0) return;
  const run = { query, all, width, borrowed: borrowedPools(forest, all) };
  for (const [name, applies] of Object.entries(FEATURES)) if (applies(run)) count(name);
}

/** Before 1.12, allocations are a list. */
function inDictForm({ allocations }) {
  const entries = allocations.map(({ resource_provider, resources }) => [
    resource_provider.uuid,
    { resources },
  ]);
  return { allocations: Object.fromEntries(entries) };
}

/** Takes each of `answered` out of `all`. Before 1.34, candidates that differ only in mappings look the same. */
function matchUp(answered, all, minor) {
  const left = new Map();
  for (const candidate of all) {
    const text = spell(minor < 34 ? { allocations: candidate.allocations } : candidate);
    left.set(text, [...(left.get(text) ?? []), candidate]);
  }
  const taken = [];
  const wrong = [];
  for (const text of answered.map(spell)) {
    const match = left.get(text)?.pop();
    if (match) taken.push(match);
    else wrong.push(text);
  }
  return { taken, wrong, omitted: [...left.values()].flat() };
}

/** No tree may get a second turn more than one that still had candidates to give. */
function expectSpread(taken, omitted, message) {
  // A candidate of shared providers alone can count for any of several trees.
  if ([...taken, ...omitted].some(({ anchors }) => anchors.length > 1)) return;
  const turns = new Map();
  for (const { anchors } of taken) turns.set(anchors[0], (turns.get(anchors[0]) ?? 0) + 1);
  const fewest = Math.min(...omitted.map(({ anchors }) => turns.get(anchors[0]) ?? 0));
  expect(Math.max(...turns.values()), message).toBeLessThanOrEqual(fewest + 1);
}

async function checkCandidates(service, forest, query, all) {
  const path = candidatePath(query);
  const message = `1.${query.minor} ${path}`;
  const body = await service.at(query.minor).ok('GET', path);
  const answered = query.minor < 12 ? body.allocation_requests.map(inDictForm) : body.allocation_requests;

  const { taken, wrong, omitted } = matchUp(answered, all, query.minor);
  expect(wrong, message).toEqual([]);
  if (query.limit < all.length) {
    expect(answered, message).toHaveLength(query.limit);
    expectSpread(taken, omitted, message);
  } else {
    expect(omitted.map(spell), message).toEqual([]);
  }

  for (const summary of Object.values(body.provider_summaries)) summary.traits?.sort();
  expect(body.provider_summaries, message).toEqual(summariesFor(forest, query, answered));
}

/** An explanation finds exactly the trees that give candidates, and blames a condition for every other. */
async function checkExplanation(service, query, all) {
  const path = candidatePath(query).replace('/allocation_candidates', '/berth/v1/placement/explain');
  const client = new Client(service.running.origin, service.at(query.minor).headers);
  const { trees, trees_matching, nearest_misses } = await client.ok('GET', path);
  expect(trees_matching, `1.${query.minor} ${path}`).toBe(
    new Set(all.flatMap(({ anchors }) => anchors)).size,
  );
  expect(nearest_misses).toHaveLength(Math.min(5, trees - trees_matching));
}

/** Returns all the candidates, or nothing if the query was left out. */
async function tryQuery(service, forest, query) {
  const width = widthOf(forest, query);
  const all = width > TOO_WIDE ? undefined : allCandidates(forest, query, MOST_CANDIDATES);
  if (!all) return undefined;
  await checkCandidates(service, forest, query, all);
  countFeatures(forest, query, all, width);
  return all;
}

test.each(SEEDS)('candidates equal an exhaustive search of forest %i', async (seed) => {
  const random = new Random(seed);
  const forest = randomForest(random);
  const service = await serveForest(forest);
  for (const query of random.times(CANDIDATE_QUERIES, () => randomCandidateQuery(random, forest))) {
    const all = await tryQuery(service, forest, query);
    if (all && random.chance(0.25)) await checkExplanation(service, query, all);
  }
});

test.each(SEEDS)('pruning loses nothing at the edge of what fits, among twins %i', async (seed) => {
  const random = new Random(seed);
  const forest = randomTwins(random);
  const service = await serveForest(forest);
  for (const queries of random.times(TIGHTENINGS, () => tighteningQueries(random, forest))) {
    for (const query of queries) {
      const all = await tryQuery(service, forest, query);
      if (all?.length === 0) break;
    }
  }
});

// Four groups of 3 leave no room for a group of 2 on four devices of 4, and counting does not show it.
test.each(['', '_PAIR'])(
  'a dead end does not rule out a twin with the trait that group "%s" needs',
  async (suffix) => {
    const [large, pair] = TRAITS;
    const four = Array(4).fill([large, pair]);
    const [cramped, roomy] = [
      [...four, []],
      [...four, [pair]],
    ];
    const forest = hostsWithDevices(new Random(1), [cramped, roomy, cramped, roomy]);
    const group = (name, VGPU, required) => ({
      ...NO_CONDITIONS,
      suffix: name,
      resources: { VGPU },
      required,
    });
    const groups = ['1', '2', '3', '4'].map((name) => group(name, 3, [[large]]));
    groups.push(group(suffix, 2, [[pair]]), group('_ANY', 1, []));

    const query = { minor: 39, groups, policy: 'none', subtrees: [], root: NO_CONDITIONS };
    // Two hosts, 24 orders of the large groups, and five places for the last unit.
    expect(await tryQuery(await serveForest(forest), forest, query)).toHaveLength(2 * 24 * 5);
  },
);

test('the forests above met every feature, and many answers of either kind', () => {
  const least = {
    ...Object.fromEntries(Object.keys(FEATURES).map((name) => [name, LEAST_HITS])),
    found: 400,
    empty: 400,
    'found in a wide tree': 100,
    'empty in a wide tree': 50,
  };
  const rare = Object.keys(least).filter((name) => (hits[name] ?? 0) < least[name]);
  expect(rare, JSON.stringify(hits)).toEqual([]);
});
