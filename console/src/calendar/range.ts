import { HOUR_MS, localText, MINUTE_MS, type Period } from '../ui/time.ts';

export const SPANS = {
  day: { label: 'Day', days: 1, snapMs: 15 * MINUTE_MS, tickHours: 2 },
  days: { label: '3 days', days: 3, snapMs: 30 * MINUTE_MS, tickHours: 6 },
  week: { label: 'Week', days: 7, snapMs: HOUR_MS, tickHours: 24 },
  month: { label: '4 weeks', days: 28, snapMs: 6 * HOUR_MS, tickHours: 24 },
} as const;

export type Span = (typeof SPANS)[keyof typeof SPANS];

export interface Range extends Period {
  readonly span: Span;
}

export interface Tick {
  readonly at: number;
  readonly label: string;
  readonly startsDay: boolean;
}

const DAY = new Intl.DateTimeFormat(undefined, { weekday: 'short', day: 'numeric' });
const HOUR = new Intl.DateTimeFormat(undefined, { hour: 'numeric' });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });

/** By the viewer's calendar, in which a day may have 23 or 25 hours. */
function later(instant: number, days: number, hours = 0): number {
  const date = new Date(instant);
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() + days, hours).getTime();
}

export function dayText(instant: number, daysLater = 0): string {
  return localText(later(instant, daysLater)).slice(0, 10);
}

/** What the address does not say, or says wrongly, is this week. */
export function rangeOf(firstDay: string, spanName: string): Range {
  const span = Object.hasOwn(SPANS, spanName) ? SPANS[spanName as keyof typeof SPANS] : SPANS.week;
  const named = /^[2-8]\d{3}-\d\d-\d\d$/.test(firstDay) ? Date.parse(`${firstDay}T12:00`) : Number.NaN;
  const start = later(Number.isNaN(named) ? Date.now() : named, 0);
  return { start, end: later(start, span.days), span };
}

export function describeRange({ start, end }: Range): string {
  return DATE.formatRange(start, end - 1);
}

export function ticksOf({ start, span }: Range): Tick[] {
  const ticks: Tick[] = [];
  for (let hours = 0; hours < span.days * 24; hours += span.tickHours) {
    const at = later(start, 0, hours);
    const startsDay = hours % 24 === 0;
    const dayLabel = span === SPANS.month ? String(new Date(at).getDate()) : DAY.format(at);
    ticks.push({ at, startsDay, label: startsDay ? dayLabel : HOUR.format(at) });
  }
  return ticks;
}

/** The step of the grid that has the instant in it. Steps count from local midnight, as a zone may be 45 minutes off UTC. */
export function stepAround({ span: { snapMs } }: Range, instant: number): Period {
  const midnight = later(instant, 0);
  const start = midnight + Math.floor((instant - midnight) / snapMs) * snapMs;
  return { start, end: Math.min(start + snapMs, later(instant, 1)) };
}

export function percentAt({ start, end }: Period, instant: number): number {
  return (100 * (Math.min(Math.max(instant, start), end) - start)) / (end - start);
}

export function extentOf(range: Period, { start, end }: Period): { left: string; width: string } {
  const left = percentAt(range, start);
  return { left: `${left}%`, width: `${percentAt(range, end) - left}%` };
}
