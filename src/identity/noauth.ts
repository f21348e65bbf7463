import type { Authenticator } from '../platform/index.ts';

/**
 * Believes the request. The token is `user` or `user:project`, `x-roles` lists the roles, and `x-project-id` or
 * `openstack-system-scope` gives another scope.
 */
export const believeHeaders: Authenticator = async (headers) => {
  const token = headers['x-auth-token']?.toString();
  if (!token) return undefined;
  const [userId = '', tokenProject = userId] = token.split(':');
  const usualRoles = userId === 'admin' ? 'admin' : '';
  const names = (headers['x-roles']?.toString() ?? usualRoles).toLowerCase().split(',');
  const roles = new Set(names.map((name) => name.trim()));
  if (headers['openstack-system-scope']) return { userId, scope: 'system', projectId: undefined, roles };
  const projectId = headers['x-project-id']?.toString() ?? tokenProject;
  return { userId, scope: 'project', projectId, roles };
};
