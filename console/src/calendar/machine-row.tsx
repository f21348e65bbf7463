import { type CSSProperties, memo, type ReactNode } from 'react';
import { counted } from '../../../src/portable/index.ts';
import { useSession } from '../api/session.ts';
import { openDialog } from '../ui/dialog.tsx';
import { formatPeriod, type Period } from '../ui/time.ts';
import { hardwareOf, MachineDialog } from './machine-dialog.tsx';
import type { Booking, Machine } from './machines.ts';
import { MaintenanceWindowDialog } from './maintenance.tsx';
import { extentOf, type Range } from './range.ts';
import { ROW_HEIGHT } from './use-drag.ts';

/** A narrower bar would show only a part of a letter. */
const LEAST_PERCENT_CAPTIONED = 3;

interface Placed extends Period {
  readonly booking: Booking;
  readonly lane: number;
}

/** Leases of instances share a host, so each gets the first lane that is free. */
function inLanes(bookings: readonly Booking[]): { placed: Placed[]; lanes: number } {
  const laneEnds: number[] = [];
  const placed = bookings.map((booking) => {
    const [start, end] = [Date.parse(booking.start), Date.parse(booking.end)];
    const free = laneEnds.findIndex((laneEnd) => laneEnd <= start);
    const lane = free < 0 ? laneEnds.length : free;
    laneEnds[lane] = end;
    return { booking, start, end, lane };
  });
  return { placed, lanes: laneEnds.length };
}

function titleOf({ kind, lease_name: name, instances }: Booking): string {
  if (kind === 'cleaning') return 'Cleaning';
  if (kind === 'maintenance') return 'Maintenance';
  return `${name ?? 'Booked'}${instances ? ` (${counted(instances, 'instance')})` : ''}`;
}

function Bar({
  placed,
  style,
  machine,
}: {
  placed: Placed;
  style: CSSProperties;
  machine: string;
}): ReactNode {
  const { booking } = placed;
  const { kind, lease_id: leaseId, window_id: windowId, provisional } = booking;
  const isOwn = useSession().project.id === booking.project_id;
  const text = titleOf(booking);
  const mayMove = provisional && kind === 'lease';
  const label = `${text} on ${machine}, ${formatPeriod(placed)}${mayMove ? '. Not started yet.' : ''}`;
  const className = `booking ${kind} ${isOwn ? 'own' : ''} ${mayMove ? 'provisional' : ''}`;
  const hasRoom = Number.parseFloat(String(style.width)) >= LEAST_PERCENT_CAPTIONED;
  const caption = hasRoom && kind !== 'cleaning' && <span>{text}</span>;
  const shared = { style, className, title: label };

  if (kind === 'lease' && leaseId) {
    return (
      <a {...shared} href={`#/leases/${leaseId}`} aria-label={label} draggable={false}>
        {caption}
      </a>
    );
  }
  if (windowId) {
    return (
      <button
        {...shared}
        type="button"
        aria-label={label}
        onClick={() => openDialog(<MaintenanceWindowDialog id={windowId} />)}
      >
        {caption}
      </button>
    );
  }
  return (
    <div {...shared} role="img" aria-label={label}>
      {caption}
    </div>
  );
}

interface MachineRowProps {
  /** Missing until its page has come. */
  readonly machine: Machine | undefined;
  readonly row: number;
  readonly range: Range;
}

export const MachineRow = memo(function MachineRow({ machine, row, range }: MachineRowProps): ReactNode {
  const style = { top: row * ROW_HEIGHT, height: ROW_HEIGHT };
  if (!machine) {
    return (
      <div className="machine-row awaited" style={style}>
        <div className="machine" />
      </div>
    );
  }
  const { placed, lanes } = inLanes(machine.bookings);
  return (
    <div className="machine-row" style={style} data-machine={machine.name}>
      <button
        type="button"
        className="machine"
        onClick={() => openDialog(<MachineDialog machine={machine} />)}
      >
        <b>{machine.name}</b>{' '}
        <small className={machine.fault ? 'bad-text' : undefined}>
          {machine.fault ? 'Out of order' : hardwareOf(machine)}
        </small>
      </button>
      <div className="track">
        {placed.map((each) => {
          const lane = { top: `${(100 * each.lane) / lanes}%`, height: `${100 / lanes}%` };
          return (
            <Bar
              key={`${each.lane} ${each.start} ${each.end}`}
              placed={each}
              machine={machine.name}
              style={{ ...extentOf(range, each), ...lane }}
            />
          );
        })}
      </div>
    </div>
  );
});
