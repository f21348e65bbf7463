import type { ReactNode } from 'react';
import { MOST_OPERATIONS_LISTED, type Operation, useOperations } from '../api/operator.ts';
import { type Option, Segments } from '../ui/fields.tsx';
import { Detail, Page } from '../ui/layout.tsx';
import { useParameter } from '../ui/location.ts';
import { Note } from '../ui/states.tsx';
import { Status } from '../ui/status.tsx';
import { type Column, LiveTable } from '../ui/table.tsx';
import { formatTime } from '../ui/time.ts';

const CHOICES: Option[] = [
  ['', 'Both'],
  ['running', 'Running'],
  ['failed', 'Failed'],
];

const COLUMNS: Column<Operation>[] = [
  ['Began', (operation) => formatTime(operation.created_at)],
  ['Kind', ({ kind }) => kind],
  [
    'Subject',
    ({ kind, subject }) => (
      <code>{kind.startsWith('server.') ? <a href={`#/servers/${subject}`}>{subject}</a> : subject}</code>
    ),
  ],
  [
    'Step',
    ({ step, status, attempts }) =>
      status === 'running' && attempts > 0 ? `${step}, try ${attempts + 1}` : step,
  ],
  [
    'Status',
    ({ status, error }) => (
      <Detail text={error} isBad>
        <Status value={status} />
      </Detail>
    ),
  ],
];

export function OperationsPage(): ReactNode {
  const [status, setStatus] = useParameter('status');
  const operations = useOperations(status);
  return (
    <Page title="Operations" summary="The work on hardware that is under way, or has failed.">
      <div className="toolbar">
        <Segments label="Show" options={CHOICES} value={status} onChange={setStatus} />
      </div>
      {operations.data?.length === MOST_OPERATIONS_LISTED && (
        <Note>These are {MOST_OPERATIONS_LISTED} of them. "berth operation list" finds the others.</Note>
      )}
      <LiveTable
        label="Operations"
        query={operations}
        columns={COLUMNS}
        keyOf={({ id }) => id}
        searchText={({ kind, subject, error }) => `${kind} ${subject} ${error ?? ''}`}
        empty={{ title: 'No operations', hint: 'Work that has ended well is not listed.' }}
      />
    </Page>
  );
}
