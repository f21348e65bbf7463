import { randomUUID } from 'node:crypto';
import { addFixtures } from '../../compute/index.ts';
import { policy } from '../../identity/index.ts';
import {
  authorize,
  badRequest,
  type Caller,
  conflict,
  projectOf,
  type Transaction,
} from '../../platform/index.ts';
import { type Reservations, USUAL_WARNING_MS, writeCalendar } from '../context.ts';
import {
  allowanceIn,
  checkLead,
  checkLength,
  checkMachines,
  readStanding,
  type Standing,
} from '../fair-use/limits.ts';
import { placeExtras, placeMinimums } from '../planning/admission.ts';
import type { Ground } from '../planning/ground.ts';
import { Plan } from '../planning/plan.ts';
import { groundOf } from '../planning/site.ts';
import { checkEnd, checkStart, floorToSecond, readDate, readLength, readWarning } from './dates.ts';
import { prepareLaunch, refusalsByKind, rehearse } from './launch-checks.ts';
import type { Asked, Launch, Lease, Reservation, Resolved, StoredLaunch } from './lease.ts';
import { earliestFor, needOf, noRoom, type Period, weightIn } from './needs.ts';
import { checkConditionCount, resolve } from './resolve.ts';
import { findByRequestKey, insertLease } from './store.ts';

export const EARLIEST = 'earliest';

export interface LeaseOrder {
  readonly name: string;
  /** The dates are as the caller wrote them, as `now` is settled only with the booking. */
  readonly start: string;
  readonly end: string | undefined;
  readonly duration: string | undefined;
  readonly beforeEnd: string | undefined;
  readonly reservations: readonly Asked[];
  readonly launch: Launch | undefined;
  /** The caller's idempotency key, and a digest of all that it asks. */
  readonly request: { readonly key: string; readonly hash: string } | undefined;
}

type Wanted = Resolved & { readonly id: string };

async function bookedAlready(
  tx: Transaction,
  projectId: string,
  { request }: LeaseOrder,
): Promise<Lease | undefined> {
  const lease = request && (await findByRequestKey(tx, projectId, request.key));
  if (!lease) return undefined;
  if (lease.request_hash !== request?.hash) {
    throw conflict(`This idempotency key has booked lease ${lease.id}, whose request had other values.`);
  }
  if (lease.deleted_at !== null)
    throw conflict(`This idempotency key has booked lease ${lease.id}, which was deleted.`);
  return lease;
}

/** For `earliest`, the first that is tried. */
function periodOf({ start: startText, end: endText, duration }: LeaseOrder, now: number): Period {
  if ((endText === undefined) === (duration === undefined)) {
    throw badRequest(endText ? 'Give either end_date or duration, not both.' : 'Missing parameter end_date.');
  }
  if (startText === EARLIEST && duration === undefined)
    throw badRequest(`A start of ${EARLIEST} needs a duration.`);
  // With a length and not an end, the part of this minute that has gone would be lost to the lease.
  const isNow = startText === EARLIEST || (startText === 'now' && duration !== undefined);
  const start = isNow ? floorToSecond(now) : readDate('start_date', startText, now);
  const end =
    duration === undefined
      ? readDate('end_date', endText ?? '', now)
      : start + readLength('duration', duration);
  checkStart(start, now);
  checkEnd({ start, end }, now);
  return { start, end };
}

interface Admitted {
  readonly plan: Plan;
  readonly period: Period;
  readonly machines: number;
}

function admit(
  rs: Reservations,
  ground: Ground,
  wanted: readonly Wanted[],
  standing: Standing,
  period: Period,
  mayWait: boolean,
): Admitted {
  const { start, end } = period;
  const needs = wanted.map((each) => needOf(rs, each, { start: Math.max(start, ground.now), end }));
  const plan = new Plan(ground);
  const shortfall = placeMinimums(plan, needs);
  const least = weightIn(plan, needs);
  if (shortfall || (mayWait && least > allowanceIn(standing, period))) {
    const length = end - start;
    const whole = wanted.map((each) => needOf(rs, each, period));
    const earliest = earliestFor(ground, whole, standing, { length, after: Math.max(start, ground.now) });
    if (mayWait && earliest !== undefined) {
      const later = { start: earliest, end: earliest + length };
      checkEnd(later, ground.now);
      return admit(rs, ground, wanted, standing, later, false);
    }
    if (shortfall) throw noRoom(plan, shortfall, earliest);
  }
  checkMachines(standing, period, least);
  placeExtras(plan, needs, allowanceIn(standing, period) - least);
  return { plan, period, machines: weightIn(plan, needs) };
}

async function furnish(
  rs: Reservations,
  tx: Transaction,
  caller: Caller,
  wanted: Wanted,
): Promise<Reservation> {
  const { id, flavor, asked } = wanted;
  const booking = {
    id,
    projectId: projectOf(caller),
    userId: caller.userId,
    flavor,
    affinity: asked.affinity,
  };
  const fixtures = await addFixtures(rs.compute, tx, booking);
  return {
    ...wanted,
    fixtures,
    isMissing: false,
    isChanged: false,
    buildingIds: [],
    failedIds: [],
    launchFailures: [],
    snapshotIds: [],
  };
}

async function book(
  rs: Reservations,
  tx: Transaction,
  caller: Caller,
  order: LeaseOrder,
  refusals: StoredLaunch['refusals'],
): Promise<Lease> {
  const projectId = projectOf(caller);
  const earlier = await bookedAlready(tx, projectId, order);
  if (earlier) return earlier;

  const standing = await readStanding(rs, tx, projectId);
  const { now } = standing;
  const asked = periodOf(order, now);
  const launch = order.launch ? await prepareLaunch(rs, tx, caller, order.launch, refusals) : null;
  checkConditionCount(order.reservations);
  const wanted: Wanted[] = [];
  for (const each of order.reservations) {
    wanted.push({ id: randomUUID(), ...(await resolve(rs, tx, caller, each, launch)) });
  }
  checkLength(standing, asked.end - asked.start);
  checkLead(standing, asked.start);
  const { plan, period, machines } = admit(
    rs,
    groundOf(rs, now),
    wanted,
    standing,
    asked,
    order.start === EARLIEST,
  );
  const usualWarningMs = rs.settings.warningMs ?? USUAL_WARNING_MS;
  const warningMs =
    order.beforeEnd === undefined ? usualWarningMs : readWarning(order.beforeEnd, period, now);

  const reservations: Reservation[] = [];
  for (const each of wanted) reservations.push(await furnish(rs, tx, caller, each));
  const lease: Lease = {
    id: randomUUID(),
    name: order.name,
    project_id: projectId,
    user_id: caller.userId,
    status: 'PENDING',
    start_at: period.start,
    end_at: period.end,
    warning_ms: warningMs,
    is_warned: 0,
    status_at: now,
    wake_at: period.start,
    troubles: [],
    launch,
    machines,
    request_key: order.request?.key ?? null,
    request_hash: order.request?.hash ?? null,
    created_at: now,
    updated_at: null,
    deleted_at: null,
    reservations,
  };
  await rehearse(rs, tx, lease, plan);
  await rs.placement.holds.replace(tx, ...plan.changes());
  await insertLease(tx, lease);
  tx.afterCommit(() => rs.events.emit('booked'));
  return lease;
}

/** One transaction admits the lease, moves what must make way, and stores it with its holds. */
export async function bookLease(rs: Reservations, caller: Caller, order: LeaseOrder): Promise<Lease> {
  authorize(caller, policy.lease.write, { projectId: projectOf(caller) });
  const refusals = await refusalsByKind(rs, caller, order.launch);
  return writeCalendar(rs, (tx) => book(rs, tx, caller, order, refusals));
}
