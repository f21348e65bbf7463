import { type ReactNode, useState } from 'react';
import { Input } from '../ui/fields.tsx';
import {
  DAY_MS,
  formatLength,
  HOUR_MS,
  iso,
  localText,
  MINUTE_MS,
  type Period,
  TIME_ZONE,
} from '../ui/time.ts';

export function nextDay(): Period {
  const start = Math.floor(Date.now() / MINUTE_MS) * MINUTE_MS;
  return { start, end: start + DAY_MS };
}

/** A start that passed while the dialog was open means now. One typed far in the past is left for the API to refuse. */
export function startText({ start }: Period): string {
  const now = Date.now();
  return start <= now && start > now - HOUR_MS ? 'now' : iso(start);
}

interface PeriodFieldsProps {
  readonly period: Period;
  onChange(period: Period): void;
}

interface InstantFieldProps {
  readonly label: string;
  readonly hint: string;
  readonly instant: number;
  onChange(instant: number): void;
}

/** It holds an instant, as the text of a time is ambiguous in the hour when clocks go back. */
function InstantField({ instant, onChange, ...labels }: InstantFieldProps): ReactNode {
  // A time that is half typed must not be rewritten under the cursor.
  const [typed, setTyped] = useState('');
  return (
    <Input
      {...labels}
      type="datetime-local"
      required
      max="8999-12-31T23:59"
      value={Number.isNaN(instant) || Date.parse(typed) === instant ? typed : localText(instant)}
      onChange={({ target }) => {
        setTyped(target.value);
        onChange(Date.parse(target.value));
      }}
    />
  );
}

export function PeriodFields({ period: { start, end }, onChange }: PeriodFieldsProps): ReactNode {
  const length = end > start ? `${formatLength(end - start)} later` : 'It must be after the start.';
  return (
    <div className="row">
      <InstantField
        label="Start"
        hint={`In ${TIME_ZONE}`}
        instant={start}
        onChange={(next) => onChange({ start: next, end })}
      />
      <InstantField
        label="End"
        hint={length}
        instant={end}
        onChange={(next) => onChange({ start, end: next })}
      />
    </div>
  );
}
