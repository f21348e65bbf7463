import type { ReactNode } from 'react';
import { counted } from '../../../src/portable/index.ts';
import { type Host, isVmHost, useHypervisors } from '../api/compute.ts';
import { type Capacity, needsAttention, useCapacity, useDevices, useNodes } from '../api/operator.ts';
import type { Live } from '../api/queries.ts';
import { useSession } from '../api/session.ts';
import { Page, Section } from '../ui/layout.tsx';
import { inUsualOrder, labelOfClass, Meter } from '../ui/meter.tsx';
import { Empty, Loaded, Note } from '../ui/states.tsx';
import { Hosts } from './hosts.tsx';

function Totals({ totals }: Capacity): ReactNode {
  // A running lease of instances has a class of its own, which is bookkeeping and not hardware.
  const shown = inUsualOrder(totals).filter(([name]) => !name.startsWith('CUSTOM_RESERVATION_'));
  if (shown.length === 0)
    return <Empty title="No capacity yet" hint="Add a host, or import a rack on the page of nodes." />;
  return (
    <div className="tiles">
      {shown.map(([name, use]) => (
        <div key={name} className="card">
          <small>{labelOfClass(name)}</small>
          <Meter of={name} {...use} />
        </div>
      ))}
    </div>
  );
}

function Concerns({ capacity, hosts }: { capacity: Capacity; hosts: Live<Host[]> }): ReactNode {
  const [devices, nodes] = [useDevices(), useNodes()];
  const concerns = [
    [
      hosts.data?.filter((host) => isVmHost(host) && host.state === 'down').length,
      'host is down',
      'hosts are down',
      undefined,
    ],
    [
      capacity.trees_over_capacity,
      'machine is over capacity',
      'machines are over capacity',
      '/providers?over=yes',
    ],
    [
      devices.data?.filter((each) => each.needs_cleaning).length,
      'device needs cleaning',
      'devices need cleaning',
      '/devices?dirty=yes',
    ],
    [
      nodes.data?.filter(needsAttention).length,
      'node has failed or is in maintenance',
      'nodes have failed or are in maintenance',
      '/nodes?troubled=yes',
    ],
  ] as const;
  const notes = concerns.flatMap(([count, one, many, path]) => {
    if (!count) return [];
    const text = `${counted(count, one, many)}.`;
    return (
      <Note key={one} tone="warn">
        {path ? <a href={`#${path}`}>{text}</a> : text}
      </Note>
    );
  });
  if (notes.length > 0) return notes;
  const isKnown = [hosts, devices, nodes].every((query) => !query.isEnabled || query.isSuccess);
  return (
    <Note tone={isKnown ? 'good' : undefined}>
      {isKnown
        ? 'No host, node or device needs attention.'
        : 'The hosts, nodes and devices are not all read yet.'}
    </Note>
  );
}

export function FleetPage(): ReactNode {
  const hasCompute = useSession().services.includes('compute');
  const capacity = useCapacity({ limit: 0 });
  const hypervisors = useHypervisors(hasCompute);
  return (
    <Page title="Fleet" summary="What servers claim now, of all capacity. The calendar has what is booked.">
      <Loaded query={capacity}>
        {(data) => (
          <>
            <Totals {...data} />
            <Concerns capacity={data} hosts={hypervisors} />
          </>
        )}
      </Loaded>
      {hasCompute && (
        <Section title="VM hosts">
          <Loaded query={hypervisors}>{(data) => <Hosts hypervisors={data} />}</Loaded>
        </Section>
      )}
    </Page>
  );
}
