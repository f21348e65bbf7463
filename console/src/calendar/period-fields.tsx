import type { ReactNode } from 'react';
import { Input } from '../ui/fields.tsx';
import { DAY_MS, formatLength, iso, localText, MINUTE_MS, type Period, TIME_ZONE } from '../ui/time.ts';

export function nextDay(): Period {
  const start = Math.floor(Date.now() / MINUTE_MS) * MINUTE_MS;
  return { start, end: start + DAY_MS };
}

/** A start that passed while the dialog was open means now. One typed far in the past is left for the API to refuse. */
export function startText({ start }: Period): string {
  const now = Date.now();
  return start <= now && start > now - DAY_MS / 24 ? 'now' : iso(start);
}

interface PeriodFieldsProps {
  readonly period: Period;
  onChange(period: Period): void;
}

/** The period is kept as instants, as the text of a time is ambiguous in the hour when clocks go back. */
export function PeriodFields({ period, onChange }: PeriodFieldsProps): ReactNode {
  const { start, end } = period;
  const field = (label: string, key: keyof Period, hint: string): ReactNode => (
    <Input
      label={label}
      hint={hint}
      type="datetime-local"
      required
      max="8999-12-31T23:59"
      value={Number.isNaN(period[key]) ? '' : localText(period[key])}
      onChange={({ target }) => onChange({ ...period, [key]: Date.parse(target.value) })}
    />
  );
  return (
    <div className="row">
      {field('Start', 'start', `In ${TIME_ZONE}`)}
      {field(
        'End',
        'end',
        end > start ? `${formatLength(end - start)} later` : 'It must be after the start.',
      )}
    </div>
  );
}
