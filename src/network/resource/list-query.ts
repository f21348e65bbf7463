import type { Expression, SqlBool } from 'kysely';
import {
  authorize,
  type Caller,
  flag,
  invalidField,
  optional,
  type Page,
  pageLimit,
  pagingFields,
  parseBoolean,
  parseInstant,
  parseSort,
  type RequestContext,
  type Rule,
  type SortKey,
  strict,
  Type,
  withMarker,
} from '../../platform/index.ts';
import { type Filter, type Listing, negated } from './store.ts';
import { hasTags } from './tags.ts';

type Value = string | number;

/** A field that a list can be filtered and sorted by. */
export interface Attribute {
  /** The default is the field's own name. */
  readonly column?: string;
  /** For a field that has no column, because it is the same in every row. */
  readonly constant?: Value | null;
  /** Turns a filter's text into what is stored. */
  readonly parse?: (field: string, text: string) => Value;
  /** For a filter that is no test of equality. Nothing is sorted by it. */
  readonly condition?: (field: string, texts: readonly string[]) => Expression<SqlBool>;
  /** Callers who may not see the field may not probe it either. */
  readonly rule?: Rule;
}

export type Attributes = Readonly<Record<string, Attribute>>;

export function asFlag(field: string, text: string): Value {
  return flag(parseBoolean(field, text));
}

export function asInteger(field: string, text: string): Value {
  if (!/^\d{1,9}$/.test(text)) throw invalidField(field, `'${text}' is not a whole number.`);
  return Number(text);
}

export const standardAttributes: Attributes = {
  id: {},
  name: {},
  description: {},
  project_id: {},
  tenant_id: { column: 'project_id' },
  revision_number: { parse: asInteger },
  tags: { condition: (field, texts) => hasTags(field, texts, 'all') },
  'tags-any': { condition: (field, texts) => hasTags(field, texts, 'any') },
  'not-tags': { condition: (field, texts) => negated(hasTags(field, texts, 'all')) },
  'not-tags-any': { condition: (field, texts) => negated(hasTags(field, texts, 'any')) },
};

export const repeatable = optional(Type.Array(Type.String()));

const commonFields = {
  ...pagingFields,
  page_reverse: optional(Type.String()),
  fields: repeatable,
  sort_key: repeatable,
  sort_dir: repeatable,
  changed_since: optional(Type.String({ format: 'date-time' })),
};

type QuerySchema = Type.TObject<typeof commonFields>;
export type ListQuery = Type.Static<QuerySchema>;

export function listQuerySchema(filterNames: readonly string[]): QuerySchema {
  return strict({ ...Object.fromEntries(filterNames.map((name) => [name, repeatable])), ...commonFields });
}

export function filterValues(query: ListQuery, name: string): string[] {
  return (query as Record<string, string[] | undefined>)[name] ?? [];
}

function readFilter(name: string, attribute: Attribute, texts: readonly string[]): Filter[] {
  const values = texts.map((text) => attribute.parse?.(name, text) ?? text);
  if (attribute.constant === undefined) return [{ column: attribute.column ?? name, values }];
  return values.some((value) => value === attribute.constant) ? [] : [{ column: 'id', values: [] }];
}

function readSort(attributes: Attributes, query: ListQuery): SortKey[] {
  const columns: Record<string, string> = { created_at: 'created_at', updated_at: 'updated_at' };
  for (const [name, attribute] of Object.entries(attributes)) {
    if (!attribute.condition) columns[name] = attribute.column ?? name;
  }
  const keys = parseSort(query.sort_key ?? [], query.sort_dir ?? [], columns, 'asc');

  const sort = new Map<string, SortKey>();
  for (const key of [...keys, { column: 'id', direction: 'asc' } as const]) {
    const decidesNothing = sort.has(key.column) || attributes[key.column]?.constant !== undefined;
    if (!decidesNothing) sort.set(key.column, key);
  }
  return [...sort.values()];
}

export function readListing(caller: Caller, attributes: Attributes, query: ListQuery): Listing {
  const filters: Filter[] = [];
  const conditions: Expression<SqlBool>[] = [];
  for (const [name, attribute] of Object.entries(attributes)) {
    const texts = filterValues(query, name);
    const isUsed = texts.length > 0 || query.sort_key?.includes(name);
    if (isUsed && attribute.rule) authorize(caller, attribute.rule);
    if (texts.length === 0) continue;
    if (attribute.condition) conditions.push(attribute.condition(name, texts));
    else filters.push(...readFilter(name, attribute, texts));
  }
  return {
    filters,
    conditions,
    changedSince: query.changed_since === undefined ? undefined : parseInstant(query.changed_since),
    page: { limit: pageLimit(query.limit), marker: query.marker, sort: readSort(attributes, query) },
    backwards: parseBoolean('page_reverse', query.page_reverse ?? false),
  };
}

/** Links to the pages on either side, where there are any. */
export function pageLinks(
  request: RequestContext,
  listing: Listing,
  page: Page<{ id: string }>,
): { rel: string; href: string }[] {
  const cameFromMarker = listing.page.marker !== undefined;
  const hasNext = listing.backwards ? cameFromMarker : page.hasMore;
  const hasPrevious = listing.backwards ? page.hasMore : cameFromMarker;
  const link = (rel: 'next' | 'previous', marker: string): { rel: string; href: string } => {
    const url = new URL(withMarker(request.url, marker), 'http://localhost');
    if (rel === 'next') url.searchParams.delete('page_reverse');
    else url.searchParams.set('page_reverse', 'True');
    return { rel, href: request.origin + url.pathname + url.search };
  };

  const [first, last] = [page.items[0], page.items.at(-1)];
  const links = [];
  if (hasNext && last) links.push(link('next', last.id));
  if (hasPrevious && first) links.push(link('previous', first.id));
  return links;
}
