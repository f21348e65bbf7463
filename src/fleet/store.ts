import type { Insertable, Selectable, Updateable } from 'kysely';
import type { Reader, Transaction } from '../platform/index.ts';
import { type HostTable, type JoinTokenRow, sql } from './schema.ts';

export type HostRow = Selectable<HostTable>;
export type HostChange = Updateable<HostTable>;

export function allHosts(reader: Reader): Promise<HostRow[]> {
  return sql(reader).selectFrom('hosts').selectAll().orderBy('number').execute();
}

export function findHost(
  reader: Reader,
  by: 'name' | 'secret_hash',
  value: string,
): Promise<HostRow | undefined> {
  return sql(reader).selectFrom('hosts').selectAll().where(by, '=', value).executeTakeFirst();
}

export function insertHost(tx: Transaction, row: Insertable<HostTable>): Promise<HostRow> {
  return sql(tx).insertInto('hosts').values(row).returningAll().executeTakeFirstOrThrow();
}

export function updateHost(tx: Transaction, id: string, change: HostChange): Promise<HostRow | undefined> {
  return sql(tx)
    .updateTable('hosts')
    .set((eb) => ({ ...change, revision: eb('revision', '+', 1) }))
    .where('id', '=', id)
    .returningAll()
    .executeTakeFirst();
}

export async function deleteHost(tx: Transaction, id: string): Promise<void> {
  await sql(tx).deleteFrom('hosts').where('id', '=', id).execute();
}

export function findJoinToken(reader: Reader, tokenHash: string): Promise<JoinTokenRow | undefined> {
  return sql(reader)
    .selectFrom('join_tokens')
    .selectAll()
    .where('token_hash', '=', tokenHash)
    .executeTakeFirst();
}

export async function insertJoinToken(tx: Transaction, row: JoinTokenRow): Promise<void> {
  await sql(tx).insertInto('join_tokens').values(row).execute();
}

export async function spendJoinToken(tx: Transaction, tokenHash: string, secretHash: string): Promise<void> {
  await sql(tx)
    .updateTable('join_tokens')
    .set({ spent_on: secretHash })
    .where('token_hash', '=', tokenHash)
    .execute();
}

export async function deleteJoinTokens(tx: Transaction, hostName: string): Promise<void> {
  await sql(tx).deleteFrom('join_tokens').where('host_name', '=', hostName).execute();
}

export async function deleteExpiredJoinTokens(tx: Transaction, now: number): Promise<void> {
  await sql(tx).deleteFrom('join_tokens').where('expires_at', '<=', now).execute();
}
