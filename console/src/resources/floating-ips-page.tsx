import type { ReactNode } from 'react';
import { useServers } from '../api/compute.ts';
import { call } from '../api/http.ts';
import {
  type FloatingIp,
  labelIn,
  NETWORKING,
  type Network,
  networkingPath,
  type Port,
  useNetworking,
  useOwn,
} from '../api/network.ts';
import { type Actions, confirming, deleting, opening } from '../ui/actions.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { type Option, Select } from '../ui/fields.tsx';
import type { Answers } from '../ui/form.ts';
import { Page } from '../ui/layout.tsx';
import { Status } from '../ui/status.tsx';
import { LiveTable } from '../ui/table.tsx';
import { addressesOfPort, isOfServer } from './ports.tsx';
import { ExternalNetworkField } from './routers.tsx';

function useServerPorts(): Option[] {
  const { data: servers } = useServers();
  const { data: ports = [] } = useOwn<Port>('ports');
  return ports
    .filter(isOfServer)
    .map((port) => [port.id, `${labelIn(servers, port.device_id)} (${addressesOfPort(port)})`]);
}

function point({ id }: FloatingIp, portId: string | null): Promise<unknown> {
  return call('PUT', networkingPath('floatingips', id), { floatingip: { port_id: portId } });
}

function allocate(answers: Answers): Promise<unknown> {
  const floatingip = { floating_network_id: answers.text('external'), port_id: answers.optional('port') };
  return call('POST', `${NETWORKING}/floatingips`, { floatingip });
}

function AllocateDialog(): ReactNode {
  return (
    <FormDialog title="Get a floating IP" verb="Get" submit={allocate}>
      <ExternalNetworkField />
      <Select label="Server" name="port" options={[['', 'None yet'], ...useServerPorts()]} />
    </FormDialog>
  );
}

function AttachDialog({ address }: { readonly address: FloatingIp }): ReactNode {
  return (
    <FormDialog
      title={`Attach ${address.floating_ip_address}`}
      verb="Attach"
      submit={(answers) => point(address, answers.text('port'))}
    >
      <Select label="Server" name="port" required options={useServerPorts()} />
    </FormDialog>
  );
}

function actionsOf(address: FloatingIp): Actions {
  const { id, floating_ip_address: text, port_id: portId } = address;
  const detaching = {
    title: `Detach ${text}?`,
    consequence: 'Connections through it break.',
    run: () => point(address, null),
  };
  return [
    portId === null ? opening('Attach', <AttachDialog address={address} />) : confirming('Detach', detaching),
    deleting(
      text,
      'Another project may then get this address.',
      networkingPath('floatingips', id),
      'Release',
    ),
  ];
}

export function FloatingIpsPage(): ReactNode {
  const { data: networks } = useNetworking<Network>('networks', { 'router:external': 'true' });
  const servers = new Map(useServerPorts());
  return (
    <Page title="Floating IPs" actions={[opening('Get a floating IP', <AllocateDialog />, true)]}>
      <LiveTable
        label="Floating IPs"
        query={useOwn<FloatingIp>('floatingips')}
        columns={[
          ['Address', (each) => <code>{each.floating_ip_address}</code>],
          ['Status', ({ status }) => <Status value={status} />],
          ['Leads to', (each) => servers.get(each.port_id ?? '') ?? each.fixed_ip_address],
          ['Network', (each) => labelIn(networks, each.floating_network_id)],
        ]}
        keyOf={({ id }) => id}
        nameOf={(each) => each.floating_ip_address}
        searchText={(each) => each.floating_ip_address}
        actionsOf={actionsOf}
        empty={{
          title: 'No floating IPs',
          hint: 'One makes a server reachable from outside, through a router.',
        }}
      />
    </Page>
  );
}
