import { policy } from '../../identity/index.ts';
import {
  badRequest,
  type Caller,
  optional,
  pagingFields,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import { type Reservations, writeCalendar } from '../context.ts';
import { projectToList } from '../fair-use/routes.ts';
import type { Keeper } from '../running/keeper.ts';
import { advance, reviewLease } from '../running/review.ts';
import { LEASE_STATUSES } from '../schema.ts';
import { requireLease } from './access.ts';
import { LEASE_CHANGE, NEW_LEASE, readChange, readOrder } from './bodies.ts';
import { bookLease } from './book.ts';
import { changeLease } from './change.ts';
import { findLease, listLeases } from './store.ts';
import { detailView, leaseView } from './views.ts';

const PATH = '/v1/leases';
const ONE = '/v1/leases/:id';
/** Blazar answers a delete once the servers are gone. Here they go whether or not anyone waits. */
const LONGEST_DELETE_WAIT_MS = 10_000;

const { read, write } = policy.lease;

async function deleteLease(rs: Reservations, keeper: Keeper, caller: Caller, id: string): Promise<void> {
  const { leaseId, awaiting } = await writeCalendar(rs, async (tx) => {
    const lease = await requireLease(tx, caller, write, id);
    const now = rs.clock.now();
    lease.deleted_at = now;
    lease.end_at = Math.max(lease.start_at, Math.min(lease.end_at, now));
    return { leaseId: lease.id, awaiting: await advance(rs, tx, lease) };
  });
  keeper.note(leaseId, awaiting);
  await keeper.untilSettled(leaseId, LONGEST_DELETE_WAIT_MS);
}

export function leaseRoutes(rs: Reservations, keeper: Keeper): Route[] {
  const show = (caller: Caller, id: string): Promise<object> =>
    rs.db.read(async (reader) => ({ lease: leaseView(await requireLease(reader, caller, read, id)) }));
  return [
    route({
      method: 'GET',
      path: PATH,
      access: read,
      query: strict({
        ...pagingFields,
        project_id: optional(Type.String()),
        status: optional(Type.Enum([...LEASE_STATUSES])),
      }),
      handle: ({ caller, query }) =>
        rs.db.read(async (reader) => {
          const { status, marker } = query;
          const projectId = projectToList(caller, query.project_id);
          const last = marker === undefined ? undefined : await findLease(reader, marker);
          if (marker !== undefined && (!last || last.project_id !== (projectId ?? last.project_id))) {
            throw badRequest(`marker [${marker}] not found`);
          }
          const leases = await listLeases(reader, {
            projectId,
            status,
            marker,
            limit: Number(query.limit) || undefined,
          });
          return { leases: leases.map(leaseView) };
        }),
    }),
    route({
      method: 'POST',
      path: PATH,
      access: write,
      body: NEW_LEASE,
      status: 201,
      async handle({ caller, body, headers }) {
        const order = readOrder(body, headers['idempotency-key']?.toString());
        return { lease: leaseView(await bookLease(rs, caller, order)) };
      },
    }),
    route({
      method: 'GET',
      path: ONE,
      access: read,
      handle: ({ caller, params }) => show(caller, params.id),
    }),
    route({
      method: 'PUT',
      path: ONE,
      access: write,
      body: LEASE_CHANGE,
      async handle({ caller, params, body }) {
        const changed = await changeLease(rs, caller, params.id, readChange(body));
        // So that a machine that was added can be used as soon as the answer is there. The keeper does it otherwise.
        const awaiting = await reviewLease(rs, changed.id).catch(() => undefined);
        if (awaiting) keeper.note(changed.id, awaiting);
        return { lease: leaseView((await rs.db.read((reader) => findLease(reader, changed.id))) ?? changed) };
      },
    }),
    route({
      method: 'DELETE',
      path: ONE,
      access: write,
      handle: ({ caller, params }) => deleteLease(rs, keeper, caller, params.id),
    }),
  ];
}

export function leaseDetailRoute(rs: Reservations): Route {
  return route({
    method: 'GET',
    path: '/berth/v1/leases/:id',
    access: read,
    handle: ({ caller, params }) =>
      rs.db.read(async (reader) => ({
        lease: await detailView(rs, reader, await requireLease(reader, caller, read, params.id)),
      })),
  });
}
