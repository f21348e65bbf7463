import { policy } from '../../identity/index.ts';
import {
  groupBy,
  optional,
  parseBoolean,
  type Route,
  route,
  sliceFields,
  sliceOf,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Context } from '../context.ts';
import { capacityOf, freeOf, type Provider } from '../model.ts';
import { totalsByClass } from './census.ts';

const USUAL_TREES = 100;

const text = optional(Type.String());
const QUERY = strict({ name: text, resource_class: text, over_capacity: text, ...sliceFields });

function isOverCapacity({ stock }: Provider): boolean {
  return [...stock.values()].some((each) => freeOf(each) < 0);
}

function treeView(provider: Provider, childrenOf: ReadonlyMap<string, Provider[]>): object {
  const resources = [...provider.stock].map(([name, stock]) => [
    name,
    { capacity: capacityOf(stock), used: stock.used },
  ]);
  return {
    uuid: provider.id,
    name: provider.name,
    reservable: provider.reservable,
    over_capacity: isOverCapacity(provider),
    traits: [...provider.traits].sort(),
    resources: Object.fromEntries(resources),
    children: (childrenOf.get(provider.id) ?? []).map((child) => treeView(child, childrenOf)),
  };
}

/** What Placement's own API gives only in several requests for each provider. It reads only memory. */
export function capacityRoute({ index }: Context): Route {
  return route({
    method: 'GET',
    path: '/capacity',
    access: policy.placement.read,
    query: QUERY,
    async handle({ query }) {
      const providers = [...index.providers()];
      const childrenOf = groupBy(providers, ({ parentId }) => parentId ?? '');
      const overfullIds = new Set(providers.filter(isOverCapacity).map(({ rootId }) => rootId));
      const part = query.name?.toLowerCase() ?? '';
      let roots = (childrenOf.get('') ?? []).filter(({ name }) => name.toLowerCase().includes(part));
      const { resource_class: resourceClass } = query;
      if (resourceClass !== undefined) {
        const stocked = providers.filter(({ stock }) => stock.has(resourceClass));
        const rootIds = new Set(stocked.map(({ rootId }) => rootId));
        roots = roots.filter(({ id }) => rootIds.has(id));
      }
      if (query.over_capacity !== undefined) {
        const isWanted = parseBoolean('over_capacity', query.over_capacity);
        roots = roots.filter(({ id }) => overfullIds.has(id) === isWanted);
      }
      return {
        totals: Object.fromEntries(totalsByClass(index)),
        trees_over_capacity: overfullIds.size,
        count: roots.length,
        trees: sliceOf(roots, query, USUAL_TREES).map((root) => treeView(root, childrenOf)),
      };
    },
  });
}
