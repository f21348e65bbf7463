import { badRequest, type Microversion, optional, strict, Type, versioned } from '../../platform/index.ts';
import type { Context } from '../context.ts';
import { CODES } from '../errors.ts';
import { type Group, NO_TERMS, type Query, type Terms } from '../search/query.ts';
import { tooMuchWork } from '../search/work.ts';
import { REPEATED } from '../wire.ts';
import {
  checkNames,
  checkTraitNames,
  type Parameters,
  parseConditions,
  parseTraits,
  splitList,
} from './conditions.ts';

const MOST_GROUPS = 256;
const GROUP_KEYS = { resources: '1.25', required: '1.25', member_of: '1.25', in_tree: '1.31' } as const;
const GROUP_KEY = new RegExp(`^(?:${Object.keys(GROUP_KEYS).join('|')})(.*)$`);
const LIMIT = optional(Type.Array(Type.String({ pattern: '^[1-9][0-9]*$' })), { since: '1.16' });

function groupKeyPatterns(): Record<string, object> {
  const patterns: Record<string, object> = {};
  for (const [key, since] of Object.entries(GROUP_KEYS)) {
    patterns[`^${key}([1-9][0-9]*)?$`] = versioned(REPEATED, { since, until: '1.32' });
    patterns[`^${key}([a-zA-Z0-9_-]{1,64})?$`] = versioned(REPEATED, { since: '1.33' });
  }
  return patterns;
}

/** Until 1.24. */
export const ONE_GROUP = strict({
  resources: REPEATED,
  limit: LIMIT,
  required: optional(REPEATED, { since: '1.17' }),
  member_of: optional(REPEATED, { since: '1.21' }),
});

/** Since 1.25. */
export const MANY_GROUPS = strict(
  {
    limit: LIMIT,
    group_policy: optional(Type.Array(Type.Enum(['none', 'isolate']))),
    root_required: optional(REPEATED, { since: '1.35' }),
    same_subtree: optional(REPEATED, { since: '1.36' }),
  },
  { patternProperties: groupKeyPatterns() },
);

function conflictsIn({ required, forbidden }: Terms): string[] {
  const impossible = required.filter((names) => names.every((name) => forbidden.includes(name)));
  return impossible.map((names) => names.join(', '));
}

function parseRootTraits(values: readonly string[] | undefined): Terms {
  if (!values) return NO_TERMS;
  if (values.length > 1) {
    throw badRequest("Query parameter 'root_required' may be specified only once.", CODES.duplicateKey);
  }
  const traits = parseTraits(values, { forbidden: true, anyOf: false });
  const conflicts = conflictsIn(traits).join(', ');
  if (conflicts !== '') {
    throw badRequest(
      `Conflicting required and forbidden traits found in root_required: ${conflicts}`,
      CODES.badValue,
    );
  }
  return traits;
}

function parseSameSubtree(text: string): string[] {
  const suffixes = splitList(text);
  if (suffixes.includes('')) {
    throw badRequest(
      'Empty string (unsuffixed group) can not be specified in `same_subtree`',
      CODES.badValue,
    );
  }
  return suffixes;
}

function refuseOrphans(what: string, key: string, orphans: readonly Group[]): void {
  if (orphans.length === 0) return;
  const keys = orphans.map((group) => key + group.suffix).join(', ');
  const found = `Found the following orphaned ${what} keys: ${keys}`;
  throw badRequest(`All ${what} parameters must be associated with resources. ${found}`);
}

/** Before `same_subtree`, a group without resources could mean nothing. */
function checkAllHaveResources(groups: readonly Group[]): void {
  const empty = groups.filter((group) => group.resources.size === 0);
  const withTraits = empty.filter(({ traits }) => traits.required.length > 0);
  refuseOrphans('traits', 'required', withTraits);
  const withAggregates = empty.filter(
    ({ aggregates }) => aggregates.required.length + aggregates.forbidden.length > 0,
  );
  refuseOrphans('member_of', 'member_of', withAggregates);
  if (empty.length > 0) throw badRequest('All request groups must specify resources.');
  if (groups.length === 0)
    throw badRequest('At least one request group (`resources` or `resources{$S}`) is required.');
}

function checkSubtreeGroups(groups: readonly Group[], sameSubtrees: Query['sameSubtrees']): void {
  const empty = groups.filter((group) => group.resources.size === 0);
  if (empty.length === groups.length) {
    throw badRequest('There must be at least one resources or resources[$S] parameter.', CODES.missingValue);
  }
  const named = new Set(sameSubtrees.flat());
  const loose = empty.filter((group) => !named.has(group.suffix)).map((group) => `'${group.suffix}'`);
  if (loose.length > 0) {
    const rule = 'Resourceless suffixed group request should be specified in `same_subtree` query param';
    throw badRequest(`${rule}: bad group(s) - ${loose.join(', ')}.`, CODES.badValue);
  }
  for (const { suffix } of groups) named.delete(suffix);
  if (named.size > 0) {
    const rule = 'Real suffixes should be specified in `same_subtree`';
    throw badRequest(`${rule}: no group has ${[...named].join(', ')}.`, CODES.badValue);
  }
}

function checkNoConflicts(groups: readonly Group[]): void {
  const conflicts = groups.flatMap(({ suffix, traits }) => {
    return conflictsIn(traits).map((names) => `required${suffix}: (${names})`);
  });
  if (conflicts.length > 0) {
    const lead = 'Conflicting required and forbidden traits found in the following traits keys';
    throw badRequest(`${lead}: ${conflicts.join(', ')}`);
  }
}

/** As upstream, the first `limit` counts. */
export function parseLimit(parameters: Parameters): number {
  return Number(parameters.limit?.[0] ?? Number.POSITIVE_INFINITY);
}

export function parseQuery(context: Context, parameters: Parameters, version: Microversion): Query {
  const rootTraits = parseRootTraits(parameters.root_required);
  const sameSubtrees = (parameters.same_subtree ?? []).map(parseSameSubtree);
  const suffixes = new Set(Object.keys(parameters).flatMap((key) => GROUP_KEY.exec(key)?.[1] ?? []));
  if (suffixes.size > MOST_GROUPS) throw tooMuchWork(`it has more than ${MOST_GROUPS} request groups`);
  const groups: Group[] = [...suffixes].map((suffix) => ({
    suffix,
    ...parseConditions(parameters, suffix, version),
  }));

  if (version.atLeast('1.36')) checkSubtreeGroups(groups, sameSubtrees);
  else checkAllHaveResources(groups);
  checkNoConflicts(groups);
  const policy = parameters.group_policy?.[0];
  if (policy === undefined && groups.filter((group) => group.suffix !== '').length > 1) {
    throw badRequest(
      'The "group_policy" parameter is required when specifying more than one "resources{N}" parameter.',
    );
  }
  checkTraitNames(context, rootTraits);
  for (const group of groups) checkNames(context, group);

  const oneProviderPerTree = !version.atLeast('1.29');
  return {
    groups,
    rootTraits,
    isolate: policy === 'isolate',
    sameSubtrees,
    oneProviderPerTree,
    isForOwnServer: false,
  };
}
