import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { counted } from '../../../src/portable/index.ts';
import { get } from '../api/http.ts';
import { useNames } from '../api/identity.ts';
import { useItem } from '../api/queries.ts';
import { Detail, Page, Section } from '../ui/layout.tsx';
import { ErrorNote, Note } from '../ui/states.tsx';
import { LiveTable, Table } from '../ui/table.tsx';
import { formatTime } from '../ui/time.ts';

const CHANGES_LISTED = 500;

interface Breach {
  readonly invariant: number;
  readonly check: string;
  readonly subject: string;
  readonly message: string;
}

interface Audit {
  readonly checks: number;
  readonly count: number;
  readonly breaches: Breach[];
}

interface Change {
  readonly id: number;
  readonly created_at: string;
  readonly user_id: string | null;
  readonly project_id: string | null;
  readonly address: string;
  readonly method: string;
  readonly path: string;
  readonly action: string | null;
  readonly failed_with: number | null;
}

function Findings({ checks, count, breaches }: Audit): ReactNode {
  if (count === 0) return <Note tone="good">All {checks} checks passed.</Note>;
  return (
    <>
      <Note tone="bad">
        The audit found {counted(count, 'breach', 'breaches')}. Take a backup, which keeps the evidence.
      </Note>
      <Table
        label="Breaches"
        rows={breaches}
        columns={[
          ['Invariant', ({ invariant }) => invariant],
          ['Check', ({ check }) => check],
          ['Finding', ({ message }) => message],
        ]}
        keyOf={({ check, subject, message }) => `${check} ${subject} ${message}`}
        empty={{ title: 'No details', hint: 'Run "berth audit" for them.' }}
      />
    </>
  );
}

/** It reads the whole database, so it runs only when asked. */
function Invariants(): ReactNode {
  const { data, error, isIdle, isPending, mutate } = useMutation({
    mutationFn: () => get<{ audit: Audit }>('/berth/v1/audit'),
    networkMode: 'always',
  });
  return (
    <Section
      title="Invariants"
      actions={[{ label: 'Run the audit', isPrimary: true, run: () => isPending || mutate() }]}
    >
      {isIdle && (
        <Note>The audit checks that nothing is overbooked, leaked or stuck. It changes nothing.</Note>
      )}
      {isPending && <Note>The audit is running…</Note>}
      <ErrorNote error={error} />
      {data && <Findings {...data.audit} />}
    </Section>
  );
}

function requestOf({ method, path, action }: Change): string {
  return [method, path, action].filter(Boolean).join(' ');
}

function Changes(): ReactNode {
  const [userName, projectName] = [useNames('user'), useNames('project')];
  return (
    <Section title="Latest changes">
      <LiveTable
        label="Changes"
        query={useItem<Change[]>(`/berth/v1/changes?limit=${CHANGES_LISTED}`, 'changes')}
        columns={[
          ['When', (change) => formatTime(change.created_at)],
          ['User', (change) => userName(change.user_id) || 'An agent'],
          ['Project', (change) => projectName(change.project_id)],
          [
            'Request',
            (change) => (
              <Detail text={change.failed_with ? `Failed with ${change.failed_with}` : null} isBad>
                <code>{requestOf(change)}</code>
              </Detail>
            ),
          ],
          ['From', ({ address }) => <code>{address}</code>],
        ]}
        keyOf={({ id }) => String(id)}
        searchText={(change) =>
          `${userName(change.user_id)} ${projectName(change.project_id)} ${requestOf(change)}`
        }
        empty={{ title: 'No changes', hint: 'Every accepted request that changes something is listed here.' }}
      />
    </Section>
  );
}

export function AuditPage(): ReactNode {
  return (
    <Page title="Audit">
      <Invariants />
      <Changes />
    </Page>
  );
}
