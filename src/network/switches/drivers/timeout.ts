import type { Entry } from '../entry.ts';

const USUAL_TIMEOUT_SECONDS = 20;
const LONGEST_TIMEOUT_SECONDS = 600;

export function readTimeout(entry: Entry): number {
  return entry.wholeNumber(LONGEST_TIMEOUT_SECONDS, USUAL_TIMEOUT_SECONDS);
}
