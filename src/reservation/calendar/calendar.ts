import { policy } from '../../identity/index.ts';
import type { Amounts, Hold } from '../../placement/index.ts';
import {
  allows,
  type Caller,
  DAY_MS,
  groupBy,
  isoSeconds,
  optional,
  type Reader,
  type Route,
  route,
  sliceFields,
  sliceOf,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import type { Period } from '../leases/needs.ts';
import { type Booker, bookersOf } from '../leases/store.ts';
import { meets } from '../machines/filter.ts';
import type { Machine } from '../machines/machine.ts';
import { hiddenFrom, readFilter } from '../machines/properties.ts';
import { sql } from '../schema.ts';
import { PERIOD_FIELDS, readPeriod } from './period.ts';

const USUAL_SPAN_MS = 7 * DAY_MS;
const MOST_MACHINES_NAMED = 1000;

const text = optional(Type.String());
const QUERY = strict({
  ...PERIOD_FIELDS,
  ...sliceFields,
  resource_properties: text,
  name: text,
  sort: optional(Type.Enum(['name'])),
});

/** One bar in a machine's row. */
interface Booking extends Period {
  readonly rootId: string;
  readonly holderId: string;
  readonly kind: Hold['kind'];
  /** Null for the whole machine. */
  readonly instances: number | null;
  readonly each: Amounts | null;
  /** It may yet be moved to another machine. */
  readonly isProvisional: boolean;
}

/** A lease's hold has the cleaning after it as its tail. */
function bookingsOf(hold: Hold, booker: Booker | undefined): Booking[] {
  const { rootId, holderId, kind, start, end, each, units, terms } = hold;
  const booking = {
    rootId,
    holderId,
    kind,
    start,
    end,
    each,
    instances: each && units,
    isProvisional: terms !== null,
  };
  if (!booker || booker.end >= end) return [booking];
  return [
    { ...booking, end: booker.end },
    { ...booking, kind: 'cleaning', start: booker.end },
  ];
}

/** What leases have had and given back. */
async function pastBookings(
  reader: Reader,
  { start, end }: Period,
  machines: readonly Machine[],
): Promise<Booking[]> {
  if (machines.length === 0) return [];
  const machineIds = machines.map(({ id }) => id);
  const rows = await sql(reader)
    .selectFrom('lease_usage')
    .select([
      'machine_id as rootId',
      'reservation_id as holderId',
      'instances',
      'start_at as start',
      'end_at as end',
    ])
    .where('end_at', '>', start)
    .where('start_at', '<', end)
    .$if(machines.length <= MOST_MACHINES_NAMED, (query) => query.where('machine_id', 'in', machineIds))
    .execute();
  return rows.map((row) => ({
    ...row,
    end: row.end ?? end,
    kind: 'lease',
    each: null,
    isProvisional: false,
  }));
}

function bookingView(caller: Caller, booking: Booking, booker: Booker | undefined): object {
  const { kind, start, end, instances, each, isProvisional } = booking;
  const isVisible = booker && allows(caller, policy.lease.read, { projectId: booker.projectId });
  return {
    kind,
    start: isoSeconds(start),
    end: isoSeconds(end),
    provisional: isProvisional,
    ...(instances !== null && { instances }),
    ...(each !== null && { each }),
    ...(isVisible && {
      lease_id: booker.leaseId,
      lease_name: booker.name,
      reservation_id: booker.reservationId,
      project_id: booker.projectId,
    }),
    ...(kind === 'maintenance' &&
      allows(caller, policy.maintenanceWindow.read) && { window_id: booking.holderId }),
  };
}

function machineView(rs: Reservations, machine: Machine, hidden: ReadonlySet<string>): object {
  const { row, name, kind, fault, properties } = machine;
  return {
    id: String(row.number),
    name,
    kind,
    fault: fault === undefined ? null : `${name} ${fault}.`,
    properties: Object.fromEntries([...properties].filter(([key]) => !hidden.has(key))),
    capacity: rs.placement.holds.capacityOf(machine.id),
  };
}

/** Members see that others have bookings, and not whose they are. */
export function calendarRoute(rs: Reservations): Route {
  return route({
    method: 'GET',
    path: '/berth/v1/calendar',
    access: policy.reservableMachine.browse,
    query: QUERY,
    handle: ({ caller, query }) =>
      rs.db.read(async (reader) => {
        const period = readPeriod(query, {
          start: () => rs.clock.now(),
          end: (start) => start + USUAL_SPAN_MS,
        });
        const { start, end } = period;
        const hidden = await hiddenFrom(reader, caller);
        const conditions = readFilter(rs, hidden, 'resource_properties', query.resource_properties ?? '');
        const part = query.name?.toLowerCase() ?? '';
        const matching = (query.sort ? rs.pool.allByName() : rs.pool.all())
          .filter(({ name }) => name.toLowerCase().includes(part))
          .filter(({ properties }) => conditions.every((each) => meets(properties, each)));
        const machines = sliceOf(matching, query);
        const holds = machines.flatMap(({ id }) => rs.placement.holds.timelineOf(id).overlapping(start, end));
        const past = await pastBookings(reader, period, machines);
        const holderIds = [...past, ...holds].map(({ holderId }) => holderId);
        const bookers = await bookersOf(reader, holderIds);

        const current = holds.flatMap((hold) => bookingsOf(hold, bookers.get(hold.holderId)));
        const shown = [...past, ...current].filter((booking) => booking.end > start && booking.start < end);
        shown.sort((a, b) => a.start - b.start);
        const byMachine = groupBy(shown, (booking) => booking.rootId);
        const resources = machines.map((machine) => ({
          ...machineView(rs, machine, hidden),
          bookings: (byMachine.get(machine.id) ?? []).map((each) =>
            bookingView(caller, each, bookers.get(each.holderId)),
          ),
        }));
        return {
          calendar: { start: isoSeconds(start), end: isoSeconds(end), count: matching.length, resources },
        };
      }),
  });
}
