import type { Insertable, Selectable, Updateable } from 'kysely';
import { fetchPage, type Page, type Reader, type Transaction } from '../../platform/index.ts';
import type { ChangeWindow } from '../servers/change-filters.ts';
import { type MigrationTable, sql } from './tables.ts';

export type Migration = Selectable<MigrationTable>;
export type OpenMove = Migration & { readonly source_id: string };

type Matchable = 'server_id' | 'kind' | 'status' | 'source_name' | 'user_id' | 'project_id';

export interface MigrationFilter extends ChangeWindow {
  readonly equal: Partial<Record<Matchable, string | undefined>>;
  /** At either end. */
  readonly hostName: string | undefined;
  readonly limit: number;
  readonly marker: string | undefined;
}

export async function insertMigration(tx: Transaction, row: Insertable<MigrationTable>): Promise<void> {
  await sql(tx).insertInto('server_migrations').values(row).execute();
}

export async function updateMigration(
  tx: Transaction,
  id: string,
  now: number,
  change: Updateable<MigrationTable>,
): Promise<void> {
  await sql(tx)
    .updateTable('server_migrations')
    .set({ ...change, updated_at: now })
    .where('id', '=', id)
    .execute();
}

export function findOpenMove(reader: Reader, serverId: string): Promise<OpenMove | undefined> {
  return sql(reader)
    .selectFrom('server_migrations')
    .selectAll()
    .where('server_id', '=', serverId)
    .where('source_id', 'is not', null)
    .$narrowType<{ source_id: string }>()
    .executeTakeFirst();
}

/** For a server whose state or task says that it has one. */
export async function requireOpenMove(reader: Reader, serverId: string): Promise<OpenMove> {
  const move = await findOpenMove(reader, serverId);
  if (!move) throw new Error(`Server ${serverId} is moving, but has no open migration.`);
  return move;
}

export async function hasOpenMoves(reader: Reader, hostId: string): Promise<boolean> {
  const moves = sql(reader)
    .selectFrom('server_migrations')
    .select('id')
    .where('source_id', 'is not', null)
    .where((eb) => eb('source_id', '=', hostId).or('destination_id', '=', hostId));
  return (await moves.limit(1).executeTakeFirst()) !== undefined;
}

export function migrationsOf(reader: Reader, serverId: string): Promise<Migration[]> {
  return sql(reader).selectFrom('server_migrations').selectAll().where('server_id', '=', serverId).execute();
}

/** Newest first. */
export function listMigrations(reader: Reader, filter: MigrationFilter): Promise<Page<Migration>> {
  const { hostName, changedSince, changedBefore, limit, marker } = filter;
  const all = sql(reader).selectFrom('server_migrations').selectAll();
  let query = all;
  for (const [column, value] of Object.entries(filter.equal)) {
    if (value !== undefined) query = query.where(column as Matchable, '=', value);
  }
  if (hostName !== undefined) {
    query = query.where((eb) => eb('source_name', '=', hostName).or('destination_name', '=', hostName));
  }
  if (changedSince !== undefined) query = query.where('updated_at', '>=', changedSince);
  if (changedBefore !== undefined) query = query.where('updated_at', '<=', changedBefore);
  const page = { limit, marker, sort: [{ column: 'number', direction: 'desc' as const }] };
  return fetchPage(query, page, (id) => all.where('id', '=', id).executeTakeFirst(), 'number');
}
