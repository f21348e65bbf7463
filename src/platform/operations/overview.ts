import { sql as rawSql } from 'kysely';
import { type Reader, tablesOf } from '../db/database.ts';
import { fetchPage, type Page } from '../db/paging.ts';
import type { OperationRow } from './store.ts';

const sql = tablesOf<{ operations: OperationRow }>();

export const SHOWN_OPERATION_STATUSES = ['running', 'failed'] as const;

export type ShownOperationStatus = (typeof SHOWN_OPERATION_STATUSES)[number];

/** Never the state, which may hold a secret. */
const SHOWN_COLUMNS = [
  'id',
  'kind',
  'subject',
  'status',
  'step',
  'attempts',
  'next_attempt_at',
  'error',
  'created_at',
  'updated_at',
] as const;

export type ShownOperation = Pick<OperationRow, (typeof SHOWN_COLUMNS)[number]>;

export interface OperationFilter {
  readonly status?: ShownOperationStatus | undefined;
  readonly kind?: string | undefined;
  readonly subject?: string | undefined;
  readonly updatedSince?: number | undefined;
}

interface Paging {
  readonly limit: number;
  readonly marker: string | undefined;
}

function pageWithStatus(
  reader: Reader,
  status: ShownOperationStatus,
  { kind, subject, updatedSince }: OperationFilter,
  paging: Paging,
): Promise<Page<ShownOperation>> {
  const shown = sql(reader).selectFrom('operations').select(SHOWN_COLUMNS);
  let query = shown.where('status', '=', rawSql.lit(status));
  if (kind !== undefined) query = query.where('kind', '=', kind);
  if (subject !== undefined) query = query.where('subject', '=', subject);
  if (updatedSince !== undefined) query = query.where('updated_at', '>=', updatedSince);
  const sort = [{ column: 'created_at', direction: 'desc' }] as const;
  // An operation that has ended since the last page still marks its place.
  return fetchPage(query, { ...paging, sort }, (id) => shown.where('id', '=', id).executeTakeFirst());
}

function newestFirst(a: ShownOperation, b: ShownOperation): number {
  return b.created_at - a.created_at || (a.id < b.id ? 1 : -1);
}

/** Each status is read by itself, from its partial index, so the operations that are done cost nothing. */
export async function listOperations(
  reader: Reader,
  filter: OperationFilter,
  paging: Paging,
): Promise<Page<ShownOperation>> {
  const pages: Page<ShownOperation>[] = [];
  for (const status of filter.status ? [filter.status] : SHOWN_OPERATION_STATUSES) {
    pages.push(await pageWithStatus(reader, status, filter, paging));
  }
  const merged = pages.flatMap((page) => page.items).sort(newestFirst);
  const hasMore = merged.length > paging.limit || pages.some((page) => page.hasMore);
  return { items: merged.slice(0, paging.limit), hasMore };
}

export interface OperationCounts {
  /** `retrying` counts those whose current step has thrown. */
  readonly running: readonly { kind: string; count: number; retrying: number; oldest_at: number }[];
  readonly failed: readonly { kind: string; count: number; latest_at: number }[];
}

export async function countOperations(reader: Reader): Promise<OperationCounts> {
  const running = `select kind, count(*) as "count", count(nullif(attempts, 0)) as retrying,
    min(created_at) as oldest_at from operations where status = 'running' group by kind`;
  const failed = `select kind, count(*) as "count", max(updated_at) as latest_at
    from operations where status = 'failed' group by kind`;
  return { running: await reader.run(running, []), failed: await reader.run(failed, []) };
}
