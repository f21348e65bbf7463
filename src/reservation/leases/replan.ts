import { addFixtures, removeFixtures } from '../../compute/index.ts';
import type { Hold } from '../../placement/index.ts';
import { conflict, isoSeconds, type Transaction } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import { allowanceIn, type Standing } from '../fair-use/limits.ts';
import { describeShortfall, type Need, placeExtras, placeMinimums } from '../planning/admission.ts';
import { holdOn } from '../planning/draft.ts';
import { matches, wishesOf } from '../planning/ground.ts';
import { Plan } from '../planning/plan.ts';
import { groundOf } from '../planning/site.ts';
import { giveBack, release } from '../running/handover.ts';
import type { Lease, Reservation } from './lease.ts';
import { earliestFor, NoRoom, needOf, noRoom, type Period, weightIn } from './needs.ts';

export interface Revision {
  readonly before: Reservation;
  readonly after: Reservation;
  /** The change names it, which asks for up to its `max` again. Otherwise it keeps the count that it has. */
  readonly isEdited: boolean;
}

export interface Replanned {
  readonly plan: Plan;
  readonly machines: number;
  /** Stores the plan, and does to the machines what follows from it. */
  commit(): Promise<void>;
}

function unitsOf(holds: readonly Hold[]): number {
  return holds.reduce((sum, hold) => sum + hold.units, 0);
}

/** What is still to be found, beside what the plan holds for it. */
function restOf(plan: Plan, need: Need, target: number): Need {
  const held = unitsOf(plan.heldBy(need.demand.holderId));
  return { ...need, min: Math.max(0, need.min - held), max: Math.max(0, Math.max(need.min, target) - held) };
}

function targetOf(rs: Reservations, { after, isEdited }: Revision): number {
  return isEdited ? after.asked.max : unitsOf(rs.placement.holds.heldBy(after.id));
}

/** Nobody has been told which machines an unstarted lease has, so it is planned afresh. */
function replanPending(
  rs: Reservations,
  period: Period,
  revisions: readonly Revision[],
  standing: Standing,
): { plan: Plan; needs: Need[] } {
  const ground = groundOf(rs, standing.now);
  const old = revisions.flatMap(({ before }) => rs.placement.holds.heldBy(before.id));
  const [plan, without] = [new Plan(ground), new Plan(ground)];
  for (const hold of old) {
    plan.remove(hold);
    without.remove(hold);
  }
  const ahead = { start: Math.max(period.start, ground.now), end: period.end };
  const needs = revisions.map((revision) => {
    return restOf(plan, needOf(rs, revision.after, ahead), targetOf(rs, revision));
  });
  const shortfall = placeMinimums(plan, needs);
  if (!shortfall) return { plan, needs };

  const whole = revisions.map(({ after }) => needOf(rs, after, period));
  const search = { length: period.end - period.start, after: ahead.start };
  throw noRoom(plan, shortfall, earliestFor(without.asGround(), whole, standing, search));
}

/** What a failed machine has yet to tear down is nothing that its tenant could delete. */
function isTenants(
  { pool }: Reservations,
  { providerId, type }: { providerId: string; type: string | null },
): boolean {
  return type === 'NODE' ? pool.byId(providerId)?.fault === undefined : type !== 'TEARDOWN';
}

/** The holds that a running reservation gives up: those that it no longer matches, and then those beyond its `max`. */
async function surplusOf(
  rs: Reservations,
  tx: Transaction,
  plan: Plan,
  { before, after }: Revision,
): Promise<Hold[]> {
  const holds = rs.placement.holds.heldBy(after.id);
  const rootIds = holds.map((hold) => hold.rootId);
  await tx.lock('provider', rootIds);
  const holders = await rs.placement.ledger.holdersOf(tx, rootIds);
  const usedIds = new Set(
    holders.filter((holder) => isTenants(rs, holder)).map(({ providerId }) => providerId),
  );
  const isInUse = ({ rootId, granted }: Hold): boolean => granted > 0 && usedIds.has(rootId);
  const isUnwanted = ({ rootId }: Hold): boolean => {
    const machine = rs.pool.byId(rootId);
    return (
      after.terms !== before.terms && !(machine && matches(plan.ground, machine, wishesOf(after.terms), null))
    );
  };
  const worth = (hold: Hold): number => {
    if (isUnwanted(hold)) return 0;
    if (isInUse(hold)) return 3;
    return hold.granted > 0 && !rs.pool.byId(hold.rootId)?.fault ? 2 : 1;
  };
  const count = Math.max(holds.filter(isUnwanted).length, holds.length - after.asked.max);
  const surplus = holds.toSorted((a, b) => worth(a) - worth(b)).slice(0, count);
  const busy = surplus.filter(isInUse).map(({ rootId }) => rs.pool.byId(rootId)?.name);
  if (busy.length === 0) return surplus;
  throw conflict(
    `The lease cannot give up ${busy.join(', ')} while in use. Delete the servers or allocations first.`,
  );
}

/** A running lease keeps its machines, so whatever follows it on them has to move. */
function prolong(rs: Reservations, plan: Plan, holds: readonly Hold[], lease: Lease, end: number): void {
  const stretched = holds.map((hold) => {
    const until = end + (rs.settings.cleaningMs ?? 0);
    // A cleaning time that was set since the booking is not held against a lease that does not grow.
    const isLonger = end > lease.end_at;
    return {
      hold,
      longer: holdOn(hold.rootId, { ...hold, end: isLonger ? until : Math.min(until, hold.end) }),
    };
  });
  const isClear = ({ hold, longer }: (typeof stretched)[number]): boolean =>
    longer.end <= hold.end || plan.timelineOf(hold.rootId).isFree(hold.end, longer.end);
  // These come first, or the moves for the others would fill their room.
  const [clear, blocked] = [stretched.filter(isClear), stretched.filter((each) => !isClear(each))];
  for (const { longer } of clear) plan.put(longer);
  for (const { hold, longer } of blocked) {
    if (plan.seize(longer)) continue;
    const takenAt = Math.max(
      hold.end,
      plan.timelineOf(hold.rootId).overlapping(hold.end, longer.end)[0]?.start ?? 0,
    );
    throw new NoRoom(
      `A running lease keeps its machines. ${rs.pool.byId(hold.rootId)?.name} is booked from ${isoSeconds(takenAt)}, ` +
        'and that booking has nowhere else to go.',
    );
  }
}

/** All instances of a reservation with affinity stay on the host that it has. */
function growTogether(plan: Plan, need: Need): Need {
  const [hold] = plan.heldBy(need.demand.holderId);
  if (!hold || need.min === 0 || !wishesOf(need.demand.terms).affinity) return need;
  if (plan.seize({ ...hold, units: hold.units + need.min })) return { ...need, min: 0, max: 0 };
  throw new NoRoom(`The reservation's one host has no room for ${need.min} more until the lease ends.`);
}

async function replanRunning(
  rs: Reservations,
  tx: Transaction,
  lease: Lease,
  { end }: Period,
  revisions: readonly Revision[],
): Promise<{ plan: Plan; needs: Need[]; returned: Hold[] }> {
  const plan = new Plan(groundOf(rs));
  const returned: Hold[] = [];
  for (const revision of revisions) {
    if (revision.isEdited && !revision.after.flavor)
      returned.push(...(await surplusOf(rs, tx, plan, revision)));
  }
  for (const hold of returned) release(rs, plan, hold);
  const kept = revisions.flatMap(({ after }) => plan.heldBy(after.id));
  if (end !== lease.end_at) prolong(rs, plan, kept, lease, end);

  const needs = revisions.map((revision) => {
    const need = needOf(rs, revision.after, { start: plan.ground.now, end });
    const fixed = { ...need, demand: { ...need.demand, isFixed: true } };
    return growTogether(plan, restOf(plan, fixed, targetOf(rs, revision)));
  });
  const shortfall = placeMinimums(plan, needs);
  if (shortfall) throw new NoRoom(`Beside what the lease has: ${describeShortfall(plan, shortfall)}`);
  return { plan, needs, returned };
}

/** The flavor and group of an unstarted reservation follow what it asks for. */
async function refurnish(
  rs: Reservations,
  tx: Transaction,
  lease: Lease,
  { before, after }: Revision,
): Promise<void> {
  if (
    JSON.stringify([before.flavor, before.asked.affinity]) ===
    JSON.stringify([after.flavor, after.asked.affinity])
  ) {
    return;
  }
  await removeFixtures(rs.compute, tx, before, before.fixtures);
  const owner = { projectId: lease.project_id, userId: lease.user_id };
  const booking = { ...owner, id: after.id, flavor: after.flavor, affinity: after.asked.affinity };
  after.fixtures = await addFixtures(rs.compute, tx, booking);
}

/** Throws a 409, having changed nothing, unless the lease can have what it then asks for over the new period. */
export async function replan(
  rs: Reservations,
  tx: Transaction,
  lease: Lease,
  period: Period,
  revisions: readonly Revision[],
  standing: Standing,
): Promise<Replanned> {
  const { plan, needs, returned } =
    lease.status === 'PENDING'
      ? { ...replanPending(rs, period, revisions, standing), returned: [] }
      : await replanRunning(rs, tx, lease, period, revisions);
  const ahead = { start: Math.max(period.start, standing.now), end: period.end };
  placeExtras(plan, needs, allowanceIn(standing, ahead) - weightIn(plan, needs));
  return {
    plan,
    machines: weightIn(plan, needs),
    async commit() {
      for (const revision of revisions) await refurnish(rs, tx, lease, revision);
      await rs.placement.holds.replace(tx, ...plan.changes());
      await giveBack(rs, tx, lease, returned);
    },
  };
}
