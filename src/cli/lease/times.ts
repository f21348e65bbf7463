import {
  DURATION_FORM,
  isoSeconds,
  parseDuration,
  parseInstant,
  parseZonedInstant,
  StartupError,
} from '../../platform/index.ts';

const TIME_FORM = '2030-01-02T09:00Z or 2030-01-02T09:00+01:00';

/** In UTC, so that two spellings of one time make the same request. */
export function timeIn(flag: string, text: string): string {
  const instant = parseZonedInstant(text);
  if (instant !== undefined) return isoSeconds(instant);
  const fault =
    parseInstant(text) === undefined
      ? 'is not an ISO 8601 time'
      : "has no time zone, and yours may not be the cloud's";
  throw new StartupError(`Bad ${flag}: '${text}' ${fault}. Write it as ${TIME_FORM}.`);
}

/** The words are left to the server's clock: a repeated request must be the same request. */
export function startIn(text: string): string {
  return text === 'now' || text === 'earliest' ? text : timeIn('--start', text);
}

export function lengthIn(flag: string, text: string): string {
  if (!parseDuration(text)) throw new StartupError(`Bad ${flag}: '${text}' is not ${DURATION_FORM}.`);
  return text;
}

/** A bare number is seconds, as other commands' timeouts are. */
export function timeoutMsIn(text: string | undefined): number {
  if (text === undefined) return Number.POSITIVE_INFINITY;
  const timeoutMs = parseDuration(/^\d+$/.test(text) ? `${text}s` : text);
  if (timeoutMs === undefined) throw new StartupError(`Bad --timeout: '${text}' is not ${DURATION_FORM}.`);
  return timeoutMs;
}
