import { policy } from '../../identity/index.ts';
import { authorize, optional, type Route, route, strict, TimeSlices, Type } from '../../platform/index.ts';
import type { Context } from '../context.ts';
import { readNamedProvider } from '../providers/named-provider.ts';
import { datedReply, LONGEST_NAME, NO_CONSUMER_TYPE, OWNER_ID } from '../wire.ts';
import { readPages } from './pages.ts';
import { loadProjectUsage, type ProjectUsage } from './store.ts';

const ALL_TYPES = 'all';
const TYPE_FILTER = Type.String({
  pattern: `^([A-Z0-9_]+|${ALL_TYPES}|${NO_CONSUMER_TYPE})$`,
  maxLength: LONGEST_NAME,
});
const { read, readUsages } = policy.placement;

type Totals = Record<string, number>;

/** Adds to the totals under each type, or under the one that is asked for. */
function addUsage(usages: Record<string, Totals>, page: ProjectUsage, wanted: string | undefined): void {
  const add = (type: string | null, key: string, amount: number): void => {
    const heading = wanted === ALL_TYPES ? ALL_TYPES : (type ?? NO_CONSUMER_TYPE);
    if (wanted !== undefined && heading !== wanted) return;
    usages[heading] ??= {};
    usages[heading][key] = (usages[heading][key] ?? 0) + amount;
  };
  for (const { type, resourceClass, amount } of page.amounts) add(type, resourceClass, amount);
  for (const { type, count } of page.consumers) add(type, 'consumer_count', count);
}

export function usageRoutes({ db, clock }: Context): Route[] {
  return [
    route({
      method: 'GET',
      path: '/resource_providers/:id/usages',
      access: read,
      async handle({ params, version }) {
        const { generation, stock } = await readNamedProvider(db, params.id);
        const usages = Object.fromEntries(
          [...stock].map(([resourceClass, { used }]) => [resourceClass, used]),
        );
        return datedReply(version, clock.now(), { resource_provider_generation: generation, usages });
      },
    }),
    route({
      method: 'GET',
      path: '/usages',
      since: '1.9',
      access: readUsages,
      query: strict({
        project_id: OWNER_ID,
        user_id: optional(OWNER_ID),
        consumer_type: optional(TYPE_FILTER, { since: '1.38' }),
      }),
      async handle({ caller, query, version, stream }) {
        const owner = { projectId: query.project_id, userId: query.user_id };
        authorize(caller, readUsages, owner);
        const isByType = version.atLeast('1.38');
        const byType: Record<string, Totals> = {};
        const pages = readPages(db, new TimeSlices(stream), (reader, after) =>
          loadProjectUsage(reader, owner, after),
        );
        for await (const page of pages) addUsage(byType, page, isByType ? query.consumer_type : ALL_TYPES);
        const { consumer_count: _count, ...amounts } = byType[ALL_TYPES] ?? {};
        return datedReply(version, clock.now(), { usages: isByType ? byType : amounts });
      },
    }),
  ];
}
