import { tenantsOf } from '../../compute/index.ts';
import { isoMicroseconds, isoSeconds, type Reader } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import { holdsOf } from '../running/seating.ts';
import type { LeaseStatus } from '../schema.ts';
import { stampsOf } from '../wire.ts';
import { fieldsOf } from './bodies.ts';
import { type Lease, type Reservation, warningAt } from './lease.ts';

/** What each status of a lease is to its reservations, and to its events of start and end. */
const SEEN_AS = {
  PENDING: { reservation: 'pending', start: 'UNDONE', end: 'UNDONE' },
  STARTING: { reservation: 'pending', start: 'IN_PROGRESS', end: 'UNDONE' },
  ACTIVE: { reservation: 'active', start: 'DONE', end: 'UNDONE' },
  TERMINATING: { reservation: 'active', start: 'DONE', end: 'IN_PROGRESS' },
  TERMINATED: { reservation: 'deleted', start: 'DONE', end: 'DONE' },
} as const satisfies Record<LeaseStatus, object>;

function reservationView(lease: Lease, reservation: Reservation): object {
  const { id, asked, flavor, fixtures } = reservation;
  return {
    id,
    lease_id: lease.id,
    resource_id: id,
    status: SEEN_AS[lease.status].reservation,
    missing_resources: reservation.isMissing,
    resources_changed: reservation.isChanged,
    ...(flavor && { vcpus: flavor.vcpus, memory_mb: flavor.memoryMb, disk_gb: flavor.rootDiskGb }),
    ...fieldsOf(asked),
    ...(flavor && {
      flavor_id: id,
      server_group_id: fixtures.groupId,
      aggregate_id: fixtures.aggregateNumber,
    }),
    ...stampsOf(lease),
  };
}

/** Events are not stored: they follow from the lease, and so does the id of each. */
function eventsOf(lease: Lease): object[] {
  const { start, end } = SEEN_AS[lease.status];
  const events = [
    ['start_lease', lease.start_at, start],
    ['before_end_lease', warningAt(lease), lease.is_warned || end !== 'UNDONE' ? 'DONE' : 'UNDONE'],
    ['end_lease', lease.end_at, end],
  ] as const;
  return events.map(([type, time, status], position) => {
    const digit = Number.parseInt(lease.id.slice(0, 1), 16) ^ (position + 1);
    const id = digit.toString(16) + lease.id.slice(1);
    return {
      id,
      lease_id: lease.id,
      event_type: type,
      time: isoMicroseconds(time),
      status,
      ...stampsOf(lease),
    };
  });
}

function standingOf({ id, name, status, troubles }: Lease): object {
  return { id, name, status, degraded: troubles.length > 0, degraded_reasons: troubles };
}

/** As Blazar has it. */
export function leaseView(lease: Lease): object {
  return {
    ...standingOf(lease),
    start_date: isoMicroseconds(lease.start_at),
    end_date: isoMicroseconds(lease.end_at),
    user_id: lease.user_id,
    project_id: lease.project_id,
    trust_id: null,
    launch: lease.launch && { ...lease.launch.asked, user_data: undefined },
    reservations: lease.reservations.map((reservation) => reservationView(lease, reservation)),
    events: eventsOf(lease),
    ...stampsOf(lease),
  };
}

/** With its machines, its servers and their addresses. */
export async function detailView(rs: Reservations, reader: Reader, lease: Lease): Promise<object> {
  const reservationIds = lease.reservations.map(({ id }) => id);
  const tenants = await tenantsOf(rs.compute, reader, reservationIds);
  const serverIds = tenants.map(({ id }) => id);
  const ports = serverIds.length > 0 ? await rs.compute.ports.portsOf(reader, serverIds) : undefined;
  const isBuilding = lease.reservations.some(({ buildingIds }) => buildingIds.length > 0);
  return {
    ...standingOf(lease),
    start: isoSeconds(lease.start_at),
    end: isoSeconds(lease.end_at),
    launching: lease.launch !== null && (isBuilding || SEEN_AS[lease.status].start !== 'DONE'),
    machines: holdsOf(rs, lease).map(({ holderId, rootId, each, units, granted }) => {
      const { name, kind, fault } = rs.pool.byId(rootId) ?? {};
      return {
        name,
        kind,
        reservation_id: holderId,
        instances: each && units,
        ready: granted === units && !fault,
      };
    }),
    servers: tenants.map(({ id, name, status, tenure, rootId = '', fault }) => ({
      id,
      name,
      status,
      machine: rs.pool.byId(rootId)?.name ?? null,
      reservation_id: tenure,
      addresses: (ports?.get(id) ?? []).flatMap(({ fixedIps, floatingIps }) => {
        return [...fixedIps.map(({ address }) => address), ...floatingIps];
      }),
      fault: status === 'ERROR' ? (fault ?? null) : null,
    })),
  };
}
