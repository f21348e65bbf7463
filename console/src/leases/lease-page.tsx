import type { ReactNode } from 'react';
import { useNames } from '../api/identity.ts';
import { useItem } from '../api/queries.ts';
import {
  type Lease,
  type LeasedMachine,
  type LeasedServer,
  type LeaseUse,
  leasePath,
  useLeaseUse,
} from '../api/reservation.ts';
import { useSession } from '../api/session.ts';
import { byName } from '../ui/format.ts';
import { Detail, Facts, Page, Section } from '../ui/layout.tsx';
import { goTo } from '../ui/location.ts';
import { Loaded, Note } from '../ui/states.tsx';
import { Status } from '../ui/status.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { formatLength, formatTime, instantOf, useNow } from '../ui/time.ts';
import { describeDemand, leaseActions } from './lease-actions.tsx';

const SERVER_COLUMNS: Column<LeasedServer>[] = [
  ['Name', ({ id, name }) => <a href={`#/servers/${id}`}>{name}</a>],
  [
    'Status',
    ({ status, fault }) => (
      <Detail text={fault} isBad>
        <Status value={status} />
      </Detail>
    ),
  ],
  ['Machine', ({ machine }) => machine],
  ['Addresses', ({ addresses }) => <code>{addresses.join(', ')}</code>],
];

const MACHINE_COLUMNS: Column<LeasedMachine>[] = [
  ['Name', ({ name }) => name],
  ['Kind', ({ kind }) => (kind === 'node' ? 'Bare metal' : 'VM host')],
  ['Share', ({ instances }) => (instances === null ? 'All of it' : `Room for ${instances}`)],
  ['State', ({ ready }) => <Status value={ready ? 'ready' : 'not yet yours'} />],
];

function LeaseFacts({ lease }: { readonly lease: Lease }): ReactNode {
  const projectName = useNames('project');
  const leftMs = instantOf(lease.end_date) - useNow();
  return (
    <>
      {lease.degraded_reasons.length > 0 && <Note tone="warn">{lease.degraded_reasons.join(' ')}</Note>}
      <Facts
        facts={[
          ['Status', <Status key="status" value={lease.status} />],
          ['Holds', describeDemand(lease)],
          ['Start', formatTime(lease.start_date)],
          ['End', formatTime(lease.end_date)],
          ['Left', lease.status === 'ACTIVE' && formatLength(leftMs)],
          ['Project', projectName(lease.project_id)],
        ]}
      />
    </>
  );
}

function Contents({ machines, servers }: LeaseUse): ReactNode {
  return (
    <>
      <Section title="Servers">
        <Table
          label="Servers"
          rows={servers.toSorted((a, b) => byName(a.name, b.name))}
          columns={SERVER_COLUMNS}
          keyOf={({ id }) => id}
          empty={{ title: 'No servers', hint: 'While the lease runs, its project can launch servers on it.' }}
        />
      </Section>
      <Section title="Machines">
        <Table
          label="Machines"
          rows={machines.toSorted((a, b) => byName(a.name, b.name))}
          columns={[...MACHINE_COLUMNS, ['Reservation', (machine) => <code>{machine.reservation_id}</code>]]}
          keyOf={(machine) => `${machine.reservation_id} ${machine.name}`}
          empty={{ title: 'No machines', hint: 'The lease holds none now.' }}
        />
      </Section>
    </>
  );
}

export function LeasePage({ id }: { readonly id: string }): ReactNode {
  const session = useSession();
  const query = useItem<Lease>(leasePath(id), 'lease');
  const use = useLeaseUse(id);
  const actions =
    query.data && !query.error ? leaseActions(query.data, session, () => goTo('/calendar')) : [];
  return (
    <Page title={query.data?.name ?? 'Lease'} parent={['Leases', '/leases']} actions={actions}>
      <Loaded query={query}>
        {(lease) => (
          <>
            <LeaseFacts lease={lease} />
            <Loaded query={use}>{(data) => <Contents {...data} />}</Loaded>
          </>
        )}
      </Loaded>
    </Page>
  );
}
