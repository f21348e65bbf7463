import { counted } from '../../portable/index.ts';
import { describeConditions } from '../machines/filter.ts';
import { matches, wishesOf } from './ground.ts';
import type { Demand, Plan } from './plan.ts';

/** What one reservation still needs. */
export interface Need {
  readonly demand: Demand;
  readonly min: number;
  readonly max: number;
}

export interface Shortfall {
  readonly need: Need;
  /** How many of the units could be found. */
  readonly found: number;
}

/** Places the least that each needs, those with the fewest machines to choose from first. Nothing if all fit. */
export function placeMinimums(plan: Plan, needs: readonly Need[]): Shortfall | undefined {
  const choiceOf = ({ demand }: Need): number => plan.suitedTo(demand.terms, demand.each).length;
  for (const need of needs.toSorted((a, b) => choiceOf(a) - choiceOf(b))) {
    const found = need.min > 0 ? plan.placeAll(need.demand, need.min) : 0;
    if (found < need.min) return { need, found };
  }
  return undefined;
}

/** Adds whole machines up to each maximum, and up to `allowance` in all. */
export function placeExtras(plan: Plan, needs: readonly Need[], allowance: number): void {
  let left = Math.floor(allowance);
  for (const { demand, min, max } of needs) {
    const wanted = Math.min(max - min, left);
    if (wanted > 0) left -= plan.place(demand, wanted);
  }
}

function describeWant({ demand: { each, terms }, min }: Need): string {
  const { conditions, nodeClass, affinity, roomFor } = wishesOf(terms);
  const sizes = Object.entries(each ?? roomFor ?? {}).map(
    ([resourceClass, amount]) => `${amount} ${resourceClass}`,
  );
  const parts = [
    each === null ? counted(min, nodeClass ? `${nodeClass} node` : 'machine') : counted(min, 'instance'),
    each !== null && `of ${sizes.join(', ')}`,
    each === null && roomFor && `for VMs of ${sizes.join(', ')}`,
    affinity === true && 'on one host',
    affinity === false && each !== null && 'on a host each',
    conditions.length > 0 && `with ${describeConditions(conditions)}`,
  ];
  return parts.filter(Boolean).join(' ');
}

/** What is short, in sentences that name no machine and nobody's lease. */
export function describeShortfall({ ground }: Plan, { need, found }: Shortfall): string {
  const { terms, each } = need.demand;
  const matching = ground.machines.filter((machine) => matches(ground, machine, wishesOf(terms), each));
  const wanted = `Wanted: ${describeWant(need)}.`;
  if (ground.machines.length === 0) return `${wanted} An operator has yet to make a machine reservable.`;
  if (matching.length === 0) return `${wanted} No reservable machine matches that, at any time.`;
  const failed = matching.filter((machine) => machine.fault).length;
  const pool = `${matching.length} of ${counted(ground.machines.length, 'reservable machine')}`;
  const outOfService = failed > 0 ? `, of which ${failed} ${failed === 1 ? 'is' : 'are'} out of service` : '';
  const free =
    each !== null && wishesOf(terms).affinity
      ? 'No one host has room for all of them for the whole time.'
      : `Free for the whole time: ${found}, so ${need.min - found} short.`;
  return `${wanted} ${free} Matching: ${pool}${outOfService}.`;
}
