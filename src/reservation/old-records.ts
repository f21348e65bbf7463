import type { Prunable } from '../platform/index.ts';

/** The subquery does not mention the lease at hand, so each engine runs it once for a whole batch. */
function hasTenantIn(table: string, condition = 'tenure is not null'): string {
  return `leases.id in (select lease_id from ${table} join lease_reservations on lease_reservations.id = tenure
    where ${condition})`;
}

export const OLD_LEASES: Prunable = {
  table: 'leases',
  key: 'id',
  keptAs: 'usage',
  endedAt: "case when status = 'TERMINATED' and wake_at is null then status_at end",
  neededIf: [
    // A shelved server outlives its lease, and so does the claim of one whose host is down.
    hasTenantIn('servers', 'tenure is not null and deleted_at is null'),
    hasTenantIn('consumers'),
  ],
  parts: { lease_usage: 'lease_id', lease_reservations: 'lease_id' },
};
