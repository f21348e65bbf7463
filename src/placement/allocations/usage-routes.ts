import { policy } from '../../identity/index.ts';
import { authorize, optional, type Route, route, strict, Type } from '../../platform/index.ts';
import type { Context } from '../context.ts';
import { requireProvider } from '../providers/providers.ts';
import { datedReply, idOf, LONGEST_NAME, NO_CONSUMER_TYPE, OWNER_ID } from '../wire.ts';
import { loadProjectUsage, type ProjectUsage } from './store.ts';

const ALL_TYPES = 'all';
const TYPE_FILTER = Type.String({
  pattern: `^([A-Z0-9_]+|${ALL_TYPES}|${NO_CONSUMER_TYPE})$`,
  maxLength: LONGEST_NAME,
});
const { read, readUsages } = policy.placement;

type Totals = Record<string, number>;

/** The totals under each type, or under the one that is asked for. */
function usagesByType(
  { amounts, consumers }: ProjectUsage,
  wanted: string | undefined,
): Record<string, Totals> {
  const usages: Record<string, Totals> = {};
  const add = (type: string | null, key: string, amount: number): void => {
    const heading = wanted === ALL_TYPES ? ALL_TYPES : (type ?? NO_CONSUMER_TYPE);
    if (wanted !== undefined && heading !== wanted) return;
    usages[heading] ??= {};
    usages[heading][key] = (usages[heading][key] ?? 0) + amount;
  };
  for (const { type, resourceClass, amount } of amounts) add(type, resourceClass, amount);
  for (const { type, count } of consumers) add(type, 'consumer_count', count);
  return usages;
}

export function usageRoutes({ db, clock }: Context): Route[] {
  return [
    route({
      method: 'GET',
      path: '/resource_providers/:id/usages',
      access: read,
      async handle({ params, version }) {
        const { generation, stock } = await db.read((reader) => requireProvider(reader, idOf(params.id)));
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
      async handle({ caller, query, version }) {
        authorize(caller, readUsages, { projectId: query.project_id });
        const usage = await db.read((reader) => loadProjectUsage(reader, query.project_id, query.user_id));
        const usages = version.atLeast('1.38')
          ? usagesByType(usage, query.consumer_type)
          : usagesByType({ ...usage, consumers: [] }, ALL_TYPES)[ALL_TYPES];
        return datedReply(version, clock.now(), { usages: usages ?? {} });
      },
    }),
  ];
}
