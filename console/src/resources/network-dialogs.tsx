import type { ReactNode } from 'react';
import { call, orElseDelete } from '../api/http.ts';
import { NETWORKING, networkingPath } from '../api/network.ts';
import type { Named } from '../api/session.ts';
import { FormDialog } from '../ui/dialog.tsx';
import { Input } from '../ui/fields.tsx';
import type { Answers } from '../ui/form.ts';

function addSubnet(network: Named, answers: Answers): Promise<unknown> {
  const cidr = answers.text('cidr');
  const subnet = { name: network.name, network_id: network.id, cidr, ip_version: cidr.includes(':') ? 6 : 4 };
  return call('POST', `${NETWORKING}/subnets`, { subnet });
}

async function create(answers: Answers): Promise<void> {
  const body = { network: { name: answers.text('name') } };
  const { network } = await call<{ network: Named }>('POST', `${NETWORKING}/networks`, body);
  await orElseDelete(networkingPath('networks', network.id), () => addSubnet(network, answers));
}

function RangeField(): ReactNode {
  return (
    <Input
      label="Address range"
      name="cidr"
      required
      placeholder="10.0.0.0/24"
      hint="Its first address is the gateway. The rest are given out by DHCP."
    />
  );
}

export function NetworkDialog(): ReactNode {
  return (
    <FormDialog title="Create a network" verb="Create" submit={create}>
      <Input label="Name" name="name" required maxLength={255} />
      <RangeField />
    </FormDialog>
  );
}

export function SubnetDialog({ network }: { readonly network: Named }): ReactNode {
  return (
    <FormDialog title="Add a subnet" verb="Add" submit={(answers) => addSubnet(network, answers)}>
      <RangeField />
    </FormDialog>
  );
}
