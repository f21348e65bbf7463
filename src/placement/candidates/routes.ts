import { policy } from '../../identity/index.ts';
import { type Microversion, type Route, route, TimeSlices } from '../../platform/index.ts';
import type { Context } from '../context.ts';
import { type Explanation, explain } from '../explain/explain.ts';
import { Search } from '../search/search.ts';
import { cacheHeaders } from '../wire.ts';
import { writeAnswer } from './answer.ts';
import type { Parameters } from './conditions.ts';
import { MANY_GROUPS, ONE_GROUP, parseLimit, parseQuery } from './request.ts';

/** A path that takes a candidate query, whose form changed when groups got suffixes. */
function queryRoutes(
  path: string,
  answer: (parameters: Parameters, version: Microversion, slices: TimeSlices) => Promise<unknown>,
): Route[] {
  const common = { method: 'GET', path, access: policy.placement.read } as const;
  return [
    route({
      ...common,
      since: '1.10',
      until: '1.24',
      query: ONE_GROUP,
      handle: ({ query, version, stream }) => answer(query, version, new TimeSlices(stream)),
    }),
    route({
      ...common,
      since: '1.25',
      query: MANY_GROUPS,
      handle: ({ query, version, stream }) => answer(query, version, new TimeSlices(stream)),
    }),
  ];
}

export function candidateRoutes(context: Context): Route[] {
  return queryRoutes('/allocation_candidates', async (parameters, version, slices) => {
    const search = new Search(context.index, parseQuery(context, parameters, version));
    const answer = await writeAnswer(search, parseLimit(parameters), version, slices);
    return answer.reply(cacheHeaders(version, context.clock.now()));
  });
}

function explanationView({ providers, trees, steps, nearestMisses }: Explanation): object {
  let treesLeft = trees;
  const conditions = steps.map(({ condition, providersRemoved, treesRemoved }) => {
    treesLeft -= treesRemoved;
    return {
      condition,
      providers_removed: providersRemoved,
      trees_removed: treesRemoved,
      trees_left: treesLeft,
    };
  });
  const misses = nearestMisses.map(({ root, unmet }) => ({
    uuid: root.id,
    name: root.name,
    unmet: unmet.map(({ condition, detail }) => ({ condition, detail })),
  }));
  return { providers, trees, trees_matching: treesLeft, conditions, nearest_misses: misses };
}

export function explainRoutes(context: Context): Route[] {
  return queryRoutes('/explain', async (parameters, version, slices) => {
    return explanationView(await explain(context.index, parseQuery(context, parameters, version), slices));
  });
}
