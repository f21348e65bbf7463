import type { ReactNode } from 'react';
import { call, listAll, messageOf, orElseDelete, withQuery } from '../api/http.ts';
import {
  type FloatingIp,
  labelIn,
  labelOf,
  NETWORKING,
  type Network,
  networkingPath,
  type Port,
  type Router,
  type Subnet,
  useNetworking,
  useOwn,
} from '../api/network.ts';
import { type Action, confirming, opening } from '../ui/actions.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { Input, Select } from '../ui/fields.tsx';
import type { Answers } from '../ui/form.ts';
import { Section } from '../ui/layout.tsx';
import { Status } from '../ui/status.tsx';
import { LiveTable } from '../ui/table.tsx';
import { addressesOfPort } from './ports.tsx';

export function ExternalNetworkField(): ReactNode {
  const { data } = useNetworking<Network>('networks', { 'router:external': 'true' });
  return (
    <Select
      label="External network"
      name="external"
      required
      options={(data ?? []).map((each) => [each.id, labelOf(each)])}
      hint={data?.length === 0 ? 'There is none. An operator makes it.' : undefined}
    />
  );
}

async function create(answers: Answers): Promise<void> {
  const wanted = {
    name: answers.text('name'),
    external_gateway_info: { network_id: answers.text('external') },
  };
  const { router } = await call<{ router: Router }>('POST', `${NETWORKING}/routers`, { router: wanted });
  const url = networkingPath('routers', router.id);
  await orElseDelete(url, () =>
    call('PUT', `${url}/add_router_interface`, { subnet_id: answers.text('subnet') }),
  );
}

function RouterDialog(): ReactNode {
  const { data: subnets = [] } = useOwn<Subnet>('subnets');
  return (
    <FormDialog title="Create a router" verb="Create" submit={create}>
      <Input label="Name" name="name" required maxLength={255} />
      <Select
        label="Subnet"
        name="subnet"
        required
        options={subnets.map(({ id, name, cidr }) => [id, `${cidr} ${name}`])}
      />
      <ExternalNetworkField />
    </FormDialog>
  );
}

/** It takes a request for each subnet, so what would stop it halfway is looked for first. */
async function dismantle({ id }: Router): Promise<void> {
  const url = networkingPath('routers', id);
  const [floating] = await listAll<FloatingIp>(
    withQuery(`${NETWORKING}/floatingips`, { router_id: id }),
    'floatingips',
  );
  if (floating)
    throw new Error(`The floating IP ${floating.floating_ip_address} needs it. Detach that first.`);

  const ports = await listAll<Port>(withQuery(`${NETWORKING}/ports`, { device_id: id }), 'ports');
  const removed: string[] = [];
  try {
    for (const port of ports.filter(({ device_owner: owner }) => owner.includes('router_interface'))) {
      await call('PUT', `${url}/remove_router_interface`, { port_id: port.id });
      removed.push(addressesOfPort(port));
    }
    await call('DELETE', url);
  } catch (error) {
    if (removed.length === 0) throw error;
    throw new Error(`${messageOf(error)} It has already lost its interfaces at ${removed.join(', ')}.`);
  }
}

function deletion(router: Router): Action {
  return confirming('Delete', {
    title: `Delete ${labelOf(router)}?`,
    consequence: 'Its subnets are taken off it, and lose their way out.',
    run: () => dismantle(router),
  });
}

export function Routers({ networks }: { readonly networks: readonly Network[] | undefined }): ReactNode {
  return (
    <Section title="Routers" actions={[opening('Create a router', <RouterDialog />)]}>
      <LiveTable
        label="Routers"
        query={useOwn<Router>('routers')}
        columns={[
          ['Name', labelOf],
          ['Status', ({ status }) => <Status value={status} />],
          [
            'Leads to',
            ({ external_gateway_info: gateway }) => gateway && labelIn(networks, gateway.network_id),
          ],
        ]}
        keyOf={({ id }) => id}
        nameOf={labelOf}
        actionsOf={(router) => [deletion(router)]}
        empty={{
          title: 'No routers',
          hint: 'A router joins a subnet to the outside, which floating IPs need.',
        }}
      />
    </Section>
  );
}
