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

/** The users with a role on the project, their own or through a group. */
export async function usersWithRolesOn(reader: Reader, projectId: string): Promise<Set<string | null>> {
  const rows = await sql(reader)
    .selectFrom('role_assignments')
    .leftJoin('group_members', 'group_members.group_id', 'role_assignments.group_id')
    .select(['role_assignments.user_id as direct', 'group_members.user_id as member'])
    .where('target_id', '=', projectId)
    .execute();
  return new Set(rows.map(({ direct, member }) => direct ?? member));
}
