import type { ReactNode } from 'react';
import { type ProvisionState, VERB_STATES, type Verb } from '../../../src/portable/index.ts';
import { call, path } from '../api/http.ts';
import { type BareNode, nodeName, serverOn } from '../api/operator.ts';
import { type Action, type Actions, confirming, opening } from '../ui/actions.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { Input } from '../ui/fields.tsx';

const OUT_OF_USE =
  'It then takes no server, and a lease that needs it is degraded. Offering it again erases its disks.';

function pathOf({ uuid }: BareNode): string {
  return path`/baremetal/v1/nodes/${uuid}`;
}

function MaintenanceDialog({ node }: { readonly node: BareNode }): ReactNode {
  return (
    <FormDialog
      title={`Put ${nodeName(node)} into maintenance`}
      verb="Begin maintenance"
      submit={(answers) => call('PUT', `${pathOf(node)}/maintenance`, { reason: answers.optional('reason') })}
    >
      <p>It takes no new server, and leases that have not started move off it. What runs on it stays.</p>
      <Input label="Reason" name="reason" />
    </FormDialog>
  );
}

export function nodeActions(node: BareNode): Actions {
  const change = (kind: string, target: string, label: string, consequence?: string): Action => {
    const run = (): Promise<unknown> => call('PUT', `${pathOf(node)}/states/${kind}`, { target });
    return consequence
      ? confirming(label, { title: `${label}: ${nodeName(node)}?`, consequence, run })
      : { label, run };
  };
  const provision = (verb: Verb, label: string, consequence?: string): Action | false => {
    const states: readonly ProvisionState[] = VERB_STATES[verb];
    return states.includes(node.provision_state) && change('provision', verb, label, consequence);
  };
  const isOn = node.power_state === 'power on';
  const cut = 'Its power is cut at once. What runs on it loses all that it has not saved.';
  return [
    !isOn && change('power', 'power on', 'Power on'),
    provision('manage', 'Make manageable', node.provision_state === 'available' ? OUT_OF_USE : undefined),
    provision('inspect', 'Inspect'),
    node.maintenance
      ? { label: 'End maintenance', run: () => call('DELETE', `${pathOf(node)}/maintenance`) }
      : opening('Begin maintenance', <MaintenanceDialog node={node} />),
    node.power_state !== 'power off' && change('power', 'power off', 'Power off', cut),
    isOn && change('power', 'rebooting', 'Power cycle', cut),
    provision('provide', 'Clean and offer', 'Its disks are erased, and it then takes servers.'),
    provision('abort', 'Abort', 'What it is doing is broken off, and counts as failed.'),
    !serverOn(node) && provision('deleted', 'Tear down', 'It is powered off, and its disks are erased.'),
  ];
}
