import type { Reader } from '../../platform/index.ts';
import { LEFTOVER, PREEMPTIBLE, type Tenure } from '../holds/hold.ts';
import type { Holds } from '../holds/holds.ts';
import type { Occupancy } from '../holds/occupancy.ts';
import type { Allocation, Provider, Stock } from '../model.ts';
import { loadProviders } from '../providers/store.ts';
import type { Refusal } from './admission.ts';

interface Claim {
  readonly tenure?: Tenure | null | undefined;
  readonly allocations: readonly Allocation[];
}

/** The occupancy of each reservable tree that the claims touch, by root. With none, it costs no statement. */
export async function loadReservable(
  reader: Reader,
  holds: Holds,
  providers: ReadonlyMap<string, Provider>,
  wanted: readonly Allocation[],
): Promise<ReadonlyMap<string, Occupancy>> {
  const rootIds = new Set<string>();
  for (const { providerId } of wanted) {
    const provider = providers.get(providerId);
    if (provider?.managed) rootIds.add(provider.rootId);
  }
  const unread = await loadProviders(
    reader,
    [...rootIds].filter((id) => !providers.has(id)),
  );
  const reservableIds = [...rootIds].filter((id) => (providers.get(id) ?? unread.get(id))?.reservable);
  return holds.occupancies(reader, reservableIds);
}

/**
 * A reservable tree takes only the consumers of a hold that has been handed over, and preemptible ones that leave the
 * holds their room. As everywhere, a write that raises no usage passes.
 */
export function barredByHolds(
  occupancies: ReadonlyMap<string, Occupancy>,
  before: ReadonlyMap<string, Provider>,
  after: ReadonlyMap<string, ReadonlyMap<string, Stock>>,
  claims: readonly Claim[],
): Refusal | undefined {
  const backfilled = new Map<Occupancy, Record<string, number>>();
  for (const { tenure, allocations } of claims) {
    for (const allocation of allocations) {
      const { providerId, resourceClass, amount } = allocation;
      const provider = before.get(providerId);
      const occupancy = provider?.managed ? occupancies.get(provider.rootId) : undefined;
      const usedBefore = provider?.stock.get(resourceClass)?.used ?? 0;
      const rises = (after.get(providerId)?.get(resourceClass)?.used ?? 0) > usedBefore;
      if (!occupancy || !rises || tenure === LEFTOVER) continue;

      if (tenure === PREEMPTIBLE) {
        const amounts = backfilled.get(occupancy) ?? {};
        backfilled.set(occupancy, amounts);
        amounts[resourceClass] = (amounts[resourceClass] ?? 0) + amount;
        if (occupancy.takesBackfill(amounts)) continue;
      } else if (tenure && occupancy.isGrantedTo(tenure)) continue;
      return { ...allocation, kind: 'reservable' };
    }
  }
  return undefined;
}
