export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

const UNITS = { w: 7 * DAY_MS, d: DAY_MS, h: HOUR_MS, m: MINUTE_MS, s: 1000 } as const;
const DURATION = /^(\d{1,9}[wdhms]){1,5}$/;

export const DURATION_FORM = 'a length of time such as 90m, 12h, 3d or 1w2d';

/** In milliseconds. A day is 24 hours, whatever the clocks do. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  if (!DURATION.test(text)) return undefined;
  let total = 0;
  for (const [, digits, unit] of text.matchAll(/(\d+)(\w)/g)) {
    total += Number(digits) * UNITS[unit as keyof typeof UNITS];
  }
  return total;
}

/** As `parseDuration` reads it, to the second. */
export function formatDuration(ms: number): string {
  let text = '';
  let left = ms;
  for (const unit of ['d', 'h', 'm', 's'] as const) {
    const count = Math.floor(left / UNITS[unit]);
    left -= count * UNITS[unit];
    if (count > 0) text += `${count}${unit}`;
  }
  return text || '0';
}
