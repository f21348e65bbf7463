import { useVirtualizer } from '@tanstack/react-virtual';
import { type ReactNode, useMemo, useRef } from 'react';
import { counted } from '../../../src/portable/index.ts';
import { mayWrite, useSession } from '../api/session.ts';
import { Scroller } from '../ui/layout.tsx';
import { Note } from '../ui/states.tsx';
import { formatLength, formatPeriod, useNow } from '../ui/time.ts';
import { MachineRow } from './machine-row.tsx';
import { useRows, type View } from './machines.ts';
import { extentOf, percentAt, type Range, ticksOf } from './range.ts';
import { ROW_HEIGHT, type Selection, useDrag } from './use-drag.ts';

interface GridProps {
  readonly view: View;
  readonly range: Range;
  readonly count: number;
  onSelect(selection: Selection): void;
}

function Selected({ range, selection }: { range: Range; selection: Selection }): ReactNode {
  const rows = selection.lastRow - selection.firstRow + 1;
  const style = {
    ...extentOf(range, selection),
    top: selection.firstRow * ROW_HEIGHT,
    height: rows * ROW_HEIGHT,
  };
  const isInRightHalf = percentAt(range, selection.start) > 50;
  return (
    <div className="selection" style={style}>
      <span className={isInRightHalf ? 'leftwards' : undefined}>
        <b>
          {counted(rows, 'machine')} for {formatLength(selection.end - selection.start)}
        </b>
        {formatPeriod(selection)}
      </span>
    </div>
  );
}

export function Grid({ view, range, count, onSelect }: GridProps): ReactNode {
  const scroller = useRef<HTMLElement>(null);
  const virtualizer = useVirtualizer({
    count,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 6,
  });
  const rows = virtualizer.getVirtualIndexes();
  const { machineAt, isFailing } = useRows(view, rows[0] ?? 0, rows.at(-1) ?? 0, count);
  const { selection, handlers } = useDrag(range, onSelect);
  const canBook = mayWrite(useSession());
  const ticks = useMemo(() => ticksOf(range), [range]);
  const now = useNow();
  const leftOf = (instant: number): { left: string } => ({ left: `${percentAt(range, instant)}%` });

  return (
    <>
      {isFailing && (
        <Note tone="warn">Some of these rows cannot be read now, and may be blank or out of date.</Note>
      )}
      <Scroller ref={scroller} label="Machines against time" className="calendar card">
        <div className="axis">
          <div className="machine">{counted(count, 'machine')}</div>
          <div className="track">
            {ticks.map(({ at, label, startsDay }) => (
              <span key={at} className={startsDay ? 'day' : undefined} style={leftOf(at)}>
                {label}
              </span>
            ))}
          </div>
        </div>
        <div
          className={canBook ? 'rows bookable' : 'rows'}
          style={{ height: count * ROW_HEIGHT }}
          {...(canBook && handlers)}
        >
          <div className="underlay">
            <div className="past" style={{ width: leftOf(now).left }} />
            {ticks.map(({ at, startsDay }) => (
              <i key={at} className={startsDay ? 'day' : undefined} style={leftOf(at)} />
            ))}
          </div>
          {rows.map((row) => (
            <MachineRow key={row} row={row} machine={machineAt(row)} range={range} />
          ))}
          <div className="overlay">
            {now > range.start && now < range.end && <i className="now" style={leftOf(now)} />}
            {selection && <Selected range={range} selection={selection} />}
          </div>
        </div>
      </Scroller>
    </>
  );
}
