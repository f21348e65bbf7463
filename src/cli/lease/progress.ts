import { counted, table } from '../text.ts';
import { describePeriod, hasEnded } from './summary.ts';
import type { Progress } from './wire.ts';

/** What there is still to wait for, or nothing. A degraded lease is waited for too, as it may mend before it starts. */
export function awaitedIn(lease: Progress): string | undefined {
  if (hasEnded(lease)) return undefined;
  if (lease.status === 'PENDING') return `It starts at ${lease.start}.`;
  if (lease.status !== 'ACTIVE') return 'Its machines are being made ready.';
  return lease.launching ? 'Its servers are being built.' : undefined;
}

/** Why the lease is not all that was booked. */
export function faultsOf(lease: Progress): string[] {
  if (hasEnded(lease)) return [`The lease ${lease.name} has ended.`];
  const degradation = [`The lease ${lease.name} is degraded.`, ...lease.degraded_reasons].join(' ');
  const failures = lease.servers
    .filter(({ status }) => status === 'ERROR')
    .map(({ name, fault }) => `The server ${name} failed: ${fault ?? 'No reason was given.'}`);
  return [...(lease.degraded ? [degradation] : []), ...failures];
}

function describeMachines({ machines }: Progress): string[] {
  const rows = machines.map(({ name, instances, ready, reservation_id: reservationId }) => [
    name,
    instances === null ? 'all' : counted(instances, 'instance'),
    ready ? 'yes' : 'no',
    reservationId,
  ]);
  return rows.length > 0 ? ['', ...table(['Machine', 'Share', 'Ready', 'Reservation'], rows)] : [];
}

function describeServers({ servers }: Progress): string[] {
  const rows = servers.map(({ name, status, machine, addresses }) => [
    name,
    status,
    machine ?? '',
    addresses.join(' '),
  ]);
  return rows.length > 0 ? ['', ...table(['Server', 'Status', 'Machine', 'Addresses'], rows)] : [];
}

export function describeProgress(lease: Progress): string[] {
  const heading = `The lease ${lease.name} is ${lease.status}, ${describePeriod(lease)}.`;
  return [heading, ...describeMachines(lease), ...describeServers(lease)];
}
