import type { Hold } from '../../placement/index.ts';
import {
  groupBy,
  HOUR_MS,
  insertRows,
  type Reader,
  runForKeys,
  type Transaction,
} from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import type { Lease } from '../leases/lease.ts';
import type { Period } from '../leases/needs.ts';
import { weightOf } from '../planning/ground.ts';
import { sql } from '../schema.ts';

const INSERT_USAGE =
  'insert into lease_usage (lease_id, reservation_id, machine_id, instances, machines, start_at)';

/** For the units of these holds that had not been handed over. A lease is charged only for what it could use. */
export async function openUsage(
  rs: Reservations,
  tx: Transaction,
  lease: Lease,
  holds: readonly Hold[],
): Promise<void> {
  const rows = holds.map(({ holderId, rootId, each, units, granted }) => {
    const machines = weightOf(rs.placement.holds, rootId, each, units - granted);
    return [lease.id, holderId, rootId, each && units - granted, machines, rs.clock.now()];
  });
  await insertRows(tx, INSERT_USAGE, rows);
}

/** A lease that ended while Berth was not running is charged until its end, and no longer. */
export async function closeUsage(
  rs: Reservations,
  tx: Transaction,
  lease: Lease,
  holds: readonly Hold[],
): Promise<void> {
  const statement = `update lease_usage set end_at = ?
    where lease_id = ? and reservation_id = ? and end_at is null and machine_id in`;
  const end = Math.min(rs.clock.now(), lease.end_at);
  for (const [reservationId, own] of groupBy(holds, (hold) => hold.holderId)) {
    const rootIds = own.map((hold) => hold.rootId);
    await runForKeys(tx, statement, rootIds, [end, lease.id, reservationId]);
  }
}

export interface LeaseUsage {
  readonly projectId: string;
  readonly userId: string;
  readonly leaseId: string;
  readonly name: string;
  readonly start: number;
  readonly end: number;
  readonly machineHours: number;
}

/** What each lease has had within the period, up to now. By project, and then by start. */
export async function readUsage(
  reader: Reader,
  { start, end }: Period,
  now: number,
  projectId: string | undefined,
): Promise<LeaseUsage[]> {
  const overlapping = sql(reader)
    .selectFrom('lease_usage as used')
    .innerJoin('leases', 'leases.id', 'lease_id')
    .select(['project_id as projectId', 'user_id as userId', 'lease_id as leaseId', 'name'])
    .select(['leases.start_at as start', 'leases.end_at as end'])
    .select(['used.start_at as from', 'used.end_at as to', 'used.machines'])
    .where('used.start_at', '<', end)
    .where((where) => where('used.end_at', 'is', null).or('used.end_at', '>', start))
    .orderBy('project_id')
    .orderBy('leases.start_at')
    .orderBy('leases.number');
  const rows = await (projectId === undefined
    ? overlapping
    : overlapping.where('project_id', '=', projectId)
  ).execute();
  return [...groupBy(rows, (row) => row.leaseId).values()].map((own) => {
    const { from: _from, to: _to, machines: _machines, ...lease } = own[0];
    let machineMs = 0;
    for (const { from, to, machines } of own) {
      machineMs +=
        machines * Math.max(0, Math.min(to ?? Math.min(now, lease.end), end) - Math.max(from, start));
    }
    return { ...lease, machineHours: machineMs / HOUR_MS };
  });
}
