import type { Transaction } from '../../platform/index.ts';
import { loadRoleGraph } from '../roles/store.ts';
import { type Assignment, sql } from '../schema.ts';
import { assignmentsHeldBy } from './store.ts';

type RolesHeld = (userId: string, targetId: string | null) => Promise<string[]>;

async function rolesHeldIn(tx: Transaction): Promise<RolesHeld> {
  const graph = await loadRoleGraph(tx);
  const byUser = new Map<string, Assignment[]>();
  return async (userId, targetId) => {
    const held = byUser.get(userId) ?? (await assignmentsHeldBy(tx, userId));
    byUser.set(userId, held);
    return graph.heldOn(targetId, held).map((role) => role.id);
  };
}

async function trimCredentials(tx: Transaction, rolesHeld: RolesHeld): Promise<void> {
  const delegations = await sql(tx)
    .selectFrom('credential_roles')
    .innerJoin('application_credentials', 'id', 'credential_id')
    .select(['credential_id', 'role_id', 'user_id', 'project_id'])
    .execute();
  for (const { credential_id, role_id, user_id, project_id } of delegations) {
    if ((await rolesHeld(user_id, project_id)).includes(role_id)) continue;
    await sql(tx)
      .deleteFrom('credential_roles')
      .where((row) => row.and({ credential_id, role_id }))
      .execute();
  }
  const withRoles = sql(tx).selectFrom('credential_roles').select('credential_id');
  await sql(tx).deleteFrom('application_credentials').where('id', 'not in', withRoles).execute();
}

async function deleteRolelessTokens(tx: Transaction, rolesHeld: RolesHeld): Promise<void> {
  const scopes = await sql(tx)
    .selectFrom('auth_tokens')
    .select(['user_id', 'scope', 'target_id'])
    .distinct()
    .where('scope', '<>', 'unscoped')
    .execute();
  for (const scope of scopes) {
    if ((await rolesHeld(scope.user_id, scope.target_id)).length > 0) continue;
    await sql(tx)
      .deleteFrom('auth_tokens')
      .where((row) => row.and(scope))
      .execute();
  }
}

/**
 * Call after any change that can take a role from a user. Tokens and credentials have no more roles than
 * their users, so what this deletes has already stopped working. Deleting it keeps a later grant from reviving it.
 */
export async function deleteLostAccess(tx: Transaction): Promise<void> {
  const rolesHeld = await rolesHeldIn(tx);
  await trimCredentials(tx, rolesHeld);
  await deleteRolelessTokens(tx, rolesHeld);
}
