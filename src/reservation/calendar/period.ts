import { badRequest, invalidField, optional, parseZonedInstant, Type } from '../../platform/index.ts';
import type { Period } from '../leases/needs.ts';

export const PERIOD_FIELDS = { start: optional(Type.String()), end: optional(Type.String()) };

/** Berth's own routes take times with a zone, and give them in UTC. */
export function readTime(field: string, text: string): number {
  // In a query, a plus that was not escaped arrives as a space.
  const instant = parseZonedInstant(text.replace(/(?<=:\d\d(?:\.\d+)?) (?=\d\d:?\d\d$)/, '+'));
  if (instant !== undefined) return instant;
  throw invalidField(field, `'${text.slice(0, 40)}' is not ISO 8601 with a zone, such as 2030-01-02T09:00Z.`);
}

export function readPeriod(
  asked: { readonly start?: string; readonly end?: string },
  usual: { start(): number; end(start: number): number },
): Period {
  const start = asked.start === undefined ? usual.start() : readTime('start', asked.start);
  const end = asked.end === undefined ? usual.end(start) : readTime('end', asked.end);
  if (end <= start) throw badRequest('The end must be later than the start.');
  return { start, end };
}
