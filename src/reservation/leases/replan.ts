import { addFixtures, removeFixtures } from '../../compute/index.ts';
import type { Transaction } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import { allowanceIn, type Standing } from '../fair-use/limits.ts';
import { placeExtras } from '../planning/admission.ts';
import type { Plan } from '../planning/plan.ts';
import { giveBack } from '../running/handover.ts';
import type { Lease } from './lease.ts';
import { type Period, weightIn } from './needs.ts';
import { replanPending } from './replan-pending.ts';
import { replanRunning } from './replan-running.ts';
import type { Revision } from './revision.ts';

export interface Replanned {
  readonly plan: Plan;
  readonly machines: number;
  /** Stores the plan, and does to the machines what follows from it. */
  commit(): Promise<void>;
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
