import { capacityOf } from '../model.ts';
import type { ProviderIndex } from '../search/provider-index.ts';

export interface ClassTotal {
  capacity: number;
  used: number;
}

/** Over all providers, by resource class. It reads only memory. */
export function totalsByClass(index: Pick<ProviderIndex, 'providers'>): Map<string, ClassTotal> {
  const totals = new Map<string, ClassTotal>();
  for (const provider of index.providers()) {
    for (const [resourceClass, stock] of provider.stock) {
      const total = totals.get(resourceClass) ?? { capacity: 0, used: 0 };
      total.capacity += capacityOf(stock);
      total.used += stock.used;
      totals.set(resourceClass, total);
    }
  }
  return totals;
}
