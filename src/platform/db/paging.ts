import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from 'kysely';
import { badRequest } from '../errors.ts';

export interface SortKey {
  /** A column name chosen by the program, never text from the request. */
  readonly column: string;
  readonly direction: 'asc' | 'desc';
}

export interface PageRequest {
  readonly limit: number;
  readonly marker: string | undefined;
  readonly sort: readonly SortKey[];
}

export interface Page<Item> {
  readonly items: Item[];
  readonly hasMore: boolean;
}

type Row = Record<string, unknown>;

interface Ordering extends SortKey {
  /** Null sorts before every value. Saying so costs the use of an index, so it is said only if needed. */
  readonly nullable: boolean;
}

/** Rows that do not sort before `value` in one column. */
function from({ column, direction, nullable }: Ordering, value: unknown): Expression<SqlBool> {
  const reference = sql.ref(column);
  if (direction === 'asc') return value === null ? sql`1 = 1` : sql`${reference} >= ${value}`;
  if (value === null) return sql`${reference} is null`;
  return nullable ? sql`(${reference} <= ${value} or ${reference} is null)` : sql`${reference} <= ${value}`;
}

function afterRow(sort: readonly Ordering[], row: Row): Expression<SqlBool> {
  const [key, ...rest] = sort;
  if (!key) return sql`1 = 0`;
  const value = row[key.column];
  const differs = sql`${sql.ref(key.column)} is distinct from ${value}`;
  return sql`(${from(key, value)} and (${differs} or ${afterRow(rest, row)}))`;
}

/**
 * Fetches the rows after the marker by their sort values, so that a page neither skips nor repeats rows
 * when others come and go. `findMarker` returns the marker's whole row, if the caller may see it.
 */
export async function fetchPage<Tables, From extends keyof Tables, Item>(
  query: SelectQueryBuilder<Tables, From, Item>,
  page: PageRequest,
  findMarker: (marker: string) => Promise<object | undefined>,
  uniqueColumn = 'id',
): Promise<Page<Item>> {
  const keys = [...page.sort];
  if (!keys.some((key) => key.column === uniqueColumn)) {
    keys.push({ column: uniqueColumn, direction: keys.at(-1)?.direction ?? 'asc' });
  }
  const neverNull = [uniqueColumn, 'created_at'];
  const sort = keys.map((key) => ({ ...key, nullable: !neverNull.includes(key.column) }));

  let paged = query;
  if (page.marker !== undefined) {
    const markerRow = await findMarker(page.marker);
    if (!markerRow) throw badRequest(`marker [${page.marker}] not found`);
    paged = paged.where(afterRow(sort, markerRow as Row));
  }
  for (const { column, direction, nullable } of sort) {
    paged = paged.orderBy(sql.ref(column), (order) => {
      if (!nullable) return order[direction]();
      return direction === 'asc' ? order.asc().nullsFirst() : order.desc().nullsLast();
    });
  }
  const rows = await paged.limit(page.limit + 1).execute();
  return { items: rows.slice(0, page.limit), hasMore: rows.length > page.limit };
}
