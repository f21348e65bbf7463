import {
  badRequest,
  invalidField,
  optional,
  type Page,
  type PageRequest,
  pageLimit,
  pagingFields,
  parseBoolean,
  parseSort,
  Type,
  withMarker,
} from '../../platform/index.ts';
import {
  checkSearchable,
  chosenFields,
  type Identified,
  type Request,
  type Resource,
  viewer,
} from './resource.ts';
import { refuseAhead } from './versions.ts';
import { readUuid } from './wire.ts';

const COMMON_SORT_COLUMNS = { id: 'number', uuid: 'id', created_at: 'created_at', updated_at: 'updated_at' };

/** Spread into a list's query schema. */
export const listFields = {
  ...pagingFields,
  sort_key: optional(Type.String()),
  sort_dir: optional(Type.String()),
  fields: optional(Type.String()),
  detail: optional(Type.String()),
};

export type ListRequest = Request & {
  readonly query: { readonly [Name in keyof typeof listFields]?: string };
};

function pageRequest<Item>(resource: Resource<Item>, request: ListRequest): PageRequest {
  const { limit, marker, sort_key: key = 'id', sort_dir: direction = 'asc' } = request.query;
  if (Number(limit) === 0) throw invalidField('limit', 'It must be positive.');
  refuseAhead(request.version, resource.since, [key]);
  checkSearchable(resource, request, [key]);
  const sort = parseSort([key], [direction], { ...COMMON_SORT_COLUMNS, ...resource.sortColumns }, 'asc');
  return { limit: pageLimit(limit), marker: readUuid(marker), sort };
}

function listedFields<Item>(
  resource: Resource<Item>,
  request: ListRequest,
  isDetailPath: boolean,
): readonly string[] | undefined {
  const { fields, detail } = request.query;
  if (detail !== undefined && !request.version.atLeast('1.43')) {
    throw invalidField('detail', 'It needs API version 1.43 or later.');
  }
  const inDetail = isDetailPath || parseBoolean('detail', detail ?? false);
  if (fields === undefined) return inDetail ? undefined : resource.summary;
  if (inDetail) throw badRequest('A list cannot be asked for both in detail and with some fields.');
  return chosenFields(resource, request, fields);
}

/** Answers a list. As upstream, a full page has a `next` even if nothing follows it. */
export async function list<Item extends Identified>(
  resource: Resource<Item>,
  request: ListRequest,
  fetch: (page: PageRequest) => Promise<Page<Item>>,
  isDetailPath = false,
): Promise<object> {
  checkSearchable(resource, request, Object.keys(request.query));
  const view = viewer(resource, request, listedFields(resource, request, isDetailPath));
  const page = pageRequest(resource, request);
  const { items } = await fetch(page);
  const last = items[page.limit - 1];
  return {
    [resource.collection]: items.map(view),
    ...(last && { next: request.origin + withMarker(request.url, last.id) }),
  };
}

/** A collection, and the same under `/detail`. */
export function inBothForms<Result>(make: (suffix: '' | '/detail', inDetail: boolean) => Result[]): Result[] {
  return [...make('', false), ...make('/detail', true)];
}
