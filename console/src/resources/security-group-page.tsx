import { type ReactNode, useState } from 'react';
import { call } from '../api/http.ts';
import {
  labelIn,
  labelOf,
  NETWORKING,
  networkingPath,
  type Rule,
  type SecurityGroup,
  useOwn,
} from '../api/network.ts';
import { useItem } from '../api/queries.ts';
import { type Action, deleting, opening } from '../ui/actions.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { Input, Select } from '../ui/fields.tsx';
import type { Answers } from '../ui/form.ts';
import { Page } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Table } from '../ui/table.tsx';

const DIRECTIONS = { ingress: 'In', egress: 'Out' };
const PROTOCOLS = { tcp: 'TCP', udp: 'UDP', icmp: 'ICMP', '': 'Any' };

function ruleIn(answers: Answers): object {
  const [first, last = first] = answers.optional('ports')?.split('-').map(Number) ?? [];
  const addresses = answers.text('addresses');
  return {
    direction: answers.text('direction'),
    protocol: answers.optional('protocol'),
    port_range_min: first,
    port_range_max: last,
    ethertype: addresses.includes(':') ? 'IPv6' : 'IPv4',
    remote_ip_prefix: addresses,
  };
}

function RuleDialog({ groupId }: { readonly groupId: string }): ReactNode {
  const [protocol, setProtocol] = useState('tcp');
  const add = (answers: Answers): Promise<unknown> => {
    const rule = { security_group_id: groupId, ...ruleIn(answers) };
    return call('POST', `${NETWORKING}/security-group-rules`, { security_group_rule: rule });
  };
  return (
    <FormDialog title="Add a rule" verb="Add" submit={add}>
      <div className="row">
        <Select label="Direction" name="direction" options={Object.entries(DIRECTIONS)} />
        <Select
          label="Protocol"
          name="protocol"
          options={Object.entries(PROTOCOLS)}
          value={protocol}
          onChange={({ target }) => setProtocol(target.value)}
        />
      </div>
      {['tcp', 'udp'].includes(protocol) && (
        <Input
          label="Ports"
          name="ports"
          required
          pattern=" *\d+( *- *\d+)? *"
          hint="One, such as 22 for ssh, or a range, such as 8000-8080"
        />
      )}
      <Input
        label="Other side"
        name="addresses"
        required
        defaultValue="0.0.0.0/0"
        hint="0.0.0.0/0 is every IPv4 address, and ::/0 every IPv6 one."
      />
    </FormDialog>
  );
}

function trafficOf({ protocol, port_range_min: first, port_range_max: last }: Rule): string {
  const name = protocol?.toUpperCase() ?? 'Anything';
  if (first === null) return name;
  if (name.includes('ICMP')) return `${name} type ${first}${last === null ? '' : `, code ${last}`}`;
  return first === last ? `${name} ${first}` : `${name} ${first}-${last}`;
}

function deletion(rule: Rule): Action {
  const consequence = 'That traffic is then blocked, unless another rule allows it.';
  return deleting(
    `the rule for ${trafficOf(rule)}`,
    consequence,
    networkingPath('security-group-rules', rule.id),
  );
}

export function SecurityGroupPage({ id }: { readonly id: string }): ReactNode {
  const query = useItem<SecurityGroup>(networkingPath('security-groups', id), 'security_group');
  const { data: groups } = useOwn<SecurityGroup>('security-groups');
  const otherSideOf = ({ remote_group_id: groupId, remote_ip_prefix: prefix }: Rule): string =>
    groupId ? `Members of ${labelIn(groups, groupId)}` : (prefix ?? 'Anywhere');
  return (
    <Page
      title={query.data ? labelOf(query.data) : 'Security group'}
      summary={query.data?.description}
      parent={['Security groups', '/security-groups']}
      actions={[query.data && opening('Add a rule', <RuleDialog groupId={id} />, true)]}
    >
      <Loaded query={query}>
        {(group) => (
          <Table
            label="Rules"
            rows={group.security_group_rules}
            columns={[
              ['Direction', ({ direction }) => DIRECTIONS[direction]],
              ['Allows', trafficOf],
              ['Over', ({ ethertype }) => ethertype],
              ['Other side', otherSideOf],
            ]}
            keyOf={(rule) => rule.id}
            nameOf={trafficOf}
            actionsOf={(rule) => [deletion(rule)]}
            empty={{ title: 'No rules', hint: 'This group lets nothing in and nothing out.' }}
          />
        )}
      </Loaded>
    </Page>
  );
}
