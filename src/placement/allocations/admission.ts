import { type Allocation, capacityOf, fitsUnits, type Provider, type Stock, stockOf } from '../model.ts';

export interface Refusal extends Allocation {
  readonly kind: 'no-provider' | 'no-inventory' | 'unit-limits' | 'over-capacity' | 'reservable';
}

/**
 * The one rule of capacity. Usage may not rise above it, but a provider that an operator has pushed over it
 * accepts whatever leaves it no worse. What holds add to that is in `tenures.ts`.
 */
function admits(before: Stock, usedAfter: number): boolean {
  return usedAfter <= before.used || usedAfter <= capacityOf(before);
}

/** The stock of each provider concerned, as it would be after the exchange, or why it cannot be. It changes nothing. */
export function admit(
  providers: ReadonlyMap<string, Provider>,
  released: readonly Allocation[],
  claimed: readonly Allocation[],
  anyUnits = false,
): Map<string, Map<string, Stock>> | Refusal {
  const astray = claimed.find((allocation) => !providers.has(allocation.providerId));
  if (astray) return { ...astray, kind: 'no-provider' };

  const after = new Map<string, Map<string, Stock>>();
  for (const { providerId } of [...released, ...claimed]) {
    if (!after.has(providerId)) after.set(providerId, new Map(providers.get(providerId)?.stock));
  }
  const shift = ({ providerId, resourceClass }: Allocation, amount: number): number => {
    const stock = after.get(providerId);
    const current = stock?.get(resourceClass);
    if (!stock || !current)
      throw new Error(`${providerId} has an allocation of ${resourceClass} but no inventory.`);
    stock.set(resourceClass, stockOf(current, current.used + amount));
    return current.used + amount;
  };

  for (const allocation of released) shift(allocation, -allocation.amount);
  for (const allocation of claimed) {
    const before = providers.get(allocation.providerId)?.stock.get(allocation.resourceClass);
    if (!before) return { ...allocation, kind: 'no-inventory' };
    if (!anyUnits && !fitsUnits(allocation.amount, before)) return { ...allocation, kind: 'unit-limits' };
    if (!admits(before, shift(allocation, allocation.amount)))
      return { ...allocation, kind: 'over-capacity' };
  }
  return after;
}
