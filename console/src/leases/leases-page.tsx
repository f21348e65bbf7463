import type { ReactNode } from 'react';
import { useNames } from '../api/identity.ts';
import { type Lease, type LeaseStatus, MOST_LEASES_LISTED, useLeases } from '../api/reservation.ts';
import { isOperator, useSession } from '../api/session.ts';
import { BookDialog } from '../calendar/book-dialog.tsx';
import { opening } from '../ui/actions.tsx';
import { type Option, Segments, Tick } from '../ui/fields.tsx';
import { Detail, Page } from '../ui/layout.tsx';
import { useParameter, useSwitch } from '../ui/location.ts';
import { Loaded, Note } from '../ui/states.tsx';
import { Status } from '../ui/status.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { formatTime } from '../ui/time.ts';
import { describeDemand, leaseActions } from './lease-actions.tsx';

const CURRENT: LeaseStatus[] = ['PENDING', 'STARTING', 'ACTIVE', 'TERMINATING'];
const OVER: LeaseStatus[] = ['TERMINATED'];
const CHOICES: Option[] = [
  ['current', 'Current'],
  ['over', 'Over'],
];

const COLUMNS: Column<Lease>[] = [
  ['Name', ({ id, name }) => <a href={`#/leases/${id}`}>{name}</a>],
  [
    'Status',
    ({ status, degraded_reasons: reasons }) => (
      <Detail text={reasons.join(' ')} isBad>
        <Status value={status} />
      </Detail>
    ),
  ],
  ['Holds', describeDemand],
  ['Start', (lease) => formatTime(lease.start_date)],
  ['End', (lease) => formatTime(lease.end_date)],
];

function isCut(leases: readonly Lease[]): boolean {
  const countOf = (status: LeaseStatus): number => leases.filter((lease) => lease.status === status).length;
  return [...CURRENT, ...OVER].some((status) => countOf(status) >= MOST_LEASES_LISTED);
}

export function LeasesPage(): ReactNode {
  const session = useSession();
  const [shown, setShown] = useParameter('show', 'current');
  const [wantsAll, setWantsAll] = useSwitch('all');
  const ofAll = wantsAll && isOperator(session);
  const isOver = shown === 'over';
  const leases = useLeases(isOver ? OVER : CURRENT, ofAll);
  const projectName = useNames('project');
  const empty = {
    title: isOver ? 'No lease has run out yet' : 'No leases',
    hint: 'A lease books machines for a time.',
    children: <a href="#/calendar">Open the calendar</a>,
  };
  return (
    <Page title="Leases" actions={[opening('Book machines', <BookDialog conditions={[]} />, true)]}>
      <div className="toolbar">
        <Segments label="Show" options={CHOICES} value={shown} onChange={setShown} />
        {isOperator(session) && <Tick label="All projects" checked={ofAll} onTick={setWantsAll} />}
      </div>
      {isCut(leases.data ?? []) && (
        <Note>
          These are the first {MOST_LEASES_LISTED} of each status that were booked. "berth lease list" has
          all.
        </Note>
      )}
      <Loaded query={leases}>
        {(rows) => (
          <Table
            label="Leases"
            rows={isOver ? rows.toReversed() : rows}
            columns={[...COLUMNS, ofAll && ['Project', (lease) => projectName(lease.project_id)]]}
            keyOf={({ id }) => id}
            nameOf={({ name }) => name}
            searchText={({ name }) => name}
            actionsOf={(lease) => leaseActions(lease, session)}
            empty={empty}
          />
        )}
      </Loaded>
    </Page>
  );
}
