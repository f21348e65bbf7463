import { capacityOf, freeOf, type Provider, type Stock } from '../model.ts';
import { deviceStateOf, isDevice, isOneTimeUse } from '../providers/devices.ts';
import type { Amounts } from './hold.ts';

/** Of the root and its devices. What others have hung below it cannot be held. */
function totalOf(tree: Iterable<Provider>, amountOf: (stock: Stock, provider: Provider) => number): Amounts {
  const total: Record<string, number> = {};
  for (const provider of tree) {
    if (provider.parentId !== null && !isDevice(provider)) continue;
    for (const [resourceClass, stock] of provider.stock) {
      total[resourceClass] = (total[resourceClass] ?? 0) + amountOf(stock, provider);
    }
  }
  return total;
}

export function isDirty(provider: Provider): boolean {
  if (!isDevice(provider)) return false;
  const { oneTimeUse, present, reserved, held } = deviceStateOf(provider);
  return oneTimeUse && present && reserved && !held;
}

/** What can be held for later. A one-time-use device counts while it is dirty, as it will be cleaned. */
export function bookableOf(tree: Iterable<Provider>): Amounts {
  return totalOf(tree, (stock, provider) => {
    return capacityOf(isDevice(provider) && isOneTimeUse(provider) ? { ...stock, reserved: 0 } : stock);
  });
}

/** What is in use or could be claimed now. */
export function usableOf(tree: Iterable<Provider>): Amounts {
  return totalOf(tree, (stock) => stock.used + Math.max(0, freeOf(stock)));
}
