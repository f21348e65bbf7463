import {
  badRequest,
  flag,
  invalidField,
  optional,
  type PageRequest,
  pageLimit,
  pagingFields,
  parseBoolean,
  parseInstant,
  parseSort,
  type SortKey,
  Type,
  UNVERSIONED,
  validate,
  wholeNumberText,
} from '../../platform/index.ts';
import type { ImageRow } from '../schema.ts';
import { MEMBER_STATUSES, VISIBILITIES } from './image.ts';
import type { Comparison, Condition, ImageFilter } from './search.ts';

const DEFAULT_PAGE_SIZE = 25;
const MAX_FILTERS = 64;

const texts = Type.Array(Type.String());

/** Any other parameter is a filter, and may be repeated. */
export const listQuery = Type.Object(
  {
    ...pagingFields,
    sort: optional(Type.String()),
    sort_key: optional(texts),
    sort_dir: optional(texts),
    visibility: optional(Type.Enum([...VISIBILITIES, 'all'])),
    member_status: optional(Type.Enum([...MEMBER_STATUSES, 'all'])),
    os_hidden: optional(Type.String()),
  },
  { additionalProperties: texts },
);

type ListQuery = Type.Static<typeof listQuery>;

const SORT_COLUMNS = {
  name: 'name',
  status: 'status',
  container_format: 'container_format',
  disk_format: 'disk_format',
  size: 'size_bytes',
  id: 'id',
  created_at: 'created_at',
  updated_at: 'updated_at',
} satisfies Record<string, keyof ImageRow>;

const TIME_OPERATORS = new Map<string, Comparison>([
  ['eq', '='],
  ['neq', '!='],
  ['lt', '<'],
  ['lte', '<='],
  ['gt', '>'],
  ['gte', '>='],
]);

/** An item of an `in:` list: in quotes, where a backslash escapes, or bare. */
const LIST_ITEM = /(?:"((?:[^"\\]|\\.)*)"|([^",]*)),/gsy;

function listItems(field: string, list: string): string[] {
  const terminated = `${list},`;
  const matches = [...terminated.matchAll(LIST_ITEM)];
  if (matches.map(([whole]) => whole).join('') !== terminated) {
    throw invalidField(field, 'A quotation mark must enclose a whole item of the list.');
  }
  return matches.map(([, quoted, bare = '']) => quoted?.replace(/\\(.)/gs, '$1') ?? bare);
}

function textCondition(column: keyof ImageRow, text: string): Condition {
  if (text.startsWith('in:')) return { kind: 'oneOf', column, values: listItems(column, text.slice(3)) };
  if (text.startsWith('eq:')) return { kind: 'oneOf', column, values: [text.slice(3)] };
  // Only a name, such as `debian:12`, can have a colon of its own.
  if (column !== 'name' && text.includes(':')) throw invalidField(column, 'The operator must be in or eq.');
  return { kind: 'oneOf', column, values: [text] };
}

function timeCondition(column: keyof ImageRow, text: string): Condition {
  const [, operator = 'eq', time = ''] = /^(?:([a-z]+):)?(.*)$/s.exec(text) ?? [];
  const comparison = TIME_OPERATORS.get(operator);
  if (!comparison) {
    throw invalidField(column, `The operator must be one of ${[...TIME_OPERATORS.keys()].join(', ')}.`);
  }
  const instant = parseInstant(time);
  if (instant === undefined) throw invalidField(column, `'${time}' is not an ISO 8601 time.`);
  return { kind: 'second', column, comparison, value: Math.floor(instant / 1000) };
}

function conditionFor(field: string, text: string): Condition {
  const exactly = (column: keyof ImageRow): Condition => ({ kind: 'oneOf', column, values: [text] });
  const number = (column: keyof ImageRow, comparison: Comparison): Condition => {
    validate(wholeNumberText, UNVERSIONED, text, field);
    return { kind: 'number', column, comparison, value: Number(text) };
  };
  switch (field) {
    case 'id':
    case 'name':
    case 'status':
    case 'disk_format':
    case 'container_format':
      return textCondition(field, text);
    case 'created_at':
    case 'updated_at':
      return timeCondition(field, text);
    case 'owner':
      return exactly('owner');
    case 'checksum':
      return exactly('md5');
    case 'os_hash_value':
      return exactly('sha512');
    case 'os_hash_algo':
      // Every image with data has a SHA-512, and none has another.
      return { kind: 'number', column: 'size_bytes', comparison: text === 'sha512' ? '>=' : '<', value: 0 };
    case 'size':
      return number('size_bytes', '=');
    case 'size_min':
      return number('size_bytes', '>=');
    case 'size_max':
      return number('size_bytes', '<=');
    case 'virtual_size':
      return number('virtual_size_bytes', '=');
    case 'min_disk':
      return number('min_disk_gb', '=');
    case 'min_ram':
      return number('min_ram_mb', '=');
    case 'protected':
      return flagCondition('protected', parseBoolean(field, text));
    case 'tag':
      return { kind: 'tag', tag: text };
    case 'changes-since':
      throw invalidField(field, 'Version 2 of the API has updated_at in its place.');
    default:
      return { kind: 'property', name: field, value: text };
  }
}

function flagCondition(column: keyof ImageRow, value: boolean): Condition {
  return { kind: 'number', column, comparison: '=', value: flag(value) };
}

export function filterOf(query: ListQuery): ImageFilter {
  const conditions: Condition[] = [];
  for (const [field, values] of Object.entries(query)) {
    if (Object.hasOwn(listQuery.properties, field)) continue;
    for (const text of values) conditions.push(conditionFor(field, text));
  }
  if (conditions.length > MAX_FILTERS) throw badRequest(`A query may have at most ${MAX_FILTERS} filters.`);
  conditions.push(flagCondition('hidden', parseBoolean('os_hidden', query.os_hidden ?? false)));
  const memberStatus = query.member_status ?? 'accepted';
  return {
    visibility: query.visibility,
    memberStatus: memberStatus === 'all' ? undefined : memberStatus,
    conditions,
  };
}

function requestedSort({ sort, sort_key, sort_dir }: ListQuery): SortKey[] {
  if (sort === undefined) {
    const keys = sort_key ?? ['created_at'];
    const directions = sort_dir ?? [];
    if (directions.length > 1 && directions.length !== keys.length) {
      throw invalidField('sort_dir', 'Give one direction, or one for each key.');
    }
    return parseSort(keys, directions, SORT_COLUMNS, 'desc');
  }
  if (sort_key || sort_dir) throw invalidField('sort', 'It cannot be combined with sort_key or sort_dir.');
  return sort.split(',').flatMap((term) => {
    const [key = '', ...direction] = term.split(':').map((part) => part.trim());
    return parseSort([key], direction, SORT_COLUMNS, 'desc');
  });
}

export function pageOf(query: ListQuery): PageRequest {
  const requested = requestedSort(query);
  const keys = [...requested, { column: 'created_at', direction: requested.at(-1)?.direction ?? 'desc' }];
  const sort = keys.filter((key, index) => keys.findIndex(({ column }) => column === key.column) === index);
  return { limit: pageLimit(query.limit, DEFAULT_PAGE_SIZE), marker: query.marker, sort };
}
