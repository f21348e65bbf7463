import type { ReactNode } from 'react';
import { addressesOf, MOST_SERVERS_LISTED, type Server, useServers } from '../api/compute.ts';
import { useNames } from '../api/identity.ts';
import { isOperator, useSession } from '../api/session.ts';
import { opening } from '../ui/actions.tsx';
import { Search, Tick } from '../ui/fields.tsx';
import { Detail, Page } from '../ui/layout.tsx';
import { useParameter, useSettled, useSwitch } from '../ui/location.ts';
import { Note } from '../ui/states.tsx';
import { type Column, LiveTable } from '../ui/table.tsx';
import { formatTime } from '../ui/time.ts';
import { LaunchDialog } from './launch-dialog.tsx';
import { serverActions } from './server-actions.tsx';
import { ServerStatus } from './server-status.tsx';

const COLUMNS: Column<Server>[] = [
  ['Name', ({ id, name }) => <a href={`#/servers/${id}`}>{name}</a>],
  [
    'Status',
    (server) => (
      <Detail text={server.fault?.message} isBad>
        <ServerStatus server={server} />
      </Detail>
    ),
  ],
  ['Flavor', ({ flavor }) => flavor.original_name],
  ['Addresses', (server) => <code>{addressesOf(server).join(', ')}</code>],
  ['Made', ({ created }) => formatTime(created)],
];

const NO_MATCH = { title: 'No server matches', hint: 'Change the search.' };
const NO_SERVERS = { title: 'No servers', hint: 'Launch one on demand, or on the machines of a lease.' };

export function ServersPage(): ReactNode {
  const session = useSession();
  const [name, setName] = useParameter('name');
  const [wantsAll, setWantsAll] = useSwitch('all');
  const ofAll = wantsAll && isOperator(session);
  const servers = useServers(useSettled(name.trim()), ofAll);
  const projectName = useNames('project');
  return (
    <Page title="Servers" actions={[opening('Launch servers', <LaunchDialog />, true)]}>
      <div className="toolbar">
        <Search label="Search servers" value={name} onChange={setName} />
        {isOperator(session) && <Tick label="All projects" checked={ofAll} onTick={setWantsAll} />}
      </div>
      {servers.data?.length === MOST_SERVERS_LISTED && (
        <Note>These are the newest {MOST_SERVERS_LISTED}. A search finds the others.</Note>
      )}
      <LiveTable
        label="Servers"
        query={servers}
        columns={[
          ...COLUMNS,
          isOperator(session) && ['Host', (server) => server['OS-EXT-SRV-ATTR:host']],
          ofAll && ['Project', (server) => projectName(server.tenant_id)],
        ]}
        keyOf={({ id }) => id}
        nameOf={(server) => server.name}
        actionsOf={(server) => serverActions(server, session)}
        empty={name ? NO_MATCH : NO_SERVERS}
      />
    </Page>
  );
}
