import type { ReactNode } from 'react';
import { type Host, isVmHost } from '../api/compute.ts';
import { call, path } from '../api/http.ts';
import { useCapacity } from '../api/operator.ts';
import { type Actions, opening } from '../ui/actions.tsx';
import { byName } from '../ui/format.ts';
import { Detail } from '../ui/layout.tsx';
import { labelOfClass, Meter } from '../ui/meter.tsx';
import { Status } from '../ui/status.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { DrainDialog } from './drain-dialog.tsx';

const COLUMNS: Column<Host>[] = [
  ['Host', (host) => <Detail text={host.hypervisor_type}>{host.service.host}</Detail>],
  [
    'State',
    ({ state, status, service }) => (
      <Detail text={service.disabled_reason}>
        <Status value={state === 'down' ? 'host down' : state} />{' '}
        {status === 'disabled' && <Status value={status} />}
      </Detail>
    ),
  ],
  ['Servers', (host) => host.running_vms],
];

const MEASURED = ['VCPU', 'MEMORY_MB', 'DISK_GB'];
const ALL = 1_000_000;

/** From the ledger: Nova's own figures leave out the allocation ratios, and count what is reserved as used. */
function useMeterColumns(): Column<Host>[] {
  const { data } = useCapacity({ resource_class: 'VCPU', limit: ALL });
  const resourcesByName = new Map(data?.trees.map(({ name, resources }) => [name, resources]));
  return MEASURED.map((name) => [
    labelOfClass(name),
    (host) => {
      const use = resourcesByName.get(host.hypervisor_hostname)?.[name];
      return use && <Meter of={name} {...use} />;
    },
  ]);
}

function actionsOf(host: Host): Actions {
  const setStatus = (status: string): Promise<unknown> =>
    call('PUT', path`/compute/v2.1/os-services/${host.service.id}`, { status });
  return [
    host.status === 'enabled'
      ? { label: 'Disable', run: () => setStatus('disabled') }
      : { label: 'Enable', run: () => setStatus('enabled') },
    { ...opening('Drain', <DrainDialog host={host} />), isDestructive: true },
  ];
}

/** Those that are down come first. */
export function Hosts({ hypervisors }: { readonly hypervisors: readonly Host[] }): ReactNode {
  const hosts = hypervisors.filter(isVmHost);
  hosts.sort((a, b) => a.state.localeCompare(b.state) || byName(a.service.host, b.service.host));
  return (
    <Table
      label="Hosts"
      rows={hosts}
      columns={[...COLUMNS, ...useMeterColumns()]}
      keyOf={({ service }) => service.host}
      searchText={({ service, state, status }) => `${service.host} ${state} ${status}`}
      actionsOf={actionsOf}
      empty={{ title: 'No hosts', hint: 'A host joins with "berth join-token" and "berth agent".' }}
    />
  );
}
