import { REMOVAL_RETRY_MS, shareFlavor } from '../../compute/index.ts';
import type { Transaction } from '../../platform/index.ts';
import { type Reservations, writeCalendar } from '../context.ts';
import { isOver, type Lease, setStatus, warningAt } from '../leases/lease.ts';
import { findLease, saveLease } from '../leases/store.ts';
import type { NoticeKind } from '../notices/index.ts';
import { beginEnd, finishEnd } from './ending.ts';
import { grant, workingAmong } from './handover.ts';
import { followLaunch, LaunchRefused, launchOn } from './launch.ts';
import { awaitedBy, findSeats, fix, mend } from './seating.ts';
import { takeSnapshots } from './snapshots.ts';
import { assess, PATIENCE_MS } from './troubles.ts';

/** What would make it worth looking at a lease again before it is due. */
export interface Awaiting {
  readonly servers: boolean;
  readonly machines: boolean;
}

const NOTHING: Awaiting = { servers: false, machines: false };

function notify(rs: Reservations, tx: Transaction, lease: Lease, kind: NoticeKind): Promise<void> {
  const {
    id,
    name,
    project_id: projectId,
    user_id: userId,
    start_at: start,
    end_at: end,
    troubles: reasons,
  } = lease;
  return rs.notices.send(tx, { kind, lease: { id, name, projectId, userId, start, end, reasons } });
}

async function activate(rs: Reservations, tx: Transaction, lease: Lease): Promise<void> {
  setStatus(lease, 'ACTIVE', rs.clock.now());
  for (const { id, flavor } of lease.reservations) {
    if (flavor) await shareFlavor(tx, id, lease.project_id);
  }
  await notify(rs, tx, lease, 'started');
}

/** A lease gets all of its machines at once, unless one has failed or keeps it waiting too long. */
async function run(
  rs: Reservations,
  tx: Transaction,
  lease: Lease,
  launchRefusal: LaunchRefused | undefined,
): Promise<void> {
  const now = rs.clock.now();
  if (lease.status === 'PENDING') {
    await fix(rs, tx, lease);
    setStatus(lease, 'STARTING', now);
  }
  await mend(rs, tx, lease);
  const ready = await findSeats(rs, tx, lease);
  if (lease.status === 'STARTING') {
    const isWaiting = workingAmong(rs, awaitedBy(rs, lease)).length > ready.length;
    if (isWaiting && now < lease.status_at + PATIENCE_MS) return;
    await activate(rs, tx, lease);
  }
  await grant(rs, tx, lease, ready);
  await launchOn(rs, tx, lease, ready, launchRefusal);
  for (const reservation of lease.reservations) await followLaunch(rs, tx, reservation);
}

async function warnIfDue(rs: Reservations, tx: Transaction, lease: Lease): Promise<void> {
  const now = rs.clock.now();
  if (lease.status !== 'ACTIVE' || lease.is_warned || now < warningAt(lease)) return;
  lease.is_warned = 1;
  await takeSnapshots(rs, tx, lease);
  await notify(rs, tx, lease, 'ending');
}

/** What only the clock's end does. Whoever deletes a lease wants nothing of it kept. */
async function expire(rs: Reservations, tx: Transaction, lease: Lease): Promise<void> {
  if (lease.status !== 'ACTIVE') lease.troubles = ['It ended before it could start.'];
  const missed = await takeSnapshots(rs, tx, lease);
  if (missed.length === 0) return;
  lease.troubles.push(`These servers could have no snapshot: ${missed.join(', ')}.`);
}

async function end(rs: Reservations, tx: Transaction, lease: Lease): Promise<void> {
  if (lease.status !== 'TERMINATING') {
    const isTold = lease.status === 'ACTIVE' || lease.deleted_at === null;
    if (lease.deleted_at === null) await expire(rs, tx, lease);
    await beginEnd(rs, tx, lease);
    if (isTold) await notify(rs, tx, lease, 'ended');
  }
  await finishEnd(rs, tx, lease);
}

/** Nobody could use or delete such a lease but an admin, so it gives its machines up and does not start. */
async function isOrphaned(rs: Reservations, tx: Transaction, lease: Lease): Promise<boolean> {
  return lease.status === 'PENDING' && !(await rs.directory.projectExists(tx, lease.project_id));
}

function awaitingOf(rs: Reservations, lease: Lease): Awaiting {
  const isBuilding = lease.reservations.some(({ buildingIds }) => buildingIds.length > 0);
  const hasGap =
    lease.status === 'ACTIVE' && lease.reservations.some((each) => each.launchFailures.length > 0);
  const isShort = lease.status !== 'PENDING' && workingAmong(rs, awaitedBy(rs, lease)).length > 0;
  return { servers: lease.status === 'TERMINATING' || isBuilding, machines: isShort || hasGap };
}

function nextDue(lease: Lease, now: number): number | null {
  switch (lease.status) {
    case 'PENDING':
      return lease.start_at;
    case 'STARTING':
      return Math.min(lease.status_at + PATIENCE_MS, lease.end_at);
    case 'ACTIVE':
      return lease.is_warned ? lease.end_at : warningAt(lease);
    case 'TERMINATING':
      // For a host that has failed to delete a server, and for a snapshot that takes too long.
      return now + REMOVAL_RETRY_MS;
    case 'TERMINATED':
      return null;
  }
}

/** Brings a lease to where the time and its machines say it should be, and saves it. The caller has the calendar. */
export async function advance(
  rs: Reservations,
  tx: Transaction,
  lease: Lease,
  launchRefusal?: LaunchRefused,
): Promise<Awaiting> {
  if (lease.status === 'TERMINATED') {
    await saveLease(tx, lease, rs.clock.now());
    return NOTHING;
  }
  const hasNoProject = await isOrphaned(rs, tx, lease);
  if (hasNoProject) lease.end_at = lease.start_at;
  if (hasNoProject || isOver(lease, rs.clock.now())) {
    await end(rs, tx, lease);
  } else {
    const known = lease.troubles;
    if (lease.status === 'PENDING' && rs.clock.now() < lease.start_at) await mend(rs, tx, lease);
    else await run(rs, tx, lease, launchRefusal);
    assess(rs, lease);
    if (lease.troubles.some((trouble) => !known.includes(trouble))) await notify(rs, tx, lease, 'degraded');
    await warnIfDue(rs, tx, lease);
  }
  lease.wake_at = nextDue(lease, rs.clock.now());
  await saveLease(tx, lease, rs.clock.now());
  return awaitingOf(rs, lease);
}

/** The same after a request, a timer or a restart, so a nudge that is lost costs only time. */
export async function reviewLease(rs: Reservations, id: string): Promise<Awaiting> {
  const review = (launchRefusal?: LaunchRefused): Promise<Awaiting> =>
    writeCalendar(rs, async (tx) => {
      const lease = await findLease(tx, id);
      return lease ? advance(rs, tx, lease, launchRefusal) : NOTHING;
    });
  try {
    return await review();
  } catch (error) {
    if (error instanceof LaunchRefused) return review(error);
    throw error;
  }
}
