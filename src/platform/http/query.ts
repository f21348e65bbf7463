import type { Page, SortKey } from '../db/paging.ts';
import { invalidField } from '../errors.ts';
import type { RequestContext } from './api.ts';
import { optional, Type } from './schema.ts';

export const MAX_PAGE_SIZE = 1000;

export const wholeNumberText = Type.String({ pattern: '^[0-9]{1,15}$', description: 'a whole number' });

/** Spread into a list's query schema. */
export const pagingFields = { limit: optional(wholeNumberText), marker: optional(Type.String()) };

/** No limit, or zero, asks for the default. */
export function pageLimit(limit: string | undefined, fallback = MAX_PAGE_SIZE): number {
  return Math.min(Number(limit ?? 0) || fallback, MAX_PAGE_SIZE);
}

/** For a list in memory that is scrolled rather than paged through. */
export const sliceFields = { limit: optional(wholeNumberText), offset: optional(wholeNumberText) };

export function sliceOf<Item>(
  items: readonly Item[],
  { limit, offset }: { readonly limit?: string; readonly offset?: string },
  usualLimit = items.length,
): Item[] {
  const first = Number(offset ?? 0);
  return items.slice(first, first + Number(limit ?? usualLimit));
}

/** Pairs sort keys with directions. `columns` maps each key that the API allows to its column. */
export function parseSort(
  keys: readonly string[],
  directions: readonly string[],
  columns: Readonly<Record<string, string>>,
  defaultDirection: SortKey['direction'],
): SortKey[] {
  if (directions.length > keys.length) throw invalidField('sort_dir', 'There are more directions than keys.');
  return keys.map((key, index) => {
    const column = Object.hasOwn(columns, key) ? columns[key] : undefined;
    if (column === undefined) {
      throw invalidField('sort_key', `'${key}' is not one of ${Object.keys(columns).join(', ')}.`);
    }
    const direction = directions[index] ?? directions[0] ?? defaultDirection;
    if (direction !== 'asc' && direction !== 'desc') {
      throw invalidField('sort_dir', `'${direction}' is neither asc nor desc.`);
    }
    return { column, direction };
  });
}

/** The request's own path and query, with another marker or with none. */
export function withMarker(url: string, marker: string | undefined): string {
  const { pathname, searchParams } = new URL(url, 'http://localhost');
  if (marker === undefined) searchParams.delete('marker');
  else searchParams.set('marker', marker);
  return searchParams.size > 0 ? `${pathname}?${searchParams}` : pathname;
}

/** `{ servers_links: [...] }` when there is a next page, as Nova writes it. */
export function nextLinks<Item>(
  collection: string,
  request: RequestContext,
  page: Page<Item>,
  markerOf: (item: Item) => string,
): Record<string, { rel: 'next'; href: string }[]> {
  const last = page.items.at(-1);
  if (!page.hasMore || last === undefined) return {};
  const href = request.origin + withMarker(request.url, markerOf(last));
  return { [`${collection}_links`]: [{ rel: 'next', href }] };
}

/** Reads the spellings of yes and no that OpenStack clients send. */
export function parseBoolean(field: string, value: string | boolean): boolean {
  const text = String(value).toLowerCase();
  if (['1', 't', 'true', 'on', 'y', 'yes'].includes(text)) return true;
  if (['0', 'f', 'false', 'off', 'n', 'no'].includes(text)) return false;
  throw invalidField(field, `'${value}' is neither true nor false.`);
}
