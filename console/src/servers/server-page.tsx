import type { ReactNode } from 'react';
import { addressesOf, type Server, serverPath } from '../api/compute.ts';
import { useNames } from '../api/identity.ts';
import { imageName, useImages } from '../api/image.ts';
import { useItem } from '../api/queries.ts';
import { mayWrite, useSession } from '../api/session.ts';
import { type Option, Segments } from '../ui/fields.tsx';
import { formatSize } from '../ui/format.ts';
import { Detail, Facts, Page } from '../ui/layout.tsx';
import { goTo, useParameter } from '../ui/location.ts';
import { Loaded, Note } from '../ui/states.tsx';
import { formatTime } from '../ui/time.ts';
import { ConsoleLog } from './console-log.tsx';
import { History } from './history.tsx';
import { SerialConsole } from './serial-console.tsx';
import { serverActions } from './server-actions.tsx';
import { ServerStatus } from './server-status.tsx';

const TABS: Option[] = [
  ['history', 'History'],
  ['log', 'Console log'],
  ['terminal', 'Terminal'],
];

function ServerFacts({ server }: { readonly server: Server }): ReactNode {
  const { flavor, fault } = server;
  const image = useImages().data?.find(({ id }) => id === server.image.id);
  const projectName = useNames('project');
  return (
    <>
      {fault && (
        <Note tone="bad">
          <span>
            <Detail text={fault.details}>{fault.message}</Detail>
          </span>
        </Note>
      )}
      <Facts
        facts={[
          ['Status', <ServerStatus key="status" server={server} />],
          ['Addresses', addressesOf(server).join(', ')],
          [
            'Flavor',
            <Detail key="flavor" text={formatSize(flavor)}>
              {flavor.original_name}
            </Detail>,
          ],
          ['Image', image ? imageName(image) : server.image.id],
          ['Key pair', server.key_name],
          ['Security groups', server.security_groups?.map(({ name }) => name).join(', ')],
          ['Host', server['OS-EXT-SRV-ATTR:host']],
          ['Locked', server.locked && 'Yes'],
          ['Project', projectName(server.tenant_id)],
          ['Made', formatTime(server.created)],
          ['Id', <code key="id">{server.id}</code>],
        ]}
      />
    </>
  );
}

export function ServerPage({ id }: { readonly id: string }): ReactNode {
  const session = useSession();
  const query = useItem<Server>(serverPath(id), 'server');
  const [tab, setTab] = useParameter('tab', 'history');
  const actions =
    query.data && !query.error ? serverActions(query.data, session, () => goTo('/servers')) : [];
  return (
    <Page title={query.data?.name ?? 'Server'} parent={['Servers', '/servers']} actions={actions}>
      <Loaded query={query}>
        {(server) => (
          <>
            <ServerFacts server={server} />
            <div className="toolbar">
              <Segments
                label="Show"
                options={mayWrite(session) ? TABS : TABS.slice(0, 1)}
                value={tab}
                onChange={setTab}
              />
            </div>
            {tab === 'history' && <History id={id} />}
            {tab === 'log' && <ConsoleLog id={id} />}
            {tab === 'terminal' && <SerialConsole id={id} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}
