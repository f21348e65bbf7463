import type { ReactNode } from 'react';
import { type Lease, useLeases } from '../api/reservation.ts';
import { Buttons } from '../ui/actions.tsx';
import { Note } from '../ui/states.tsx';
import { formatLength, instantOf, useNow } from '../ui/time.ts';
import { extending } from './lease-actions.tsx';

const MOST_SHOWN = 3;

/** The same moment at which Berth sends its notice. */
function isDue({ events }: Lease, now: number): boolean {
  return events.some(({ event_type: type, time }) => type === 'before_end_lease' && instantOf(time) <= now);
}

export function EndingBanner(): ReactNode {
  const { data: leases = [], dataUpdatedAt } = useLeases(['ACTIVE']);
  const now = Math.max(useNow(), dataUpdatedAt);
  const ending = leases
    .filter((lease) => isDue(lease, now))
    .sort((a, b) => a.end_date.localeCompare(b.end_date));
  return ending.slice(0, MOST_SHOWN).map((lease) => (
    <Note key={lease.id} tone="warn">
      <span>
        The lease <a href={`#/leases/${lease.id}`}>{lease.name}</a> ends in{' '}
        {formatLength(instantOf(lease.end_date) - now)}. Its servers are then deleted with their disks.
      </span>
      <Buttons actions={[extending(lease)]} />
    </Note>
  ));
}
