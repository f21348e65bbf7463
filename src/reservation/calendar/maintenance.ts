import { randomUUID } from 'node:crypto';
import { policy } from '../../identity/index.ts';
import type { Hold } from '../../placement/index.ts';
import {
  badRequest,
  conflict,
  isoSeconds,
  notFound,
  optional,
  type Route,
  route,
  strict,
  type Transaction,
  Type,
} from '../../platform/index.ts';
import { type Reservations, writeCalendar } from '../context.ts';
import { checkEnd, checkStart } from '../leases/dates.ts';
import { bookersOf } from '../leases/store.ts';
import type { Machine } from '../machines/machine.ts';
import { holdOn } from '../planning/draft.ts';
import { Plan } from '../planning/plan.ts';
import { groundOf } from '../planning/site.ts';
import { sql, type WindowRow } from '../schema.ts';
import { readTime } from './period.ts';

const PATH = '/berth/v1/maintenance-windows';

const WINDOW = strict({
  machines: Type.Array(Type.String(), { minItems: 1 }),
  start: Type.String(),
  end: Type.String(),
  reason: optional(Type.String({ maxLength: 255 })),
});

function machinesNamed({ pool }: Reservations, names: readonly string[]): Machine[] {
  const byName = new Map(pool.all().map((machine) => [machine.name, machine]));
  const machines = names.map((name) => {
    const machine = pool.byId(name) ?? byName.get(name);
    if (!machine) throw badRequest(`${name} is not a reservable host or node.`);
    return machine;
  });
  return [...new Set(machines)];
}

async function describeBlocker(tx: Transaction, plan: Plan, machine: Machine, window: Hold): Promise<string> {
  const blockers = plan.timelineOf(machine.id).overlapping(window.start, window.end);
  const blocker = blockers.find((hold) => !plan.isMovable(hold)) ?? (blockers[0] as Hold);
  const booker = (await bookersOf(tx, [blocker.holderId])).get(blocker.holderId);
  const holder = booker ? `lease ${booker.leaseId}` : blocker.kind;
  const why = plan.isMovable(blocker) ? 'has nowhere else to go' : 'cannot be moved';
  const times = `from ${isoSeconds(blocker.start)} to ${isoSeconds(blocker.end)}`;
  return `${machine.name} is held by ${holder} ${times}, which ${why}.`;
}

/** Unstarted leases make way. If any cannot, there is no window. */
async function addWindow(
  rs: Reservations,
  tx: Transaction,
  asked: Type.Static<typeof WINDOW>,
): Promise<WindowRow> {
  const ground = groundOf(rs);
  const { now } = ground;
  const start = asked.start === 'now' ? now : readTime('start', asked.start);
  const end = readTime('end', asked.end);
  checkStart(start, now);
  checkEnd({ start, end }, now);
  const row = { id: randomUUID(), reason: asked.reason ?? '', start_at: start, end_at: end, created_at: now };

  const plan = new Plan(ground);
  const like = {
    holderId: row.id,
    kind: 'maintenance',
    each: null,
    units: 1,
    granted: 0,
    terms: null,
  } as const;
  const isFree = ({ id }: Machine): number => Number(plan.timelineOf(id).isFree(Math.max(start, now), end));
  // The free ones come first, or the moves for the others would fill them.
  for (const machine of machinesNamed(rs, asked.machines).sort((a, b) => isFree(b) - isFree(a))) {
    const hold = holdOn(machine.id, { ...like, start: Math.max(start, now), end });
    if (!plan.seize(hold)) throw conflict(await describeBlocker(tx, plan, machine, hold));
  }
  await rs.placement.holds.replace(tx, ...plan.changes());
  await sql(tx).deleteFrom('maintenance_windows').where('end_at', '<=', now).execute();
  await sql(tx).insertInto('maintenance_windows').values(row).execute();
  return row;
}

export function maintenanceRoutes(rs: Reservations): Route[] {
  const { holds } = rs.placement;
  const viewOf = ({ id, reason, start_at: start, end_at: end }: WindowRow): object => {
    const machines = holds.heldBy(id).flatMap(({ rootId }) => rs.pool.byId(rootId)?.name ?? []);
    return { id, machines: machines.sort(), start: isoSeconds(start), end: isoSeconds(end), reason };
  };
  return [
    route({
      method: 'GET',
      path: PATH,
      access: policy.maintenanceWindow.read,
      handle: () =>
        rs.db.read(async (reader) => {
          const coming = sql(reader)
            .selectFrom('maintenance_windows')
            .selectAll()
            .where('end_at', '>', rs.clock.now());
          return { maintenance_windows: (await coming.orderBy('start_at').execute()).map(viewOf) };
        }),
    }),
    route({
      method: 'POST',
      path: PATH,
      access: policy.maintenanceWindow.write,
      body: strict({ maintenance_window: WINDOW }),
      status: 201,
      handle: ({ body }) =>
        writeCalendar(rs, async (tx) => ({
          maintenance_window: viewOf(await addWindow(rs, tx, body.maintenance_window)),
        })),
    }),
    route({
      method: 'DELETE',
      path: `${PATH}/:id`,
      access: policy.maintenanceWindow.write,
      handle: ({ params: { id } }) =>
        writeCalendar(rs, async (tx) => {
          const gone = await sql(tx)
            .deleteFrom('maintenance_windows')
            .where('id', '=', id)
            .returning('id')
            .execute();
          if (gone.length === 0) throw notFound(`Maintenance window ${id} could not be found.`);
          await holds.replace(tx, holds.heldBy(id), []);
          tx.afterCommit(() => rs.events.emit('roomFreed'));
        }),
    }),
  ];
}
