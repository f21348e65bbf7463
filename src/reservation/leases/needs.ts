import { ApiError, isoSeconds } from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import { allowedFrom, type Standing } from '../fair-use/limits.ts';
import { describeShortfall, type Need, type Shortfall } from '../planning/admission.ts';
import { earliestStart } from '../planning/earliest.ts';
import { type Ground, weightOf } from '../planning/ground.ts';
import type { Plan } from '../planning/plan.ts';
import type { Resolved } from './lease.ts';

/** Clients match this phrase. */
const NOT_ENOUGH = 'Not enough hosts available.';

export interface Period {
  readonly start: number;
  readonly end: number;
}

export class NoRoom extends ApiError {
  /** Of the same request, if there is any. */
  readonly earliestStart: number | undefined;

  constructor(reason: string, earliestStart?: number) {
    super(409, `${NOT_ENOUGH} ${reason}`);
    this.earliestStart = earliestStart;
  }
}

/** The holds last until the cleaning after the lease is over. */
export function needOf(
  { settings }: Reservations,
  { id, asked, each, terms }: Resolved & { readonly id: string },
  { start, end }: Period,
): Need {
  const demand = { holderId: id, start, end: end + (settings.cleaningMs ?? 0), each, terms, isFixed: false };
  return { demand, min: asked.min, max: asked.max };
}

/** How many machines the plan gives these holders. */
export function weightIn(plan: Plan, needs: readonly Need[]): number {
  const holds = needs.flatMap(({ demand }) => plan.heldBy(demand.holderId));
  return holds.reduce((sum, { rootId, each, units }) => sum + weightOf(plan.ground, rootId, each, units), 0);
}

/** Within the project's limits. `length` is the lease's own, without the cleaning. */
export function earliestFor(
  ground: Ground,
  needs: readonly Need[],
  standing: Standing,
  { length, after }: { readonly length: number; readonly after: number },
): number | undefined {
  const isAllowed = (plan: Plan, start: number): number => {
    return allowedFrom(standing, { start, end: start + length }, weightIn(plan, needs));
  };
  return earliestStart({ ground, needs, allowedFrom: isAllowed }, after);
}

export function noRoom(plan: Plan, shortfall: Shortfall, earliest: number | undefined): NoRoom {
  const outlook =
    earliest === undefined
      ? 'No later start fits either.'
      : `The earliest start that fits is ${isoSeconds(earliest)}.`;
  return new NoRoom(`${describeShortfall(plan, shortfall)} ${outlook}`, earliest);
}
