import { DAY_MS, DURATION_FORM, formatDuration, parseDuration } from '../platform/index.ts';
import type { ReservationSettings } from '../reservation/index.ts';
import { NOTICE_SETTINGS, noticeSettings } from './notice-settings.ts';
import { oneOf, type Settings } from './settings.ts';

const LONGEST_WAIT_MS = 7 * DAY_MS;
const LONGEST_LIMIT_MS = 36_500 * DAY_MS;

function lengthUpTo(mostMs: number): (text: string) => number {
  return (text) => {
    const length = parseDuration(text);
    if (length === undefined) throw new Error(`'${text}' is not ${DURATION_FORM}`);
    if (length > mostMs) throw new Error(`it is at most ${formatDuration(mostMs)}`);
    return length;
  };
}

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new Error(`'${text}' is not a whole number`);
  return Number(text);
}

export const RESERVATION_SETTINGS = {
  'cleaning-time': {
    placeholder: 'LENGTH',
    help: 'time held after each lease for teardown and cleaning, such as 15m (default: 0)',
    parse: lengthUpTo(LONGEST_WAIT_MS),
  },
  'backfill-margin': {
    placeholder: 'LENGTH',
    help: 'preemptible servers go this much earlier than the cleaning time needs (default: 5m)',
    parse: lengthUpTo(LONGEST_WAIT_MS),
  },
  'lease-warning': {
    placeholder: 'LENGTH',
    help: "how long before its end a lease's owner is warned, and before_end is done (default: 1h)",
    parse: lengthUpTo(LONGEST_WAIT_MS),
  },
  'before-end': {
    placeholder: 'ACTION',
    help: 'what a before_end of default does: none or snapshot (default: none)',
    parse: oneOf(['none', 'snapshot']),
  },
  'max-lease-length': {
    placeholder: 'LENGTH',
    help: 'the longest lease, such as 7d (default: no limit)',
    parse: lengthUpTo(LONGEST_LIMIT_MS),
  },
  'max-lease-lead': {
    placeholder: 'LENGTH',
    help: 'how far ahead a lease may start (default: no limit)',
    parse: lengthUpTo(LONGEST_LIMIT_MS),
  },
  'max-lease-machines': {
    placeholder: 'COUNT',
    help: 'the most machines that one project holds at once (default: no limit)',
    parse: wholeNumber,
  },
  ...NOTICE_SETTINGS,
};

export function reservationSettings(settings: Settings<typeof RESERVATION_SETTINGS>): ReservationSettings {
  return {
    cleaningMs: settings['cleaning-time'],
    backfillMarginMs: settings['backfill-margin'],
    warningMs: settings['lease-warning'],
    beforeEnd: settings['before-end'],
    limits: {
      maxLengthMs: settings['max-lease-length'],
      maxLeadMs: settings['max-lease-lead'],
      maxMachines: settings['max-lease-machines'],
    },
    notices: noticeSettings(settings),
  };
}
