import type { ReactNode } from 'react';
import { useServers } from '../api/compute.ts';
import { labelIn, networkingPath, type Port, useNetworking } from '../api/network.ts';
import { useItem } from '../api/queries.ts';
import { isOperator, useSession } from '../api/session.ts';
import { type Actions, deleting, opening } from '../ui/actions.tsx';
import { InfoDialog } from '../ui/dialog.tsx';
import { Detail } from '../ui/layout.tsx';
import { Status } from '../ui/status.tsx';
import { LiveTable } from '../ui/table.tsx';

interface Binding {
  readonly host: string;
  readonly status: string;
  readonly vif_type: string;
  readonly vnic_type: string;
}

export function addressesOfPort(port: Port): string {
  return port.fixed_ips.map(({ ip_address: address }) => address).join(', ');
}

export function isOfServer(port: Port): boolean {
  return port.device_owner.startsWith('compute:');
}

function BindingsDialog({ port }: { readonly port: Port }): ReactNode {
  return (
    <InfoDialog title={`Bindings of ${port.mac_address}`}>
      <LiveTable
        label="Bindings"
        query={useItem<Binding[]>(`${networkingPath('ports', port.id)}/bindings`, 'bindings')}
        columns={[
          ['Host', ({ host }) => host],
          ['Status', ({ status }) => <Status value={status} />],
          ['Plugged as', (binding) => `${binding.vif_type}, ${binding.vnic_type}`],
        ]}
        keyOf={({ host }) => host}
        empty={{ title: 'No bindings', hint: 'The port is on no host.' }}
      />
    </InfoDialog>
  );
}

export function Ports({ networkId }: { readonly networkId: string }): ReactNode {
  const seesBindings = isOperator(useSession());
  const { data: servers } = useServers('', seesBindings);
  const holderOf = (port: Port): ReactNode =>
    isOfServer(port) ? (
      <a href={`#/servers/${port.device_id}`}>{labelIn(servers, port.device_id)}</a>
    ) : (
      port.device_owner
    );
  const actionsOf = (port: Port): Actions => [
    seesBindings && opening('Show bindings', <BindingsDialog port={port} />),
    port.device_id === '' &&
      deleting(
        `the port ${port.mac_address}`,
        'Its addresses become free.',
        networkingPath('ports', port.id),
      ),
  ];
  return (
    <LiveTable
      label="Ports"
      query={useNetworking<Port>('ports', { network_id: networkId })}
      columns={[
        [
          'Addresses',
          (port) => (
            <Detail text={port.name}>
              <code>{addressesOfPort(port)}</code>
            </Detail>
          ),
        ],
        ['MAC', (port) => <code>{port.mac_address}</code>],
        ['Status', ({ status }) => <Status value={status} />],
        ['Used by', holderOf],
        seesBindings && [
          'Bound to',
          (port) => <Detail text={port['binding:vif_type']}>{port['binding:host_id']}</Detail>,
        ],
      ]}
      keyOf={({ id }) => id}
      nameOf={(port) => port.mac_address}
      searchText={(port) => `${addressesOfPort(port)} ${port.mac_address} ${port.name}`}
      actionsOf={actionsOf}
      empty={{ title: 'No ports', hint: 'Each server on this network has one.' }}
    />
  );
}
