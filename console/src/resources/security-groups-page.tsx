import type { ReactNode } from 'react';
import { call } from '../api/http.ts';
import { labelOf, NETWORKING, networkingPath, type SecurityGroup, useOwn } from '../api/network.ts';
import { type Action, deleting, opening } from '../ui/actions.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { Input } from '../ui/fields.tsx';
import type { Answers } from '../ui/form.ts';
import { Page } from '../ui/layout.tsx';
import { goTo } from '../ui/location.ts';
import { LiveTable } from '../ui/table.tsx';

async function create(answers: Answers): Promise<void> {
  const body = { security_group: { name: answers.text('name'), description: answers.text('description') } };
  const made = await call<{ security_group: SecurityGroup }>('POST', `${NETWORKING}/security-groups`, body);
  goTo(`/security-groups/${made.security_group.id}`);
}

function GroupDialog(): ReactNode {
  return (
    <FormDialog title="Create a security group" verb="Create" submit={create}>
      <Input label="Name" name="name" required maxLength={255} />
      <Input label="Description" name="description" maxLength={255} />
    </FormDialog>
  );
}

function deletion(group: SecurityGroup): Action {
  return deleting(
    labelOf(group),
    'Its rules are deleted with it.',
    networkingPath('security-groups', group.id),
  );
}

export function SecurityGroupsPage(): ReactNode {
  return (
    <Page title="Security groups" actions={[opening('Create a security group', <GroupDialog />, true)]}>
      <LiveTable
        label="Security groups"
        query={useOwn<SecurityGroup>('security-groups')}
        columns={[
          ['Name', (group) => <a href={`#/security-groups/${group.id}`}>{labelOf(group)}</a>],
          ['Description', ({ description }) => description],
          ['Rules', (group) => group.security_group_rules.length],
        ]}
        keyOf={({ id }) => id}
        nameOf={labelOf}
        searchText={labelOf}
        actionsOf={(group) => [group.name !== 'default' && deletion(group)]}
        empty={{ title: 'No security groups', hint: 'A group says what traffic may reach its servers.' }}
      />
    </Page>
  );
}
