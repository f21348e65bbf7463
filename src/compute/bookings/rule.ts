import { type Amounts, type Group, PREEMPTIBLE, type Tenure } from '../../placement/index.ts';
import type { Reader } from '../../platform/index.ts';
import type { Compute } from '../context.ts';

/** Where a server's tenure lets it go. */
export interface TenureRule {
  /** The only roots worth looking at. Without them, any may do. */
  readonly rootIds: readonly string[] | undefined;
  /** Why a machine will not do, as it would follow "3 hosts". `count` is how many such servers it would get. */
  refuses(rootId: string, count?: number): string | undefined;
}

export function amountsOf(groups: readonly Group[], count = 1): Amounts {
  const amounts: Record<string, number> = {};
  for (const [resourceClass, amount] of groups.flatMap((group) => [...group.resources])) {
    amounts[resourceClass] = (amounts[resourceClass] ?? 0) + amount * count;
  }
  return amounts;
}

/** For hosts and nodes alike. It proposes from memory what the ledger then decides. */
export async function tenureRule(
  { placement: { holds } }: Compute,
  reader: Reader,
  tenure: Tenure | null | undefined,
  groups: readonly Group[],
): Promise<TenureRule> {
  if (!tenure) {
    return {
      rootIds: undefined,
      refuses: (rootId) => (holds.isReservable(rootId) ? 'are kept for leases' : undefined),
    };
  }
  if (tenure === PREEMPTIBLE) {
    const hasRoom = await holds.backfillTest(reader);
    return {
      rootIds: undefined,
      refuses(rootId, count = 1) {
        if (!holds.isReservable(rootId)) return 'are not reservable, as those of preemptible servers are';
        return hasRoom(rootId, amountsOf(groups, count)) ? undefined : 'are booked now or soon';
      },
    };
  }
  const granted = holds.heldBy(tenure).filter((hold) => hold.granted > 0);
  const rootIds = new Set(granted.map((hold) => hold.rootId));
  return {
    rootIds: [...rootIds],
    refuses: (rootId) => (rootIds.has(rootId) ? undefined : 'are not in the reservation'),
  };
}
