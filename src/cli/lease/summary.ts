import { formatDuration, isoSeconds } from '../../platform/index.ts';
import { counted } from '../text.ts';
import type { BlazarLease, Slot } from './wire.ts';

const ENDED = ['TERMINATING', 'TERMINATED', 'ERROR'];

interface Reservation {
  readonly id: string;
  readonly kind: 'machine' | 'instance';
  readonly count: number;
}

/** A lease as the commands print it. Unlike Blazar's, its times have a zone. */
export interface Lease {
  readonly id: string;
  readonly name: string;
  readonly project_id: string;
  readonly status: string;
  readonly start: string;
  readonly end: string;
  readonly degraded: boolean;
  readonly degraded_reasons: readonly string[];
  readonly reservations: readonly Reservation[];
}

function zoned(blazarDate: string): string {
  return isoSeconds(Date.parse(`${blazarDate}Z`));
}

export function summarise(lease: BlazarLease): Lease {
  return {
    id: lease.id,
    name: lease.name,
    project_id: lease.project_id,
    status: lease.status,
    start: zoned(lease.start_date),
    end: zoned(lease.end_date),
    degraded: lease.degraded,
    degraded_reasons: lease.degraded_reasons,
    reservations: lease.reservations.map(({ id, resource_type: type, min, amount }) => ({
      id,
      kind: type === 'physical:host' ? 'machine' : 'instance',
      count: amount ?? min ?? 0,
    })),
  };
}

export function hasEnded({ status }: { readonly status: string }): boolean {
  return ENDED.includes(status);
}

/** Such as `8 machines`. */
export function describeSize({ reservations }: Lease): string {
  const totals = new Map<string, number>();
  for (const { kind, count } of reservations) totals.set(kind, (totals.get(kind) ?? 0) + count);
  return [...totals].map(([kind, total]) => counted(total, kind)).join(', ') || 'nothing';
}

export function describePeriod({ start, end }: Slot): string {
  return `from ${start} to ${end} (${formatDuration(Date.parse(end) - Date.parse(start))})`;
}
