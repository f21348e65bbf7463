import type { ReactNode } from 'react';
import { call, path, withQuery } from '../api/http.ts';
import type { Project } from '../api/identity.ts';
import { useItem } from '../api/queries.ts';
import { type Named, useSession } from '../api/session.ts';
import { type Actions, deleting, opening } from '../ui/actions.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { Select } from '../ui/fields.tsx';
import { Page } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { LiveTable } from '../ui/table.tsx';
import { grantPath, optionsOf, RoleField, useUsers } from './directory.tsx';

interface Assignment {
  readonly role: Named;
  readonly user?: Named;
  readonly group?: Named;
}

function holderOf({ user, group }: Assignment): string {
  return user?.name ?? `The group ${group?.name}`;
}

function MemberDialog({ project }: { readonly project: Named }): ReactNode {
  return (
    <FormDialog
      title={`Add a member to ${project.name}`}
      verb="Add"
      submit={(answers) =>
        call('PUT', grantPath(project.id, 'users', answers.text('user'), answers.text('role')))
      }
    >
      <Select label="User" name="user" required options={[['', 'Choose…'], ...optionsOf(useUsers().data)]} />
      <RoleField />
    </FormDialog>
  );
}

function Members({ project }: { readonly project: Named }): ReactNode {
  const session = useSession();
  const url = withQuery('/identity/v3/role_assignments', {
    'scope.project.id': project.id,
    include_names: true,
  });
  const actionsOf = (assignment: Assignment): Actions => {
    const { role, user, group } = assignment;
    // That would lock the operator out.
    if (user?.id === session.user.id && project.id === session.project.id) return [];
    const grant = grantPath(project.id, user ? 'users' : 'groups', (user ?? group)?.id ?? '', role.id);
    return [
      deleting(
        `the role ${role.name} of ${holderOf(assignment)}`,
        'They may have to log in again, and their application credentials for this project are deleted. What they made stays.',
        grant,
        'Remove',
      ),
    ];
  };
  return (
    <LiveTable
      label="Members"
      query={useItem<Assignment[]>(url, 'role_assignments')}
      columns={[
        ['Member', holderOf],
        ['Role', ({ role }) => role.name],
      ]}
      keyOf={({ user, group, role }) => `${(user ?? group)?.id} ${role.id}`}
      nameOf={holderOf}
      searchText={holderOf}
      actionsOf={actionsOf}
      empty={{ title: 'No members', hint: 'Nobody can log in to this project yet.' }}
    />
  );
}

export function ProjectPage({ id }: { readonly id: string }): ReactNode {
  const query = useItem<Project>(path`/identity/v3/projects/${id}`, 'project');
  const { data: project } = query;
  return (
    <Page
      title={project?.name ?? 'Project'}
      summary={project?.description}
      parent={['Projects', '/projects']}
      actions={[project && opening('Add a member', <MemberDialog project={project} />, true)]}
    >
      <Loaded query={query}>{(data) => <Members project={data} />}</Loaded>
    </Page>
  );
}
