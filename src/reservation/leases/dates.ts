import {
  badRequest,
  DURATION_FORM,
  forbidden,
  invalidField,
  isoSeconds,
  MINUTE_MS,
  parseDuration,
  parseInstant,
  parseZonedInstant,
} from '../../platform/index.ts';
import type { Period } from './needs.ts';

const BLAZAR_DATE = /^\d{4}-\d\d-\d\d \d\d:\d\d$/;
const END_OF_9999 = Date.UTC(9999, 11, 31, 23, 59);

export function floorToMinute(instant: number): number {
  return Math.floor(instant / MINUTE_MS) * MINUTE_MS;
}

export function floorToSecond(instant: number): number {
  return instant - (instant % 1000);
}

/** Blazar's form is UTC, whatever the machine's zone is. `now` is the current minute. */
export function readDate(field: string, text: string, now: number): number {
  if (text === 'now') return floorToMinute(now);
  const instant = BLAZAR_DATE.test(text) ? parseInstant(text) : parseZonedInstant(text);
  if (instant !== undefined) return instant;
  const forms = 'YYYY-MM-DD HH:MM in UTC, or ISO 8601 with a zone';
  throw invalidField(field, `'${text.slice(0, 40)}' is an invalid date. Give ${forms}.`);
}

export function readLength(field: string, text: string): number {
  const length = parseDuration(text);
  if (length) return length;
  throw invalidField(field, `'${text.slice(0, 40)}' is not ${DURATION_FORM}.`);
}

export function checkStart(start: number, now: number): void {
  if (start >= floorToMinute(now)) return;
  throw badRequest(
    `Start date must be later than current date: ${isoSeconds(start)} is before ${isoSeconds(now)}.`,
  );
}

export function isBookableEnd(end: number): boolean {
  return end <= END_OF_9999;
}

export function checkEnd({ start, end }: Period, now: number): void {
  if (end <= start) throw badRequest('End date must be later than start date.');
  if (end <= now) throw badRequest(`End date must be later than current date, which is ${isoSeconds(now)}.`);
  if (!isBookableEnd(end)) throw badRequest('End date must be before the year 10000.');
}

/** How long before the end that is. A 403 for one outside the lease, as in Blazar. */
export function readWarning(text: string, { start, end }: Period, now: number): number {
  const instant = readDate('before_end_date', text, now);
  if (instant >= start && instant < end) return end - instant;
  throw forbidden(
    `before_end_date is out of lease limits, which are ${isoSeconds(start)} and ${isoSeconds(end)}.`,
  );
}
