// Random queries. A group is { suffix, resources, required, forbidden, memberOf, notMemberOf, inTree }, where
// `required` and `memberOf` list terms, and a term lists alternatives. `minor` is the microversion after "1.".
import { CLASSES, SHARING, TRAITS } from './forests.js';

const CANDIDATE_MINORS = [10, 12, 17, 22, 25, 26, 28, 29, 32, 33, 34, 36];
const LISTING_MINORS = [4, 14, 18, 22, 24, 32, 39, 39, 39];

function traitConditions(random, minor, chance) {
  const traits = random.sample(random.chance(0.05) ? [...TRAITS, SHARING] : TRAITS, 5);
  const required = [];
  if (minor >= 17 && random.chance(chance)) required.push([traits.pop()]);
  if (minor >= 17 && random.chance(chance / 3)) required.push([traits.pop()]);
  const forbidden = minor >= 22 && random.chance(chance) ? [traits.pop()] : [];
  if (minor >= 39 && random.chance(chance)) required.push(random.sample(TRAITS, random.integer(2, 3)));
  return { required, forbidden };
}

function aggregateConditions(random, forest, minor, chance) {
  const term = () => random.sample(forest.aggregates, random.integer(1, 3));
  const memberOf = minor >= 21 && random.chance(chance) ? [term()] : [];
  if (minor >= 24 && memberOf.length > 0 && random.chance(0.4)) memberOf.push(term());
  const forbids = minor >= 32 && random.chance(chance);
  return { memberOf, notMemberOf: forbids ? random.sample(forest.aggregates, random.pick([1, 1, 2])) : [] };
}

/** `chance` is that of each kind of condition. */
function randomGroup(random, forest, minor, resources, chance) {
  const anyProvider = () => (random.chance(0.05) ? random.uuid() : random.pick(forest.providers).uuid);
  return {
    resources,
    ...traitConditions(random, minor, chance),
    ...aggregateConditions(random, forest, minor, chance),
    inTree: minor >= 31 && random.chance(chance / 2) ? anyProvider() : undefined,
  };
}

function randomResources(random, classes) {
  return Object.fromEntries(classes.map((name) => [name, random.pick([1, 1, 1, 2, 2, 3, 4])]));
}

function resourcelessGroup(random, forest, minor) {
  for (;;) {
    const group = randomGroup(random, forest, minor, {}, 0.25);
    if (groupParameters({ ...group, suffix: '' }).length > 0) return group;
  }
}

function mixedGroups(random, forest, minor) {
  return random.times(random.pick([0, 0, 1, 1, 2, 2, 3]), () => {
    const classes = random.sample(CLASSES, random.pick([1, 1, 2]));
    return randomGroup(random, forest, minor, randomResources(random, classes), 0.2);
  });
}

/** Many groups that compete for the same devices, and often ask for the very same. */
function deviceGroups(random, forest, minor) {
  const kinds = random.times(random.integer(1, 4), () => {
    const classes = random.pick([['VGPU'], ['VGPU'], ['VGPU'], ['VGPU'], ['VGPU', 'VCPU'], ['VCPU']]);
    const resources = Object.fromEntries(classes.map((name) => [name, random.pick([1, 1, 1, 1, 2, 2, 3])]));
    return randomGroup(random, forest, minor, resources, 0.06);
  });
  return random.times(random.integer(3, 6), () => random.pick(kinds));
}

/** Every group without resources has to be in some `same_subtree`. */
function randomSubtrees(random, groups) {
  const suffixes = groups.map((group) => group.suffix);
  const count = groups.length > 1 ? random.pick([0, 0, 0, 1, 1, 2, 3]) : 0;
  const subtrees = random.times(count, () => random.sample(suffixes, random.pick([2, 2, 3])));
  for (const { suffix, resources } of groups) {
    if (Object.keys(resources).length > 0) continue;
    const others = suffixes.filter((other) => other !== suffix);
    subtrees.push([suffix, ...random.sample(others, random.integer(1, 3))]);
  }
  return subtrees;
}

function suffixedGroups(random, forest, minor) {
  if (minor < 25) return [];
  const groups = (random.chance(0.5) ? deviceGroups : mixedGroups)(random, forest, minor);
  const resourceless = minor >= 36 ? random.pick([0, 0, 0, 0, 1, 1, 2]) : 0;
  const kept = groups.slice(0, 6 - resourceless);
  const all = [...kept, ...random.times(resourceless, () => resourcelessGroup(random, forest, minor))];
  const prefix = minor >= 33 ? random.pick(['', '_G']) : '';
  return random
    .sample(all, all.length)
    .map((group, index) => ({ ...group, suffix: `${prefix}${index + 1}` }));
}

export function randomCandidateQuery(random, forest) {
  const minor = random.chance(0.7) ? 39 : random.pick(CANDIDATE_MINORS);
  const suffixed = suffixedGroups(random, forest, minor);
  const groups = [...suffixed];
  if (random.chance(0.4) || suffixed.every((group) => Object.keys(group.resources).length === 0)) {
    const resources = randomResources(random, random.sample(CLASSES, random.pick([1, 1, 2, 2, 3])));
    groups.push({ ...randomGroup(random, forest, minor, resources, 0.25), suffix: '' });
  }
  const needsPolicy = suffixed.length > 1 || (minor >= 25 && random.chance(0.3));
  // root_required takes what `required` took at 1.38: no alternatives.
  const root = traitConditions(random, 38, minor >= 35 ? 0.08 : 0);
  return {
    minor,
    groups,
    policy: needsPolicy ? random.pick(['none', 'none', 'isolate']) : undefined,
    subtrees: minor >= 36 ? randomSubtrees(random, suffixed) : [],
    root,
    limit: minor >= 16 && random.chance(0.3) ? random.pick([1, 2, 3, 5, 10, 50]) : undefined,
  };
}

export const NO_CONDITIONS = { required: [], forbidden: [], memberOf: [], notMemberOf: [] };

function tighteningGroup(random, classes, { largest, traitChance }, suffix) {
  const asked = suffix === '' || random.chance(0.2) ? classes : [random.pick(['VGPU', ...classes])];
  const resources = Object.fromEntries(asked.map((name) => [name, random.integer(1, largest)]));
  const required = random.some(TRAITS.slice(0, 2), suffix === '' ? 0.7 : traitChance).map((trait) => [trait]);
  return { ...NO_CONDITIONS, suffix, resources, required };
}

/** Queries that ask for ever more of the devices, so that some come just before and just after the last fit. */
export function tighteningQueries(random, forest) {
  const classes = CLASSES.filter((name) => forest.providers.some(({ stock }) => stock[name]));
  const style = { largest: random.integer(1, 3), traitChance: random.pick([0, 0.2, 0.4]) };
  const tieChance = random.pick([0, 0.3, 0.6]);
  const policy = random.pick(['none', 'none', 'isolate']);
  const groups = random.chance(0.4) ? [tighteningGroup(random, classes, style, '')] : [];
  const subtrees = [];
  const queries = [];
  for (let number = 1; number <= 7; number++) {
    const suffix = `${number}`;
    const earlier = groups.map((group) => group.suffix).filter((each) => each !== '');
    const isTied = earlier.length > 0 && random.chance(tieChance);
    if (isTied) subtrees.push([suffix, ...random.sample(earlier, random.integer(1, 3))]);
    if (isTied && random.chance(0.6)) {
      const trait = random.pick(TRAITS);
      const condition = random.chance(0.5) ? { required: [[trait]] } : { forbidden: [trait] };
      groups.push({ ...NO_CONDITIONS, suffix, resources: {}, ...condition });
    } else {
      groups.push(tighteningGroup(random, classes, style, suffix));
    }
    queries.push({ minor: 39, groups: [...groups], policy, subtrees: [...subtrees], root: NO_CONDITIONS });
  }
  return queries.filter((query) => query.groups.length >= 4);
}

/** A query for GET /resource_providers, which is one group. */
export function randomListingQuery(random, forest) {
  const minor = random.pick(LISTING_MINORS);
  const resources = randomResources(random, random.some(CLASSES, 0.3));
  return {
    minor,
    group: {
      suffix: '',
      resources,
      ...traitConditions(random, minor, minor >= 18 ? 0.4 : 0),
      ...aggregateConditions(random, forest, Math.max(minor, 21), 0.4),
      inTree: minor >= 14 && random.chance(0.3) ? random.pick(forest.providers).uuid : undefined,
    },
  };
}

const oneOf = (term) => (term.length > 1 ? `in:${term}` : term[0]);

function traitValues({ required, forbidden }) {
  const plain = required.filter((term) => term.length === 1).flat();
  const all = [...plain, ...forbidden.map((trait) => `!${trait}`)];
  const alternatives = required.filter((term) => term.length > 1).map(oneOf);
  return all.length > 0 ? [all.join(), ...alternatives] : alternatives;
}

export function groupParameters(group) {
  const { suffix, resources, memberOf, notMemberOf, inTree } = group;
  const amounts = Object.entries(resources).map(([name, amount]) => `${name}:${amount}`);
  const parameters = [];
  if (amounts.length > 0) parameters.push(`resources${suffix}=${amounts}`);
  for (const value of traitValues(group)) parameters.push(`required${suffix}=${value}`);
  for (const term of memberOf) parameters.push(`member_of${suffix}=${oneOf(term)}`);
  if (notMemberOf.length > 0) parameters.push(`member_of${suffix}=!${oneOf(notMemberOf)}`);
  if (inTree) parameters.push(`in_tree${suffix}=${inTree}`);
  return parameters;
}

export function candidatePath({ groups, policy, subtrees, root, limit }) {
  const parameters = groups.flatMap(groupParameters);
  if (policy) parameters.push(`group_policy=${policy}`);
  for (const suffixes of subtrees) parameters.push(`same_subtree=${suffixes}`);
  for (const value of traitValues(root)) parameters.push(`root_required=${value}`);
  if (limit) parameters.push(`limit=${limit}`);
  return `/allocation_candidates?${parameters.join('&')}`;
}
