import type { Reader, Transaction } from '../../platform/index.ts';
import { NamedTable } from '../entity-table.ts';
import { type Group, type IdentityTables, sql, type User } from '../schema.ts';

export type Membership = IdentityTables['group_members'];

export const groups = new NamedTable<Group>('user_groups', 'group');

export function membersOf(reader: Reader, groupId: string): Promise<User[]> {
  const userIds = sql(reader).selectFrom('group_members').select('user_id').where('group_id', '=', groupId);
  return sql(reader).selectFrom('users').selectAll().where('id', 'in', userIds).orderBy('id').execute();
}

export function listMemberships(reader: Reader, userId?: string): Promise<Membership[]> {
  const all = sql(reader).selectFrom('group_members').selectAll();
  return (userId === undefined ? all : all.where('user_id', '=', userId)).execute();
}

export async function insertMembership(tx: Transaction, membership: Membership): Promise<void> {
  await sql(tx)
    .insertInto('group_members')
    .values(membership)
    .onConflict((existing) => existing.doNothing())
    .execute();
}

export async function deleteMembership(tx: Transaction, membership: Membership): Promise<void> {
  await sql(tx)
    .deleteFrom('group_members')
    .where((row) => row.and(membership))
    .execute();
}
