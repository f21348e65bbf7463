import {
  DAY_MS,
  DURATION_FORM,
  formatDuration,
  parseDuration,
  type Retention,
  USUAL_RETENTION,
} from '../platform/index.ts';
import type { Settings } from './settings.ts';

function parseRetention(text: string): number {
  if (text.toLowerCase() === 'forever') return Number.POSITIVE_INFINITY;
  const length = parseDuration(text);
  if (length === undefined) throw new Error(`'${text}' is not forever, nor ${DURATION_FORM}`);
  // This also catches a 6m that was meant as months.
  if (length < DAY_MS) throw new Error(`'${text}' is less than a day, which is the least`);
  return length;
}

export const RETENTION_SETTINGS = {
  'keep-history': {
    placeholder: 'LENGTH',
    help: `how long ended operations and other history stay (default: ${formatDuration(USUAL_RETENTION.history)})`,
    parse: parseRetention,
  },
  'keep-usage': {
    placeholder: 'LENGTH',
    help: 'how long deleted servers and ended leases stay for usage reports, such as 400d (default: forever)',
    parse: parseRetention,
  },
};

export function retentionOf(settings: Settings<typeof RETENTION_SETTINGS>): Retention {
  return {
    history: settings['keep-history'] ?? USUAL_RETENTION.history,
    usage: settings['keep-usage'] ?? USUAL_RETENTION.usage,
  };
}
