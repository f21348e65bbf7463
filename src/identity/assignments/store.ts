import { type Expression, sql as rawSql, type SqlBool } from 'kysely';
import type { Reader, Transaction } from '../../platform/index.ts';
import type { Filter } from '../entity-table.ts';
import { type Assignment, sql } from '../schema.ts';

export async function insertAssignment(tx: Transaction, assignment: Assignment): Promise<void> {
  await sql(tx)
    .insertInto('role_assignments')
    .values(assignment)
    .onConflict((existing) => existing.doNothing())
    .execute();
}

/** The user's own assignments, and those of the user's groups. */
export function assignmentsHeldBy(reader: Reader, userId: string): Promise<Assignment[]> {
  const groupIds = sql(reader).selectFrom('group_members').select('group_id').where('user_id', '=', userId);
  return sql(reader)
    .selectFrom('role_assignments')
    .selectAll()
    .where((row) => row.or([row('user_id', '=', userId), row('group_id', 'in', groupIds)]))
    .orderBy('role_id')
    .execute();
}

export function listAssignments(reader: Reader, filter: Filter<Assignment>): Promise<Assignment[]> {
  return sql(reader)
    .selectFrom('role_assignments')
    .selectAll()
    .where((row) => row.and(filter))
    .orderBy('role_id')
    .execute();
}

export async function deleteAssignment(tx: Transaction, assignment: Assignment): Promise<void> {
  await sql(tx)
    .deleteFrom('role_assignments')
    .where((row) => row.and(assignment))
    .execute();
}

function hasNoAssignment(userColumn: string, targetColumn: string): Expression<SqlBool> {
  const user = rawSql.ref(userColumn);
  return rawSql`not exists (
    select 1 from role_assignments held
    where held.target_id is not distinct from ${rawSql.ref(targetColumn)}
      and (held.user_id = ${user}
        or held.group_id in (select group_id from group_members where group_members.user_id = ${user})))`;
}

/**
 * Call after taking assignments away. Tokens and credentials have no more roles than their users, so
 * these have already stopped working. Deleting them keeps a later assignment from reviving them.
 */
export async function deleteRolelessAccess(tx: Transaction): Promise<void> {
  await sql(tx)
    .deleteFrom('application_credentials')
    .where(hasNoAssignment('application_credentials.user_id', 'application_credentials.project_id'))
    .execute();
  await sql(tx)
    .deleteFrom('auth_tokens')
    .where('scope', '<>', 'unscoped')
    .where(hasNoAssignment('auth_tokens.user_id', 'auth_tokens.target_id'))
    .execute();
}
