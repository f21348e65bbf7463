import type { ReactNode } from 'react';
import { serverPath } from '../api/compute.ts';
import { useNames } from '../api/identity.ts';
import { useItem } from '../api/queries.ts';
import { Detail } from '../ui/layout.tsx';
import { Status } from '../ui/status.tsx';
import { LiveTable } from '../ui/table.tsx';
import { formatTime } from '../ui/time.ts';

interface Entry {
  readonly action: string;
  readonly request_id: string;
  readonly user_id: string;
  readonly start_time: string;
}

interface Event {
  readonly result: string | null;
  readonly details: string | null;
  readonly traceback?: string | null;
}

/** The list does not have it. */
function Result({ url }: { readonly url: string }): ReactNode {
  const { data } = useItem<{ events: Event[] }>(url, 'instanceAction', {
    refetchInterval: ({ state }) => (state.data?.events.every(({ result }) => result) ? false : 2000),
  });
  if (!data) return null;
  const { result, details, traceback } = data.events[0] ?? { result: 'Success' };
  return (
    <Detail text={traceback ?? details} isBad>
      <Status value={result ?? 'running'} />
    </Detail>
  );
}

export function History({ id }: { readonly id: string }): ReactNode {
  const url = `${serverPath(id)}/os-instance-actions`;
  const entries = useItem<Entry[]>(url, 'instanceActions');
  const userName = useNames('user');
  return (
    <LiveTable
      label="History"
      query={entries}
      columns={[
        ['When', (entry) => formatTime(entry.start_time)],
        ['Action', ({ action }) => action],
        ['Result', (entry) => <Result url={`${url}/${entry.request_id}`} />],
        ['By', (entry) => userName(entry.user_id)],
        ['Request', (entry) => <code>{entry.request_id}</code>],
      ]}
      keyOf={(entry) => entry.request_id}
      empty={{ title: 'No history', hint: 'What is done to the server is listed here.' }}
    />
  );
}
