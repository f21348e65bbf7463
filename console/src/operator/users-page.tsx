import type { ReactNode } from 'react';
import { call, orElseDelete, path } from '../api/http.ts';
import type { User } from '../api/identity.ts';
import { useSession } from '../api/session.ts';
import { type Actions, deleting, opening } from '../ui/actions.tsx';
import { FormDialog, InfoDialog, openDialog } from '../ui/dialog.tsx';
import { Input, Select } from '../ui/fields.tsx';
import type { Answers } from '../ui/form.ts';
import { Page } from '../ui/layout.tsx';
import { LiveTable } from '../ui/table.tsx';
import { formatTime } from '../ui/time.ts';
import { Enabled, grantPath, optionsOf, RoleField, switching, useProjects, useUsers } from './directory.tsx';

const ON_DELETING = 'Their logins and credentials end. What they made stays in its projects.';

function pathOf({ id }: User): string {
  return path`/identity/v3/users/${id}`;
}

async function showNewLink({ id, name }: User): Promise<void> {
  type Made = { password_link: { url: string; expires_at: string } };
  const body = { password_link: { user_id: id } };
  const { password_link: link } = await call<Made>('POST', '/berth/v1/password-links', body);
  openDialog(
    <InfoDialog title={`A password link for ${name}`} isWide>
      <p>
        Whoever has it can set the password once, until {formatTime(link.expires_at)}. It is not shown again,
        and any earlier link has ended.
      </p>
      <Input label="Link" value={link.url} readOnly onFocus={({ target }) => target.select()} />
    </InfoDialog>,
  );
}

async function create(answers: Answers): Promise<void> {
  const projectId = answers.text('project');
  const wanted = {
    name: answers.text('name'),
    email: answers.optional('email'),
    default_project_id: projectId,
  };
  const { user } = await call<{ user: User }>('POST', '/identity/v3/users', { user: wanted });
  await orElseDelete(pathOf(user), async () => {
    await call('PUT', grantPath(projectId, 'users', user.id, answers.text('role')));
    await showNewLink(user);
  });
}

function UserDialog(): ReactNode {
  return (
    <FormDialog title="Create a user" verb="Create" submit={create}>
      <Input label="User name" name="name" required maxLength={255} />
      <Input label="Email" name="email" type="email" hint="For the notices about their leases" />
      <Select
        label="Project"
        name="project"
        required
        options={[['', 'Choose…'], ...optionsOf(useProjects().data)]}
      />
      <RoleField />
    </FormDialog>
  );
}

export function UsersPage(): ReactNode {
  const own = useSession().user;
  const actionsOf = (user: User): Actions => {
    // That would lock the operator out.
    if (user.id === own.id) return [];
    return [
      user.enabled && { label: 'Make a password link', run: () => showNewLink(user) },
      switching('user', user),
      deleting(user.name, ON_DELETING, pathOf(user)),
    ];
  };
  return (
    <Page
      title="Users"
      summary='For a whole class, run "berth user import".'
      actions={[opening('Create a user', <UserDialog />, true)]}
    >
      <LiveTable
        label="Users"
        query={useUsers()}
        columns={[
          ['Name', ({ name }) => name],
          ['State', ({ enabled }) => <Enabled enabled={enabled} />],
          ['Email', ({ email }) => typeof email === 'string' && email],
          ['Id', ({ id }) => <code>{id}</code>],
        ]}
        keyOf={({ id }) => id}
        nameOf={({ name }) => name}
        searchText={({ name, email, id }) => `${name} ${email ?? ''} ${id}`}
        actionsOf={actionsOf}
        empty={{ title: 'No users', hint: 'Each gets a link with which to set a password.' }}
      />
    </Page>
  );
}
