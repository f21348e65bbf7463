import { forbidden, formatDuration, peakLoad, type Reader } from '../../platform/index.ts';
import type { Limits, Reservations } from '../context.ts';
import type { Period } from '../leases/needs.ts';
import { type LimitRow, sql } from '../schema.ts';

export const UNLIMITED = -1;
/** Sums of the parts that instances take are not exact. */
const ROUNDING = 1e-9;

interface Held extends Period {
  readonly machines: number;
}

/** A project's limits, and what its other leases hold against them. */
export interface Standing {
  readonly now: number;
  readonly limits: Limits;
  readonly others: readonly Held[];
}

export function findLimitRow(reader: Reader, projectId: string): Promise<LimitRow | undefined> {
  return sql(reader)
    .selectFrom('lease_limits')
    .selectAll()
    .where('project_id', '=', projectId)
    .executeTakeFirst();
}

/** The project's own where it has them, and otherwise the site's. */
export function limitsInForce(site: Limits = {}, own: LimitRow | undefined): Limits {
  const pick = (ofProject: number | null | undefined, ofSite: number | undefined): number | undefined => {
    return ofProject === UNLIMITED ? undefined : (ofProject ?? ofSite);
  };
  return {
    maxLengthMs: pick(own?.max_length_ms, site.maxLengthMs),
    maxLeadMs: pick(own?.max_lead_ms, site.maxLeadMs),
    maxMachines: pick(own?.max_machines, site.maxMachines),
  };
}

export async function readStanding(
  rs: Reservations,
  reader: Reader,
  projectId: string,
  exceptLeaseId = '',
): Promise<Standing> {
  const now = rs.clock.now();
  const limits = limitsInForce(rs.settings.limits, await findLimitRow(reader, projectId));
  if (limits.maxMachines === undefined) return { now, limits, others: [] };
  const others = await sql(reader)
    .selectFrom('leases')
    .select(['start_at as start', 'end_at as end', 'machines'])
    .where('project_id', '=', projectId)
    .where('end_at', '>', now)
    .where('deleted_at', 'is', null)
    .where('id', '!=', exceptLeaseId)
    .execute();
  return { now, limits, others };
}

function overlapping({ others }: Standing, { start, end }: Period): Held[] {
  return others.filter((other) => other.start < end && other.end > start);
}

/** The most that the project's other leases hold at one instant of the period. */
function peakIn(standing: Standing, period: Period): number {
  return peakLoad(overlapping(standing, period), ({ machines }) => machines);
}

/** How many machines one more lease may hold over the period. */
export function allowanceIn(standing: Standing, period: Period): number {
  return (standing.limits.maxMachines ?? Number.POSITIVE_INFINITY) - peakIn(standing, period) + ROUNDING;
}

function latestStart({ now, limits }: Standing): number {
  return now + (limits.maxLeadMs ?? Number.POSITIVE_INFINITY);
}

export function checkLength({ limits: { maxLengthMs } }: Standing, length: number): void {
  if (maxLengthMs === undefined || length <= maxLengthMs) return;
  throw forbidden(
    `The lease would last ${formatDuration(length)}, and the project's limit is ${formatDuration(maxLengthMs)}.`,
  );
}

export function checkLead(standing: Standing, start: number): void {
  if (start <= latestStart(standing)) return;
  const [lead, limit] = [start - standing.now, standing.limits.maxLeadMs ?? 0].map(formatDuration);
  throw forbidden(`The lease would start in ${lead}, and the project may book at most ${limit} ahead.`);
}

export function checkMachines(standing: Standing, period: Period, machines: number): void {
  if (machines <= allowanceIn(standing, period)) return;
  const [total, others] = [machines + peakIn(standing, period), peakIn(standing, period)].map((count) =>
    Number(count.toFixed(2)),
  );
  throw forbidden(
    `The project would hold ${total} machines at once, ${others} of them by its other leases, ` +
      `and its limit is ${standing.limits.maxMachines}.`,
  );
}

/** The period's own start if the limits allow the lease, and otherwise the next at which they might. */
export function allowedFrom(standing: Standing, period: Period, machines: number): number {
  if (period.start > latestStart(standing)) return Number.POSITIVE_INFINITY;
  if (machines <= allowanceIn(standing, period)) return period.start;
  return overlapping(standing, period).reduce(
    (soonest, { end }) => Math.min(soonest, end),
    Number.POSITIVE_INFINITY,
  );
}
