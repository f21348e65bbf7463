import type { Reader } from '../../platform/index.ts';
import { LEASE_STATUSES, type LeaseStatus } from '../schema.ts';

export interface LeaseCounts {
  readonly byStatus: ReadonlyMap<LeaseStatus, number>;
  readonly degraded: number;
}

interface Tally {
  readonly status: LeaseStatus;
  readonly count: number;
  readonly degraded: number;
}

/** Only the leases that are not over, so that years of history cost nothing. */
export async function countLeases(reader: Reader): Promise<LeaseCounts> {
  const statement = `select status, count(*) as "count", count(nullif(troubles, '[]')) as degraded
    from leases where wake_at is not null and status <> 'TERMINATED' group by status`;
  const byStatus = new Map(LEASE_STATUSES.map((status) => [status, 0]));
  byStatus.delete('TERMINATED');
  let degraded = 0;
  for (const tally of await reader.run<Tally>(statement, [])) {
    byStatus.set(tally.status, tally.count);
    degraded += tally.degraded;
  }
  return { byStatus, degraded };
}
