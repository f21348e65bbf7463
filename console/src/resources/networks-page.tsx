import type { ReactNode } from 'react';
import { labelOf, type Network, networkingPath, type Subnet, useNetworking } from '../api/network.ts';
import { mayChange, useSession } from '../api/session.ts';
import { type Action, deleting, opening } from '../ui/actions.tsx';
import { Page } from '../ui/layout.tsx';
import { Status } from '../ui/status.tsx';
import { LiveTable } from '../ui/table.tsx';
import { NetworkDialog } from './network-dialogs.tsx';
import { Routers } from './routers.tsx';

export function audienceOf(network: Network): string {
  if (network['router:external']) return 'External';
  return network.shared ? 'Shared' : 'Private';
}

function deletion(network: Network): Action {
  return deleting(
    labelOf(network),
    'Its subnets are deleted with it.',
    networkingPath('networks', network.id),
  );
}

export function NetworksPage(): ReactNode {
  const session = useSession();
  const networks = useNetworking<Network>('networks');
  const { data: subnets = [] } = useNetworking<Subnet>('subnets');
  const rangesOf = ({ id }: Network): string[] =>
    subnets.filter((each) => each.network_id === id).map(({ cidr }) => cidr);
  return (
    <Page title="Networks" actions={[opening('Create a network', <NetworkDialog />, true)]}>
      <LiveTable
        label="Networks"
        query={networks}
        columns={[
          ['Name', (network) => <a href={`#/networks/${network.id}`}>{labelOf(network)}</a>],
          ['Status', ({ status }) => <Status value={status} />],
          ['Subnets', (network) => <code>{rangesOf(network).join(', ')}</code>],
          ['Kind', audienceOf],
        ]}
        keyOf={({ id }) => id}
        nameOf={labelOf}
        searchText={labelOf}
        actionsOf={(network) => [mayChange(session, network.project_id) && deletion(network)]}
        empty={{ title: 'No networks', hint: 'Create one for your servers to talk over.' }}
      />
      <Routers networks={networks.data} />
    </Page>
  );
}
