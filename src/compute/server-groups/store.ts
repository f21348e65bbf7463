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

export interface GroupFilter {
  /** With none, the groups of all projects. */
  readonly projectId: string | undefined;
  readonly limit: number;
  readonly offset: number;
}

export function findGroups(
  reader: Reader,
  { projectId, limit, offset }: GroupFilter,
): Promise<ServerGroup[]> {
  const all = sql(reader)
    .selectFrom('server_groups')
    .selectAll()
    .orderBy('number')
    .limit(limit)
    .offset(offset);
  return (projectId === undefined ? all : all.where('project_id', '=', projectId)).execute();
}

export async function countGroups(reader: Reader, projectId: string, userId?: string): Promise<number> {
  const all = sql(reader)
    .selectFrom('server_groups')
    .select(({ fn }) => fn.countAll<number>().as('count'))
    .where('project_id', '=', projectId);
  const query = userId === undefined ? all : all.where('user_id', '=', userId);
  return (await query.executeTakeFirstOrThrow()).count;
}

/** The ids of the servers that have not been deleted, by group. */
export async function membersOf(reader: Reader, groupIds: readonly string[]): Promise<Map<string, string[]>> {
  const members = new Map(groupIds.map((id): [string, string[]] => [id, []]));
  if (groupIds.length === 0) return members;
  const servers = sql(reader)
    .selectFrom('servers')
    .select(['id', 'group_id'])
    .where('group_id', 'in', groupIds)
    .where('deleted_at', 'is', null)
    .orderBy('number');
  for (const server of await servers.execute()) members.get(server.group_id ?? '')?.push(server.id);
  return members;
}

export function insertGroup(tx: Transaction, group: Omit<ServerGroup, 'number'>): Promise<ServerGroup> {
  return sql(tx).insertInto('server_groups').values(group).returningAll().executeTakeFirstOrThrow();
}

export async function deleteGroup(tx: Transaction, id: string): Promise<void> {
  await sql(tx).updateTable('servers').set({ group_id: null }).where('group_id', '=', id).execute();
  await sql(tx).deleteFrom('server_groups').where('id', '=', id).execute();
}
