import { isDeepStrictEqual } from 'node:util';
import type { Hold } from '../../placement/index.ts';
import type { Reservations } from '../context.ts';
import type { Need } from '../planning/admission.ts';
import type { Plan } from '../planning/plan.ts';
import type { Reservation } from './lease.ts';

export interface Revision {
  readonly before: Reservation;
  readonly after: Reservation;
  /** The change names it, which asks for up to its `max` again. Otherwise it keeps the count that it has. */
  readonly isEdited: boolean;
}

export function isSameSort(before: Reservation, after: Reservation): boolean {
  return after.terms === before.terms && isDeepStrictEqual(after.each, before.each);
}

export function unitsOf(holds: readonly Hold[]): number {
  return holds.reduce((sum, hold) => sum + hold.units, 0);
}

/** What is still to be found, beside what the plan holds for it. */
export function restOf(plan: Plan, need: Need, target: number): Need {
  const held = unitsOf(plan.heldBy(need.demand.holderId));
  return { ...need, min: Math.max(0, need.min - held), max: Math.max(0, Math.max(need.min, target) - held) };
}

export function targetOf(rs: Reservations, { after, isEdited }: Revision): number {
  return isEdited ? after.asked.max : unitsOf(rs.placement.holds.heldBy(after.id));
}
