import type { Amounts } from '../placement/index.ts';
import { groupBy, type Reader } from '../platform/index.ts';

// How the checks read capacity and holds.

/** Conditions on `providers`, whose traits are a JSON list. */
export const IS_DEVICE = `providers.managed = 1 and providers.parent_id is not null
  and providers.traits like '%"COMPUTE_MANAGED_PCI_DEVICE"%'`;
export const IS_ONE_TIME_USE = `providers.traits like '%"HW_PCI_ONE_TIME_USE"%'`;

/** Over `inventories` and `providers`, before rounding down. A device that is dirty or missing still counts as one. */
export const CAPACITY = `case when ${IS_DEVICE} then total else (total - reserved) * allocation_ratio end`;

export interface StoredHold {
  readonly holderId: string;
  readonly rootId: string;
  readonly kind: string;
  readonly start: number;
  readonly end: number;
  /** Null for the whole machine. */
  readonly each: Amounts | null;
  readonly units: number;
  readonly granted: number;
}

/** By root, what is left of each hold from now on, in the order of their starts. */
export async function holdsFrom(reader: Reader, now: number): Promise<Map<string, StoredHold[]>> {
  const rows = await reader.run<Omit<StoredHold, 'each'> & { amounts: string | null }>(
    `select holder_id as "holderId", root_id as "rootId", kind, start_at as "start", end_at as "end", amounts, units, granted
    from holds where end_at > ? order by start_at, holder_id`,
    [now],
  );
  const holds = rows.map(({ amounts, ...row }): StoredHold => {
    return { ...row, start: Math.max(row.start, now), each: amounts === null ? null : JSON.parse(amounts) };
  });
  return groupBy(holds, (hold) => hold.rootId);
}

export function classesOf(holds: readonly StoredHold[]): Set<string> {
  return new Set(holds.flatMap(({ each }) => Object.keys(each ?? {})));
}

/** Tells the most of a class that holds on a reservable tree can have been admitted to: what it has, or had before a cut. */
export async function holdLimits(reader: Reader): Promise<(rootId: string, resourceClass: string) => number> {
  const rows = await reader.run<{ root_id: string; resource_class: string; amount: number }>(
    `select providers.root_id, resource_class, sum(${CAPACITY}) as amount
    from providers as roots
    join providers on providers.root_id = roots.id
    join inventories on provider_id = providers.id
    where roots.reservable = 1 and (providers.parent_id is null or ${IS_DEVICE})
    group by providers.root_id, resource_class
    union all
    select root_id, resource_class, amount from former_capacities`,
    [],
  );
  const limits = groupBy(rows, (row) => `${row.root_id} ${row.resource_class}`);
  return (rootId, resourceClass) => {
    const amounts = limits.get(`${rootId} ${resourceClass}`)?.map(({ amount }) => amount) ?? [];
    return Math.floor(Math.max(0, ...amounts));
  };
}
