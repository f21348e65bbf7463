import type { Reader, Transaction } from '../../platform/index.ts';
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
