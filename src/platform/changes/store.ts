import { type Generated, sql as rawSql, type Selectable } from 'kysely';
import { insertRows } from '../db/batches.ts';
import { type Reader, type Transaction, tablesOf } from '../db/database.ts';
import type { ModuleMigrations } from '../db/migrations.ts';
import { fetchPage, type Page } from '../db/paging.ts';

interface ChangeTable {
  id: Generated<number>;
  created_at: number;
  request_id: string;
  /** Null for an agent that joins. */
  user_id: string | null;
  project_id: string | null;
  address: string;
  method: string;
  path: string;
  action: string | null;
  /** The ids of what the request made, with spaces between them. */
  made: string;
  /** The status of an error that ended the request after it had committed something. */
  failed_with: number | null;
}

export type ChangeRow = Selectable<ChangeTable>;
export type NewChange = Omit<ChangeRow, 'id' | 'failed_with'>;

export interface ChangeFilter {
  readonly equal: Partial<Pick<ChangeRow, 'user_id' | 'project_id' | 'address' | 'method' | 'request_id'>>;
  /** Text in the path, or in the id of something that was made. */
  readonly about: string | undefined;
  readonly since: number | undefined;
  readonly before: number | undefined;
}

const sql = tablesOf<{ changes: ChangeTable }>();

/** It has no index on a random value, which would cost each commit another page. */
export const changeMigrations: ModuleMigrations = {
  module: 'changes',
  migrations: [
    {
      number: 1,
      sql: `
        create table changes (
          id serial primary key,
          created_at bigint not null,
          request_id text not null,
          user_id text,
          project_id text,
          address text not null,
          method text not null,
          path text not null,
          action text,
          made text not null,
          failed_with integer
        );
        create index changes_created on changes (created_at);`,
    },
  ],
};

const COLUMNS = [
  'created_at',
  'request_id',
  'user_id',
  'project_id',
  'address',
  'method',
  'path',
  'action',
  'made',
] as const;
const INSERT = `insert into changes (${COLUMNS.join(', ')})`;

export function insertChanges(tx: Transaction, changes: readonly NewChange[]): Promise<void> {
  const rows = changes.map((change) => COLUMNS.map((column) => change[column]));
  return insertRows(tx, INSERT, rows);
}

export async function markFailed(tx: Transaction, change: NewChange, status: number): Promise<void> {
  await sql(tx)
    .updateTable('changes')
    .set({ failed_with: status })
    .where('created_at', '=', change.created_at)
    .where('request_id', '=', change.request_id)
    .execute();
}

/** Newest first. A marker is only a position, so it still works once its row has been pruned. */
export function listChanges(
  reader: Reader,
  { equal, about, since, before }: ChangeFilter,
  limit: number,
  marker: string | undefined,
): Promise<Page<ChangeRow>> {
  let query = sql(reader).selectFrom('changes').selectAll();
  for (const [column, value] of Object.entries(equal)) {
    if (value !== undefined) query = query.where(column as keyof typeof equal, '=', value);
  }
  if (since !== undefined) query = query.where('created_at', '>=', since);
  if (before !== undefined) query = query.where('created_at', '<', before);
  if (about !== undefined) {
    // The engines' `like` differ on case, and they name their search for text differently.
    const named = rawSql`path || ' ' || made`;
    query = query.where(rawSql<boolean>`replace(${named}, ${about}, '') != ${named}`);
  }
  const sort = [{ column: 'id', direction: 'desc' }] as const;
  return fetchPage(query, { limit, marker, sort }, async (id) => ({ id: Number(id) }));
}
