import { type ReactNode, useState } from 'react';
import { filterOf } from '../../../src/portable/index.ts';
import { get, withQuery } from '../api/http.ts';
import { useLive } from '../api/queries.ts';
import { Buttons } from '../ui/actions.tsx';
import { InfoDialog, openDialog } from '../ui/dialog.tsx';
import { Input, LengthFields } from '../ui/fields.tsx';
import { useSettled } from '../ui/location.ts';
import { Loaded, Note } from '../ui/states.tsx';
import { formatPeriod, type Period } from '../ui/time.ts';
import { BookDialog } from './book-dialog.tsx';
import { type Condition, describeFilter } from './filter.ts';

interface Slots {
  readonly slots: { readonly start: string; readonly end: string }[];
  readonly reason: string | null;
}

function SlotList({ slots, reason, choose }: Slots & { choose(period: Period): void }): ReactNode {
  if (reason) return <Note tone="warn">{reason}</Note>;
  const periods = slots.map(({ start, end }) => ({ start: Date.parse(start), end: Date.parse(end) }));
  return (
    <ol className="slots card">
      {periods.map((period, index) => (
        <li key={period.start}>
          <span>{formatPeriod(period)}</span>
          <Buttons actions={[{ label: 'Choose', isPrimary: index === 0, run: () => choose(period) }]} />
        </li>
      ))}
    </ol>
  );
}

interface SlotsProps {
  readonly conditions: readonly Condition[];
  /** Brings a time into view. */
  reveal(instant: number): void;
}

export function SlotsDialog({ conditions, reveal }: SlotsProps): ReactNode {
  const [count, setCount] = useState('1');
  const [duration, setDuration] = useState('1d');
  const wanted = withQuery('/berth/v1/slots', { count, duration, resource_properties: filterOf(conditions) });
  const url = useSettled(wanted);
  const slots = useLive([url], () => get<Slots>(url), { refetchInterval: 30_000 });
  const choose = (period: Period): void => {
    reveal(period.start);
    openDialog(<BookDialog count={Number(count || 1)} conditions={conditions} period={period} />);
  };
  return (
    <InfoDialog title="Find the earliest slot">
      <div className="row">
        <Input
          label="Machines"
          type="number"
          min={1}
          value={count}
          onChange={({ target }) => setCount(target.value)}
        />
        <LengthFields label="For" value={duration} onChange={setDuration} />
      </div>
      <small>{describeFilter(conditions)}, as the calendar's filter says.</small>
      <fieldset disabled={url !== wanted}>
        <Loaded query={slots}>{(data) => <SlotList {...data} choose={choose} />}</Loaded>
      </fieldset>
    </InfoDialog>
  );
}
