import type { Grant } from '../../access.ts';
import type { Access } from '../api.ts';

const HOLDERS: Readonly<Record<Grant, string>> = {
  admin: 'an admin',
  service: 'a service',
  'project-admin': 'an admin whose token is scoped to a project',
  'project-service': 'a service whose token is scoped to a project',
  member: 'a member of the project concerned',
  reader: 'a reader of the project concerned',
  self: 'the user concerned',
  authenticated: 'anyone with a token',
};

export const SECURITY_SCHEMES = {
  token: { type: 'apiKey', in: 'header', name: 'X-Auth-Token', description: 'A Keystone token.' },
};

export function securityFor(access: Access): object[] {
  return access === 'public' ? [] : [{ token: [] }];
}

/** Who may call, in words and for programs. */
export function callersOf(access: Access): { description: string; 'x-berth-access': Access } {
  const description =
    access === 'public'
      ? 'It is open to all, or checks a credential of its own.'
      : `For ${access.grants.map((grant) => HOLDERS[grant]).join(', or ')}.`;
  return { description, 'x-berth-access': access };
}
