import {
  type Expression,
  type RawBuilder,
  sql as rawSql,
  type SelectQueryBuilder,
  type SqlBool,
} from 'kysely';
import { type Clock, fetchPage, type Page, type PageRequest, type SortKey } from '../../platform/index.ts';

export interface Filter {
  /** A column name chosen by the program. */
  readonly column: string;
  /** A row passes with any of them. */
  readonly values: readonly (string | number)[];
}

export interface Listing {
  readonly filters: readonly Filter[];
  readonly conditions: readonly Expression<SqlBool>[];
  readonly changedSince: number | undefined;
  readonly page: PageRequest;
  /** Asks for the page before the marker. Its rows still come in the order of the sort. */
  readonly backwards: boolean;
}

function reversed({ column, direction }: SortKey): SortKey {
  return { column, direction: direction === 'asc' ? 'desc' : 'asc' };
}

export async function fetchListing<Tables, From extends keyof Tables, Row>(
  visible: SelectQueryBuilder<Tables, From, Row>,
  { filters, conditions, changedSince, page, backwards }: Listing,
  findMarker: (id: string) => Promise<object>,
): Promise<Page<Row>> {
  let query = visible;
  for (const { column, values } of filters) {
    query = query.where(
      values.length > 0
        ? rawSql<boolean>`${rawSql.ref(column)} in (${rawSql.join(values)})`
        : rawSql<boolean>`1 = 0`,
    );
  }
  for (const condition of conditions) query = query.where(condition);
  if (changedSince !== undefined) query = query.where(rawSql<boolean>`updated_at >= ${changedSince}`);
  if (!backwards) return fetchPage(query, page, findMarker);
  const { items, hasMore } = await fetchPage(query, { ...page, sort: page.sort.map(reversed) }, findMarker);
  return { items: items.reverse(), hasMore };
}

export function negated(condition: Expression<SqlBool>): Expression<SqlBool> {
  return rawSql`not ${condition}`;
}

/** Spread into every update of a resource. */
export function nextRevision(clock: Clock): { updated_at: number; revision_number: RawBuilder<number> } {
  return { updated_at: clock.now(), revision_number: rawSql<number>`revision_number + 1` };
}
