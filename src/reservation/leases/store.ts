import type { Insertable, Selectable } from 'kysely';
import { badRequest, groupBy, type Reader, runForKeys, type Transaction } from '../../platform/index.ts';
import type { Directory } from '../context.ts';
import { type LeaseStatus, type LeaseTable, sql } from '../schema.ts';
import type { Lease } from './lease.ts';

type LeaseRow = Selectable<LeaseTable>;

/** Blazar's lists have no link to a next page, so a longer one is refused and not cut short. */
const MOST_LISTED = 100_000;

/** What each working copy was when it was read, so that a look which changes nothing writes nothing. */
const asRead = new WeakMap<Lease, string>();

async function assemble(reader: Reader, rows: readonly LeaseRow[]): Promise<Lease[]> {
  const stored = await runForKeys<{ lease_id: string; position: number; state: string }>(
    reader,
    'select lease_id, position, state from lease_reservations where lease_id in',
    rows.map(({ id }) => id),
  );
  stored.sort((a, b) => a.position - b.position);
  const byLease = groupBy(stored, (row) => row.lease_id);
  return rows.map(({ number: _number, troubles, launch, ...fields }) => ({
    ...fields,
    troubles: JSON.parse(troubles),
    launch: JSON.parse(launch ?? 'null'),
    reservations: (byLease.get(fields.id) ?? []).map(({ state }) => JSON.parse(state)),
  }));
}

async function findWhere(
  reader: Reader,
  where: string,
  values: readonly string[],
): Promise<Lease | undefined> {
  const [lease] = await assemble(
    reader,
    await reader.run<LeaseRow>(`select * from leases where ${where}`, values),
  );
  if (lease) asRead.set(lease, JSON.stringify(lease));
  return lease;
}

/** Deleted leases are found too, here and by the next two. */
export function findLease(reader: Reader, id: string): Promise<Lease | undefined> {
  return findWhere(reader, 'id = ?', [id]);
}

export function findLeaseOf(reader: Reader, reservationId: string): Promise<Lease | undefined> {
  return findWhere(reader, 'id = (select lease_id from lease_reservations where id = ?)', [reservationId]);
}

export function findByRequestKey(reader: Reader, projectId: string, key: string): Promise<Lease | undefined> {
  return findWhere(reader, 'project_id = ? and request_key = ?', [projectId, key]);
}

export interface LeaseFilter {
  readonly projectId: string | undefined;
  readonly status: LeaseStatus | undefined;
  readonly limit: number | undefined;
  /** The id of the last lease of the page before. */
  readonly marker: string | undefined;
}

/** Oldest first. */
export async function listLeases(
  reader: Reader,
  { projectId, status, limit, marker }: LeaseFilter,
): Promise<Lease[]> {
  let query = sql(reader).selectFrom('leases').selectAll().where('deleted_at', 'is', null).orderBy('number');
  if (projectId !== undefined) query = query.where('project_id', '=', projectId);
  if (status !== undefined) query = query.where('status', '=', status);
  if (marker !== undefined) {
    query = query.where(
      'number',
      '>',
      sql(reader).selectFrom('leases').select('number').where('id', '=', marker),
    );
  }
  const rows = await query.limit(Math.min(limit ?? Number.POSITIVE_INFINITY, MOST_LISTED + 1)).execute();
  if (rows.length > MOST_LISTED) {
    throw badRequest(
      `The list has more than ${MOST_LISTED} leases. Filter it, or page with limit and marker.`,
    );
  }
  return assemble(reader, rows);
}

/** Whose a reservation is. */
export interface Booker {
  readonly reservationId: string;
  readonly leaseId: string;
  readonly name: string;
  readonly projectId: string;
  readonly start: number;
  readonly end: number;
}

/** By the reservation's id. */
export async function bookersOf(
  reader: Reader,
  reservationIds: readonly string[],
): Promise<Map<string, Booker>> {
  const statement = `select r.id as "reservationId", l.id as "leaseId", name, project_id as "projectId",
    start_at as "start", end_at as "end" from lease_reservations r join leases l on l.id = r.lease_id where r.id in`;
  const rows = await runForKeys<Booker>(reader, statement, [...new Set(reservationIds)]);
  return new Map(rows.map((row) => [row.reservationId, row]));
}

function rowOf({ reservations: _reservations, troubles, launch, ...fields }: Lease): Insertable<LeaseTable> {
  return { ...fields, troubles: JSON.stringify(troubles), launch: launch && JSON.stringify(launch) };
}

export async function insertLease(tx: Transaction, lease: Lease): Promise<void> {
  await sql(tx).insertInto('leases').values(rowOf(lease)).execute();
  const rows = lease.reservations.map((reservation, position) => {
    return { id: reservation.id, lease_id: lease.id, position, state: JSON.stringify(reservation) };
  });
  if (rows.length > 0) await sql(tx).insertInto('lease_reservations').values(rows).execute();
}

/** When the lease is next due does not count as a change to it. */
export async function saveLease(tx: Transaction, lease: Lease, now: number): Promise<void> {
  const before: Lease = JSON.parse(asRead.get(lease) ?? 'null');
  const hasChanged = JSON.stringify({ ...before, wake_at: lease.wake_at }) !== JSON.stringify(lease);
  if (!hasChanged && before.wake_at === lease.wake_at) return;
  if (hasChanged) lease.updated_at = now;
  const { id, ...change } = rowOf(lease);
  await sql(tx).updateTable('leases').set(change).where('id', '=', id).execute();
  for (const [position, reservation] of lease.reservations.entries()) {
    const state = JSON.stringify(reservation);
    if (state === JSON.stringify(before.reservations[position])) continue;
    await sql(tx).updateTable('lease_reservations').set({ state }).where('id', '=', reservation.id).execute();
  }
  asRead.set(lease, JSON.stringify(lease));
}

export interface Agenda {
  /** In the order of their events. At one instant, a lease that ends comes before one that starts. */
  readonly dueIds: readonly string[];
  readonly nextAt: number | undefined;
}

export async function readAgenda(reader: Reader, now: number): Promise<Agenda> {
  const due = await reader.run<{ id: string }>(
    `select id from leases where wake_at is not null and wake_at <= ?
      order by wake_at, case status when 'PENDING' then 1 else 0 end, number`,
    [now],
  );
  const [next] = await reader.run<{ at: number | null }>(
    'select min(wake_at) as "at" from leases where wake_at is not null and wake_at > ?',
    [now],
  );
  return { dueIds: due.map(({ id }) => id), nextAt: next?.at ?? undefined };
}

/** Those that start first come first, and so get what room there is. */
export async function degradedIds(reader: Reader): Promise<string[]> {
  const statement = "select id from leases where troubles <> '[]' and wake_at is not null order by start_at";
  return (await reader.run<{ id: string }>(statement, [])).map(({ id }) => id);
}

export async function startedIds(reader: Reader): Promise<string[]> {
  const statement =
    "select id from leases where wake_at is not null and status <> 'PENDING' order by start_at";
  return (await reader.run<{ id: string }>(statement, [])).map(({ id }) => id);
}

/** The unstarted leases of the projects that no longer exist. */
export async function orphanedIds(reader: Reader, directory: Directory): Promise<string[]> {
  const pending = sql(reader).selectFrom('leases').where('status', '=', 'PENDING');
  const ids: string[] = [];
  for (const { project_id: projectId } of await pending.select('project_id').distinct().execute()) {
    if (await directory.projectExists(reader, projectId)) continue;
    const leases = await pending.select('id').where('project_id', '=', projectId).execute();
    for (const { id } of leases) ids.push(id);
  }
  return ids;
}
