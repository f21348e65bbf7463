import type { Authenticator } from '../platform/index.ts';

/** Believes the request: the token is `user` or `user:project`, and `x-roles` lists the roles. */
export const believeHeaders: Authenticator = async (headers) => {
  const token = headers['x-auth-token']?.toString();
  if (!token) return undefined;
  const [userId = '', projectId = userId] = token.split(':');
  const usualRoles = userId === 'admin' ? 'admin' : '';
  const names = (headers['x-roles']?.toString() ?? usualRoles).toLowerCase().split(',');
  const roles = new Set(names.map((name) => name.trim()));
  return { userId, scope: 'project', projectId, roles };
};
