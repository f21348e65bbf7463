// What a query must answer, found by trying every combination. It shares nothing with the real search.
// A candidate is built around an anchor: a root, whose tree and the providers shared with it may take part.
import { SHARING } from './forests.js';

const capacityOf = (stock) => Math.trunc((stock.total - stock.reserved) * stock.allocation_ratio);
const meetsTerms = (held, terms) => terms.every((term) => term.some((name) => held.includes(name)));
const holdsAny = (held, names) => names.some((name) => held.includes(name));
const isAtOrBelow = (provider, top) => provider === top || (!!provider && isAtOrBelow(provider.parent, top));

function meetsTraits(traits, { required, forbidden }) {
  return meetsTerms(traits, required) && !holdsAny(traits, forbidden);
}

function hasRoom(stock, amount) {
  return stock.used + amount <= capacityOf(stock) && amount <= stock.max_unit;
}

function canSupply(provider, resourceClass, amount) {
  const stock = provider.stock[resourceClass];
  return !!stock && hasRoom(stock, amount) && amount >= stock.min_unit && amount % stock.step_size === 0;
}

function isInTree(forest, provider, { inTree }) {
  return !inTree || forest.providers.find(({ uuid }) => uuid === inTree)?.root === provider.root;
}

/** The rule for a suffixed group, and for the filters of GET /resource_providers. */
export function satisfiesAlone(forest, provider, group) {
  return (
    Object.entries(group.resources).every(([name, amount]) => canSupply(provider, name, amount)) &&
    meetsTraits(provider.traits, group) &&
    meetsTerms(provider.aggregates, group.memberOf) &&
    !holdsAny(provider.aggregates, group.notMemberOf) &&
    isInTree(forest, provider, group)
  );
}

function reachableFrom(forest, anchor) {
  const aggregates = forest.providers
    .filter(({ root }) => root === anchor)
    .flatMap((each) => each.aggregates);
  const isShared = (provider) =>
    provider.traits.includes(SHARING) && holdsAny(provider.aggregates, aggregates);
  return forest.providers.filter((provider) => provider.root === anchor || isShared(provider));
}

/** One item from each list, in every way. A beginning that `isAllowed` refuses is not continued. */
function* combinations(lists, isAllowed = () => true, chosen = []) {
  if (!isAllowed(chosen)) return;
  if (chosen.length === lists.length) yield chosen;
  else for (const item of lists[chosen.length]) yield* combinations(lists, isAllowed, [...chosen, item]);
}

function mayServeUnsuffixed(forest, anchor, provider, group) {
  const isLocal = provider.root === anchor;
  const isMember = (candidate) => meetsTerms(candidate.aggregates, group.memberOf);
  return (
    (isMember(provider) || (isLocal && isMember(anchor))) &&
    !holdsAny([...provider.aggregates, ...anchor.aggregates], group.notMemberOf) &&
    (!group.inTree || (isLocal && isInTree(forest, provider, group)))
  );
}

/** The ways to serve one group. Each is { suffix, providers, parts }, and a part is one amount of one class. */
function waysToServe(forest, anchor, group) {
  const { suffix } = group;
  const reachable = reachableFrom(forest, anchor);
  const amounts = Object.entries(group.resources).map(([resourceClass, amount]) => ({
    resourceClass,
    amount,
  }));
  if (suffix !== '') {
    const able = reachable.filter((provider) => satisfiesAlone(forest, provider, group));
    return able.map((provider) => {
      return { suffix, providers: [provider], parts: amounts.map((part) => ({ ...part, provider })) };
    });
  }

  const eligible = reachable.filter((provider) => mayServeUnsuffixed(forest, anchor, provider, group));
  const partsByClass = amounts.map((part) => {
    const able = eligible.filter((provider) => canSupply(provider, part.resourceClass, part.amount));
    return able.map((provider) => ({ ...part, provider }));
  });
  const ways = [];
  for (const parts of combinations(partsByClass)) {
    const providers = [...new Set(parts.map((part) => part.provider))];
    const traits = providers.flatMap((provider) => provider.traits);
    if (meetsTraits(traits, group)) ways.push({ suffix, providers, parts });
  }
  return ways;
}

function isIsolated(ways) {
  const providers = ways.filter((way) => way.suffix !== '').map((way) => way.providers[0]);
  return new Set(providers).size === providers.length;
}

/** Undecided, and so true, until all the groups named have a provider. */
function isOneSubtree(ways, suffixes) {
  const providers = ways.filter((way) => suffixes.includes(way.suffix)).map((way) => way.providers[0]);
  if (providers.length < suffixes.length) return true;
  return providers.some((top) => providers.every((provider) => isAtOrBelow(provider, top)));
}

/** Whether the last way fits on top of those before it. */
function hasRoomForLast(ways) {
  return ways.at(-1).parts.every(({ provider, resourceClass }) => {
    let sum = 0;
    for (const { parts } of ways) {
      for (const part of parts) {
        if (part.provider === provider && part.resourceClass === resourceClass) sum += part.amount;
      }
    }
    return hasRoom(provider.stock[resourceClass], sum);
  });
}

function isOneProviderPerTree(ways) {
  const providers = new Set(ways.flatMap((way) => way.providers));
  return new Set([...providers].map(({ root }) => root)).size === providers.size;
}

/** No further group can mend what this refuses. */
function goTogether(ways, { minor, policy, subtrees }) {
  if (ways.length === 0) return true;
  return (
    hasRoomForLast(ways) &&
    (policy !== 'isolate' || isIsolated(ways)) &&
    (minor >= 29 || isOneProviderPerTree(ways)) &&
    subtrees.every((suffixes) => isOneSubtree(ways, suffixes))
  );
}

function candidateOf(ways) {
  const allocations = {};
  const mappings = {};
  for (const { suffix, providers, parts } of ways) {
    mappings[suffix] = providers.map(({ uuid }) => uuid);
    for (const { provider, resourceClass, amount } of parts) {
      allocations[provider.uuid] ??= { resources: {} };
      const { resources } = allocations[provider.uuid];
      resources[resourceClass] = (resources[resourceClass] ?? 0) + amount;
    }
  }
  return { allocations, mappings };
}

function waysByAnchor(forest, query) {
  const anchors = forest.providers.filter(({ parent, traits }) => !parent && meetsTraits(traits, query.root));
  return anchors.map((anchor) => [anchor, query.groups.map((group) => waysToServe(forest, anchor, group))]);
}

/** The most combinations that one anchor offers. */
export function widthOf(forest, query) {
  const product = (lists) => lists.reduce((count, list) => count * list.length, 1);
  return Math.max(0, ...waysByAnchor(forest, query).map(([, lists]) => product(lists)));
}

/** The same text for candidates that differ only in the order of keys and of mapped providers. */
export function spell({ allocations, mappings = {} }) {
  const amounts = Object.entries(allocations).flatMap(([uuid, { resources }]) =>
    Object.entries(resources).map(([name, amount]) => `${uuid} ${name}:${amount}`),
  );
  const groups = Object.entries(mappings).map(([suffix, uuids]) => `"${suffix}"=${uuids.toSorted()}`);
  return [...amounts.sort(), ...groups.sort()].join('; ');
}

/** All candidates, whatever the limit, as { allocations, mappings, anchors }. Nothing if there are over `most`. */
export function allCandidates(forest, query, most = Infinity) {
  const solutions = [];
  for (const [anchor, lists] of waysByAnchor(forest, query)) {
    for (const ways of combinations(lists, (chosen) => goTogether(chosen, query))) {
      if (solutions.push({ anchor, ways }) > most) return undefined;
    }
  }
  const found = new Map();
  for (const { anchor, ways } of solutions) {
    const candidate = candidateOf(ways);
    const key = spell(candidate);
    if (!found.has(key)) found.set(key, { ...candidate, anchors: [] });
    found.get(key).anchors.push(anchor);
  }
  return [...found.values()];
}

function summaryOf(provider, { minor, groups }) {
  const summary = { resources: {} };
  for (const [name, stock] of Object.entries(provider.stock)) {
    const isShown = minor >= 27 || groups.some((group) => name in group.resources);
    if (isShown) summary.resources[name] = { capacity: capacityOf(stock), used: stock.used };
  }
  if (minor >= 17) summary.traits = provider.traits.toSorted();
  if (minor >= 29) {
    summary.parent_provider_uuid = provider.parent?.uuid ?? null;
    summary.root_provider_uuid = provider.root.uuid;
  }
  return summary;
}

/** The summaries that go with these candidates: of their suppliers, and from 1.29 of the suppliers' trees. */
export function summariesFor(forest, query, candidates) {
  const uuids = new Set(candidates.flatMap(({ allocations }) => Object.keys(allocations)));
  const suppliers = forest.providers.filter(({ uuid }) => uuids.has(uuid));
  const roots = new Set(suppliers.map(({ root }) => root));
  const shown = query.minor < 29 ? suppliers : forest.providers.filter(({ root }) => roots.has(root));
  return Object.fromEntries(shown.map((provider) => [provider.uuid, summaryOf(provider, query)]));
}
