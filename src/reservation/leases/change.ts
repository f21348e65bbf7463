import { policy } from '../../identity/index.ts';
import { badRequest, type Caller, conflict, type Transaction } from '../../platform/index.ts';
import { type Reservations, writeCalendar } from '../context.ts';
import { checkLead, checkLength, checkMachines, readStanding } from '../fair-use/limits.ts';
import type { Plan } from '../planning/plan.ts';
import { requireLease } from './access.ts';
import { checkEnd, checkStart, floorToMinute, readDate, readLength, readWarning } from './dates.ts';
import { launchAfter, refusalsByKind, rehearse } from './launch-checks.ts';
import {
  type Asked,
  isOver,
  type Launch,
  type Lease,
  type Reservation,
  type StoredLaunch,
  warningAt,
} from './lease.ts';
import type { Period } from './needs.ts';
import { replan } from './replan.ts';
import { checkConditionCount, noSnapshotOfNodes, resolve } from './resolve.ts';
import { isSameSort, type Revision, unitsOf } from './revision.ts';
import { saveLease } from './store.ts';

export interface LeaseChange {
  readonly name: string | undefined;
  readonly start: string | undefined;
  readonly end: string | undefined;
  readonly extendBy: string | undefined;
  readonly beforeEnd: string | undefined;
  /** Null drops the lease's launch. */
  readonly launch: Launch | null | undefined;
  /** By the reservation's id: what it asks for afterwards, given what it asks for now. */
  readonly reservations: ReadonlyMap<string, (asked: Asked) => Asked>;
}

function periodAfter(lease: Lease, change: LeaseChange, now: number): Period {
  if (change.end !== undefined && change.extendBy !== undefined) {
    throw badRequest('Give either end_date or extend_by, not both.');
  }
  const asked = change.start === undefined ? lease.start_at : readDate('start_date', change.start, now);
  // Clients send back the start that they read, cut to the minute.
  const start = asked === floorToMinute(lease.start_at) ? lease.start_at : asked;
  if (start !== lease.start_at) {
    if (lease.status !== 'PENDING')
      throw badRequest('Cannot modify the start date of already started leases.');
    checkStart(start, now);
  }
  const extension = change.extendBy === undefined ? 0 : readLength('extend_by', change.extendBy);
  const end = change.end === undefined ? lease.end_at + extension : readDate('end_date', change.end, now);
  const isRunning = start === lease.start_at && start < now;
  if (isRunning && end <= now && end >= floorToMinute(now) && change.reservations.size === 0)
    return { start, end: now };
  checkEnd({ start, end }, now);
  return { start, end };
}

function checkRunningInstances({ asked: before }: Reservation, after: Asked): void {
  const onlyGrows = JSON.stringify({ ...before, min: after.min, max: after.max, beforeEnd: after.beforeEnd });
  if (onlyGrows === JSON.stringify(after) && after.min >= before.min) return;
  throw conflict('Once an instance reservation has started, only its amount can change, and only upward.');
}

function hasNode({ placement, pool }: Reservations, { id }: Reservation): boolean {
  return placement.holds.heldBy(id).some(({ rootId }) => pool.byId(rootId)?.kind === 'node');
}

async function revise(
  rs: Reservations,
  tx: Transaction,
  caller: Caller,
  lease: Lease,
  { reservations: edits, launch }: LeaseChange,
): Promise<Revision[]> {
  const unknown = [...edits.keys()].filter((id) => !lease.reservations.some((each) => each.id === id));
  if (unknown.length > 0) {
    throw badRequest(
      `Please enter valid reservation IDs. Invalid reservation IDs are: ${unknown.join(', ')}.`,
    );
  }
  if (edits.size > 0) {
    checkConditionCount(lease.reservations.map(({ id, asked }) => edits.get(id)?.(asked) ?? asked));
  }
  const revisions: Revision[] = [];
  for (const before of lease.reservations) {
    const edit = edits.get(before.id);
    const asked = edit?.(before.asked) ?? before.asked;
    if (edit && before.flavor && lease.status !== 'PENDING') checkRunningInstances(before, asked);
    const { min, max } = asked;
    if (asked.beforeEnd === 'snapshot' && hasNode(rs, before) && lease.status !== 'PENDING')
      throw noSnapshotOfNodes();
    const isAskedAlike = JSON.stringify({ ...before.asked, min, max }) === JSON.stringify(asked);
    // A running reservation of instances keeps the flavor that it was booked with.
    const isSettled =
      lease.status === 'PENDING'
        ? isAskedAlike && launch === undefined
        : isAskedAlike || before.flavor !== undefined;
    const resolved = isSettled ? { asked } : await resolve(rs, tx, caller, asked, lease.launch);
    const after = { ...before, ...resolved, launchFailures: launch === null ? [] : before.launchFailures };
    revisions.push({ before, after, isEdited: edit !== undefined });
  }
  return revisions;
}

/** Whether the plan gives the reservation something on which its launch has not been tried. */
function gains(plan: Plan, { before, after }: Revision): boolean {
  const planned = plan.heldBy(after.id);
  const isMore = unitsOf(planned) > unitsOf(plan.ground.heldBy(before.id));
  const isUnstarted = planned.some(({ granted }) => granted === 0);
  return isMore || (isUnstarted && !isSameSort(before, after));
}

/** A limit that was lowered since the booking refuses only what would take the lease further beyond it. */
async function reschedule(
  rs: Reservations,
  tx: Transaction,
  lease: Lease,
  period: Period,
  revisions: readonly Revision[],
  hasNewLaunch: boolean,
): Promise<void> {
  const standing = await readStanding(rs, tx, lease.project_id, lease.id);
  const { start, end } = period;
  if (end - start > lease.end_at - lease.start_at) checkLength(standing, end - start);
  if (start > lease.start_at) checkLead(standing, start);
  const { plan, machines, commit } = await replan(rs, tx, lease, period, revisions, standing);
  const ahead = { start: Math.max(start, standing.now), end };
  if (machines > lease.machines || start < lease.start_at || end > lease.end_at) {
    checkMachines(standing, ahead, machines);
  }
  Object.assign(lease, { start_at: start, end_at: end, machines });
  lease.reservations = revisions.map(({ after }) => after);
  if (hasNewLaunch || revisions.some((revision) => gains(plan, revision)))
    await rehearse(rs, tx, lease, plan);
  await commit();
}

async function apply(
  rs: Reservations,
  tx: Transaction,
  caller: Caller,
  lease: Lease,
  change: LeaseChange,
  refusals: StoredLaunch['refusals'],
): Promise<void> {
  const now = rs.clock.now();
  if (isOver(lease, now)) throw badRequest('Terminated leases can only be renamed.');
  const period = periodAfter(lease, change, now);
  lease.launch = await launchAfter(rs, tx, caller, lease, change.launch, refusals);
  const revisions = await revise(rs, tx, caller, lease, change);
  if (change.beforeEnd !== undefined) lease.warning_ms = readWarning(change.beforeEnd, period, now);
  const isLonger = period.end > lease.end_at;
  if (period.end <= now) lease.end_at = period.end;
  else await reschedule(rs, tx, lease, period, revisions, Boolean(change.launch));
  if (warningAt(lease) > now) lease.is_warned = 0;
  // What is done in the time gained is worth a snapshot too.
  if (isLonger || !lease.is_warned) {
    for (const reservation of lease.reservations) reservation.snapshotIds = [];
  }
  lease.wake_at = now;
}

/** All or nothing. The keeper then does what follows from it, such as handing over a machine that was added. */
export async function changeLease(
  rs: Reservations,
  caller: Caller,
  id: string,
  change: LeaseChange,
): Promise<Lease> {
  const refusals = await refusalsByKind(rs, caller, change.launch ?? undefined);
  return writeCalendar(rs, async (tx) => {
    const lease = await requireLease(tx, caller, policy.lease.write, id);
    const { name = lease.name, reservations, ...others } = change;
    lease.name = name;
    if (reservations.size > 0 || Object.values(others).some((value) => value !== undefined)) {
      await apply(rs, tx, caller, lease, change, refusals);
      tx.afterCommit(() => rs.events.emit('roomFreed'));
    }
    await saveLease(tx, lease, rs.clock.now());
    return lease;
  });
}
