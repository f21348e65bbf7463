import { useEffect, useState } from 'react';
import { counted } from '../../../src/portable/index.ts';

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

export const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

export interface Period {
  readonly start: number;
  readonly end: number;
}

const DAY_AND_TIME = { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit' } as const;
const IN_THIS_YEAR = new Intl.DateTimeFormat(undefined, { weekday: 'short', ...DAY_AND_TIME });
const IN_ANY_YEAR = new Intl.DateTimeFormat(undefined, { year: 'numeric', ...DAY_AND_TIME });

/** Nova and Blazar write UTC with no zone, which a browser would read as its own. */
export function instantOf(text: string): number {
  return Date.parse(/(Z|[+-]\d\d:\d\d)$/.test(text) ? text : `${text}Z`);
}

export function iso(instant: number): string {
  return new Date(instant).toISOString();
}

export function formatTime(time: number | string): string {
  const date = new Date(typeof time === 'string' ? instantOf(time) : time);
  return (date.getFullYear() === new Date().getFullYear() ? IN_THIS_YEAR : IN_ANY_YEAR).format(date);
}

/** The APIs' messages give their times in UTC. */
export function withLocalTimes(message: string): string {
  return message.replace(/\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\b/g, (text) =>
    Number.isNaN(Date.parse(text)) ? text : formatTime(text),
  );
}

export function formatPeriod({ start, end }: Period): string {
  return `${formatTime(start)} to ${formatTime(end)}`;
}

/** In its two largest units. */
export function formatLength(lengthMs: number): string {
  const minutes = Math.max(1, Math.round(lengthMs / MINUTE_MS));
  const parts = [
    [Math.floor(minutes / 1440), 'day'],
    [Math.floor(minutes / 60) % 24, 'hour'],
    [minutes % 60, 'minute'],
  ] as const;
  const first = parts.findIndex(([count]) => count > 0);
  const shown = parts.slice(first, first + 2).filter(([count]) => count > 0);
  return shown.map(([count, unit]) => counted(count, unit)).join(' ');
}

/** As a `datetime-local` field has it. */
export function localText(instant: number): string {
  const offsetMs = new Date(instant).getTimezoneOffset() * MINUTE_MS;
  return iso(instant - offsetMs).slice(0, 16);
}

export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 15_000);
    return () => clearInterval(timer);
  }, []);
  return now;
}
