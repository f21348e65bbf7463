import type { ReactNode } from 'react';
import { call, path } from '../api/http.ts';
import type { Project, User } from '../api/identity.ts';
import { type Live, useList } from '../api/queries.ts';
import type { Named } from '../api/session.ts';
import { type Action, confirming } from '../ui/actions.tsx';
import { type Option, Select } from '../ui/fields.tsx';
import { byName } from '../ui/format.ts';
import { Status } from '../ui/status.tsx';

export function useProjects(): Live<Project[]> {
  return useList('/identity/v3/projects', 'projects');
}

export function useUsers(): Live<User[]> {
  return useList('/identity/v3/users', 'users');
}

export function optionsOf(items: readonly Named[] = []): Option[] {
  return items.toSorted((a, b) => byName(a.name, b.name)).map(({ id, name }) => [id, name]);
}

/** `member` comes first, so that nobody becomes an admin by default. */
export function RoleField(): ReactNode {
  const { data: roles = [] } = useList<Named>('/identity/v3/roles', 'roles', { refetchInterval: false });
  const isMember = ({ name }: Named): boolean => name === 'member';
  const options = [
    ...optionsOf(roles.filter(isMember)),
    ...optionsOf(roles.filter((role) => !isMember(role))),
  ];
  return (
    <Select
      label="Role"
      name="role"
      required
      options={options}
      hint="An admin of any project can do everything in all of them."
    />
  );
}

export function grantPath(
  projectId: string,
  holder: 'users' | 'groups',
  holderId: string,
  roleId: string,
): string {
  return path`/identity/v3/projects/${projectId}/${holder}/${holderId}/roles/${roleId}`;
}

export function Enabled({ enabled }: { readonly enabled: boolean }): ReactNode {
  return <Status value={enabled ? 'enabled' : 'disabled'} />;
}

export function switching(kind: 'user' | 'project', { id, name, enabled }: User | Project): Action {
  const run = (): Promise<unknown> =>
    call('PATCH', path`/identity/v3/${kind}s/${id}`, { [kind]: { enabled: !enabled } });
  if (!enabled) return { label: 'Enable', run };
  return confirming('Disable', {
    title: `Disable ${name}?`,
    consequence: 'Its logins end at once. Its servers run on.',
    run,
  });
}
