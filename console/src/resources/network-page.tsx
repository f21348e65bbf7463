import type { ReactNode } from 'react';
import { labelOf, type Network, networkingPath, type Subnet, useNetworking } from '../api/network.ts';
import { useItem } from '../api/queries.ts';
import { mayChange, useSession } from '../api/session.ts';
import { deleting, opening } from '../ui/actions.tsx';
import { Facts, Page, Section } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Status } from '../ui/status.tsx';
import { LiveTable } from '../ui/table.tsx';
import { SubnetDialog } from './network-dialogs.tsx';
import { audienceOf } from './networks-page.tsx';
import { Ports } from './ports.tsx';

function segmentOf(network: Network): string {
  const parts = [
    network['provider:network_type'],
    network['provider:physical_network'],
    network['provider:segmentation_id'],
  ];
  return parts.filter(Boolean).join(', ');
}

function Subnets({ network }: { readonly network: Network }): ReactNode {
  const isOwn = mayChange(useSession(), network.project_id);
  return (
    <Section title="Subnets" actions={[isOwn && opening('Add a subnet', <SubnetDialog network={network} />)]}>
      <LiveTable
        label="Subnets"
        query={useNetworking<Subnet>('subnets', { network_id: network.id })}
        columns={[
          ['Range', ({ cidr }) => <code>{cidr}</code>],
          ['Name', ({ name }) => name],
          ['Gateway', (subnet) => <code>{subnet.gateway_ip}</code>],
          ['DHCP', (subnet) => (subnet.enable_dhcp ? 'Yes' : 'No')],
        ]}
        keyOf={({ cidr }) => cidr}
        actionsOf={({ id, cidr }) => [
          isOwn && deleting(cidr, 'No port can then get an address from it.', networkingPath('subnets', id)),
        ]}
        empty={{ title: 'No subnets', hint: 'Ports get their addresses from a subnet.' }}
      />
    </Section>
  );
}

export function NetworkPage({ id }: { readonly id: string }): ReactNode {
  const query = useItem<Network>(networkingPath('networks', id), 'network');
  return (
    <Page title={query.data ? labelOf(query.data) : 'Network'} parent={['Networks', '/networks']}>
      <Loaded query={query}>
        {(network) => (
          <>
            <Facts
              facts={[
                ['Status', <Status key="status" value={network.status} />],
                ['Kind', audienceOf(network)],
                ['MTU', network.mtu],
                ['Segment', segmentOf(network)],
                ['Id', <code key="id">{network.id}</code>],
              ]}
            />
            <Subnets network={network} />
            <Section title="Ports">
              <Ports networkId={id} />
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}
