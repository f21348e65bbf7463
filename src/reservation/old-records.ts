import type { Prunable } from '../platform/index.ts';

function reservationIsAmong(ids: string): string {
  return `exists (select 1 from lease_reservations where lease_id = leases.id and lease_reservations.id in (${ids}))`;
}

export const OLD_LEASES: Prunable = {
  table: 'leases',
  key: 'id',
  keptAs: 'usage',
  endedAt: "case when status = 'TERMINATED' and wake_at is null then status_at end",
  neededIf: [
    // A shelved server outlives its lease, and so does the claim of one whose host is down.
    reservationIsAmong('select tenure from servers where tenure is not null and deleted_at is null'),
    reservationIsAmong('select tenure from consumers where tenure is not null'),
  ],
  parts: { lease_usage: 'lease_id', lease_reservations: 'lease_id' },
};
