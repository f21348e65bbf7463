import { type ReactNode, useMemo } from 'react';
import { filterOf } from '../../../src/portable/index.ts';
import { forAll, opening, perform } from '../ui/actions.tsx';
import { openDialog } from '../ui/dialog.tsx';
import { type Option, Search, Segments } from '../ui/fields.tsx';
import { Page } from '../ui/layout.tsx';
import { useParameter, useSettled } from '../ui/location.ts';
import { Empty, Loaded } from '../ui/states.tsx';
import { TIME_ZONE } from '../ui/time.ts';
import { BookDialog } from './book-dialog.tsx';
import { conditionsIn } from './filter.ts';
import { FilterBar } from './filter-bar.tsx';
import { Grid } from './grid.tsx';
import { namesOfRows, useFirstPage } from './machines.ts';
import { dayText, describeRange, type Range, rangeOf, SPANS } from './range.ts';
import { SlotsDialog } from './slots-dialog.tsx';
import type { Selection } from './use-drag.ts';

const SPAN_OPTIONS = Object.entries(SPANS).map(([name, { label }]): Option => [name, label]);

const LEGEND = [
  ['lease own', 'Yours'],
  ['lease own provisional', 'Yours, not started'],
  ['lease', 'Booked'],
  ['cleaning', 'Cleaning'],
  ['maintenance', 'Maintenance'],
];

const NO_MATCH = { title: 'No machine matches', hint: 'Remove a filter, or change the search.' };
const NO_MACHINES = {
  title: 'No machine can be booked yet',
  hint: 'An operator makes machines reservable when importing a rack, or with "openstack reservation host create".',
};

function Stepper({ range, onChange }: { range: Range; onChange(firstDay: string): void }): ReactNode {
  const step = (direction: number): void => onChange(dayText(range.start, direction * range.span.days));
  return (
    <>
      <div className="segments">
        <button type="button" aria-label="Earlier" onClick={() => step(-1)}>
          ‹
        </button>
        <button type="button" onClick={() => onChange('')}>
          Today
        </button>
        <button type="button" aria-label="Later" onClick={() => step(1)}>
          ›
        </button>
      </div>
      <strong className="range" aria-live="polite">
        {describeRange(range)}
      </strong>
    </>
  );
}

export function CalendarPage(): ReactNode {
  const [firstDay, setFirstDay] = useParameter('from');
  const [spanName, setSpanName] = useParameter('span', 'week');
  const [where, setWhere] = useParameter('where', '[]');
  const [name, setName] = useParameter('name');
  const range = useMemo(() => rangeOf(firstDay, spanName), [firstDay, spanName]);
  const conditions = conditionsIn(where);
  const view = { ...range, name: useSettled(name.trim()), filter: filterOf(conditions) };
  const firstPage = useFirstPage(view);

  const book = async ({ firstRow, lastRow, ...period }: Selection): Promise<void> => {
    const machines = await namesOfRows(view, firstRow, lastRow);
    if (machines.length > 0)
      openDialog(<BookDialog machines={machines} conditions={conditions} period={period} />);
  };
  const reveal = (instant: number): void => {
    if (instant < range.start || instant >= range.end) setFirstDay(dayText(instant));
  };
  const actions = [
    forAll(opening('Find the earliest slot', <SlotsDialog conditions={conditions} reveal={reveal} />)),
    opening('Book machines', <BookDialog conditions={conditions} />, true),
  ];

  return (
    <Page
      title="Calendar"
      summary={`Drag over machines and time to book them. Times are in ${TIME_ZONE}.`}
      actions={actions}
    >
      <div className="toolbar">
        <Stepper range={range} onChange={setFirstDay} />
        <Segments label="Span" options={SPAN_OPTIONS} value={spanName} onChange={setSpanName} />
        <span className="gap" />
        <FilterBar conditions={conditions} onChange={(next) => setWhere(JSON.stringify(next))} />
        <Search label="Search machines" value={name} onChange={setName} />
      </div>
      <Loaded query={firstPage}>
        {({ count }) => {
          if (count === 0) return <Empty {...(view.name || view.filter ? NO_MATCH : NO_MACHINES)} />;
          return (
            <Grid
              key={`${view.name} ${view.filter}`}
              view={view}
              range={range}
              count={count}
              onSelect={(selection) => perform({ run: () => book(selection) })}
            />
          );
        }}
      </Loaded>
      <ul className="legend">
        {LEGEND.map(([className, label]) => (
          <li key={label}>
            <i className={`booking ${className}`} />
            {label}
          </li>
        ))}
      </ul>
    </Page>
  );
}
