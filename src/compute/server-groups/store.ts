import type { Selectable } from 'kysely';
import type { Reader, Transaction } from '../../platform/index.ts';
import { type ServerGroupTable, sql } from './tables.ts';

export type ServerGroup = Selectable<ServerGroupTable>;

export function findGroup(reader: Reader, id: string): Promise<ServerGroup | undefined> {
  return sql(reader).selectFrom('server_groups').selectAll().where('id', '=', id).executeTakeFirst();
}

/** Members are placed one at a time under this lock. It comes after the server's, and before any quota or network. */
export async function lockGroupOf(
  tx: Transaction,
  server: { readonly group_id?: string | null },
): Promise<void> {
  if (server.group_id) await tx.lock('server-group', server.group_id);
}
