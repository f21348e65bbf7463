import { policy } from '../../identity/index.ts';
import {
  allows,
  badRequest,
  dictionary,
  isoMicroseconds,
  noteMade,
  notFound,
  optional,
  parseBoolean,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import { type Reservations, writeCalendar } from '../context.ts';
import { bookersOf } from '../leases/store.ts';
import { stampsOf } from '../wire.ts';
import { enrolByName, setProperties, withdraw } from './enrolment.ts';
import type { Machine } from './machine.ts';
import { privateNames, setPrivate, valuesByName } from './properties.ts';

const PATH = '/v1/os-hosts';
const ONE = '/v1/os-hosts/:id';
const PROPERTIES = dictionary(
  Type.Union([Type.String({ maxLength: 1024 }), Type.Number(), Type.Boolean(), Type.Null()]),
);
const ALLOCATION_QUERY = strict({
  lease_id: optional(Type.String()),
  reservation_id: optional(Type.String()),
});

const { browse, read, write } = policy.reservableMachine;

function requireMachine({ pool }: Reservations, id: string): Machine {
  const machine = pool.all().find(({ row }) => String(row.number) === id);
  if (!machine) throw notFound(`Host '${id}' not found!`);
  return machine;
}

function hostView({ row, name, properties, fault }: Machine): object {
  return {
    ...Object.fromEntries(properties),
    id: String(row.number),
    reservable: fault === undefined,
    status: fault === undefined ? null : `${name} ${fault}.`,
    trust_id: null,
    ...stampsOf(row),
  };
}

async function allocationsOf(
  rs: Reservations,
  machines: readonly Machine[],
  query: Type.Static<typeof ALLOCATION_QUERY>,
): Promise<object[]> {
  const holderIds = machines.map(({ id }) =>
    rs.placement.holds.timelineOf(id).holds.map((hold) => hold.holderId),
  );
  const bookers = await rs.db.read((reader) => bookersOf(reader, holderIds.flat()));
  return machines.map(({ row }, position) => {
    const own = (holderIds[position] ?? []).flatMap((id) => bookers.get(id) ?? []);
    const wanted = own.filter(({ leaseId, reservationId }) => {
      return (
        leaseId === (query.lease_id ?? leaseId) && reservationId === (query.reservation_id ?? reservationId)
      );
    });
    const reservations = wanted.map(({ reservationId, leaseId, start, end }) => {
      return {
        id: reservationId,
        lease_id: leaseId,
        start_date: isoMicroseconds(start),
        end_date: isoMicroseconds(end),
      };
    });
    return { resource_id: String(row.number), reservations };
  });
}

function allocationRoutes(rs: Reservations): Route[] {
  const shared = { method: 'GET', access: read, query: ALLOCATION_QUERY } as const;
  return [
    route({
      ...shared,
      path: `${PATH}/allocations`,
      handle: async ({ query }) => ({ allocations: await allocationsOf(rs, rs.pool.all(), query) }),
    }),
    route({
      ...shared,
      path: `${ONE}/allocation`,
      async handle({ params, query }) {
        const [allocation] = await allocationsOf(rs, [requireMachine(rs, params.id)], query);
        return { allocation };
      },
    }),
  ];
}

function propertyRoutes(rs: Reservations): Route[] {
  return [
    route({
      method: 'GET',
      path: `${PATH}/properties`,
      access: browse,
      query: strict({ detail: optional(Type.String()), all: optional(Type.String()) }),
      async handle({ caller, query }) {
        const isDetailed = parseBoolean('detail', query.detail ?? false);
        const seesPrivate = parseBoolean('all', query.all ?? false) && allows(caller, read);
        const hidden = await rs.db.read(privateNames);
        const shown = [...valuesByName(rs)].filter(([name]) => seesPrivate || !hidden.has(name));
        shown.sort(([a], [b]) => (a < b ? -1 : 1));
        const views = shown.map(([property, values]) => {
          return isDetailed
            ? { property, private: hidden.has(property), values: [...values].sort() }
            : { property };
        });
        return { resource_properties: views };
      },
    }),
    route({
      method: 'PATCH',
      path: `${PATH}/properties/:name`,
      access: write,
      body: strict({ private: Type.Boolean() }),
      async handle({ params, body }) {
        const row = await writeCalendar(rs, (tx) => setPrivate(rs, tx, params.name, body.private));
        return {
          resource_property: {
            id: row.id,
            resource_type: 'physical:host',
            property_name: row.name,
            private: row.is_private === 1,
            created_at: isoMicroseconds(row.created_at),
            updated_at: isoMicroseconds(row.updated_at),
          },
        };
      },
    }),
  ];
}

export function hostRoutes(rs: Reservations): Route[] {
  return [
    route({
      method: 'GET',
      path: PATH,
      access: read,
      handle: async () => ({ hosts: rs.pool.all().map(hostView) }),
    }),
    route({
      method: 'POST',
      path: PATH,
      access: write,
      body: PROPERTIES,
      status: 201,
      async handle({ body: { name, ...properties } }) {
        if (typeof name !== 'string')
          throw badRequest('Missing parameter name, of a VM host or a bare-metal node.');
        const machine = await writeCalendar(rs, async (tx) => {
          const enrolled = await enrolByName(rs, tx, name, properties);
          noteMade(tx, [String(enrolled.row.number)]);
          return enrolled;
        });
        return { host: hostView(machine) };
      },
    }),
    route({
      method: 'GET',
      path: ONE,
      access: read,
      handle: async ({ params }) => ({ host: hostView(requireMachine(rs, params.id)) }),
    }),
    route({
      method: 'PUT',
      path: ONE,
      access: write,
      body: PROPERTIES,
      handle: ({ params, body }) =>
        writeCalendar(rs, async (tx) => ({
          host: hostView(await setProperties(rs, tx, requireMachine(rs, params.id), body)),
        })),
    }),
    route({
      method: 'DELETE',
      path: ONE,
      access: write,
      handle: ({ params }) => writeCalendar(rs, (tx) => withdraw(rs, tx, requireMachine(rs, params.id))),
    }),
    ...allocationRoutes(rs),
    ...propertyRoutes(rs),
  ];
}
