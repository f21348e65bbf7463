import type { Static, TObject, TProperties } from 'typebox/type';
import {
  nullable,
  optional,
  pageLimit,
  pagingFields,
  parseBoolean,
  type RequestContext,
  strict,
  Type,
  withMarker,
} from '../platform/index.ts';
import { attributesOf } from './attributes.ts';
import { optionalFlag } from './changes.ts';
import type { Filter } from './entity-table.ts';
import type { Entity, Project, Role, User } from './schema.ts';

type CommonFilter = Filter<Pick<User, 'name' | 'domain_id' | 'enabled'>>;

export const LONGEST_USER_NAME = 255;
export const LONGEST_PROJECT_NAME = 64;

export const secretText = Type.String({ maxLength: 4096 });
export const newPasswordText = Type.String({ ...secretText, minLength: 1 });
export const queryText = optional(Type.String());
export const idField = optional(nullable(Type.String({ minLength: 1, maxLength: 255 })));
export const enabledField = optional(Type.Boolean());
export const descriptionField = optional(nullable(Type.String()));
export const optionsField = optional(strict({ immutable: optional(nullable(Type.Boolean())) }));

export function nameText(maxLength: number): Type.TString {
  return Type.String({ minLength: 1, maxLength, pattern: '\\S', description: 'a name: it is blank' });
}

/** A null takes an option away. */
export function immutableIn(options: Static<typeof optionsField> | undefined): boolean | undefined {
  return options?.immutable === null ? false : options?.immutable;
}

export function optionsView({ immutable }: Project | Role): object {
  return immutable ? { immutable: true } : {};
}

/** A query parameter that is on when it has no value, as in `?nocatalog`. */
export function querySwitch<Name extends string>(
  query: { [Key in Name]?: string },
  name: Name,
): boolean | undefined {
  const value = query[name];
  if (value === undefined) return undefined;
  return value === '' || parseBoolean(name, value);
}

export function listQuery<Filters extends TProperties>(
  filters: Filters,
): TObject<Filters & typeof pagingFields> {
  return strict({ ...filters, ...pagingFields });
}

/** The filters that most lists share, as columns. */
export function commonFilter(query: { name?: string; domain_id?: string; enabled?: string }): CommonFilter {
  return {
    name: query.name,
    domain_id: query.domain_id,
    enabled: optionalFlag(querySwitch(query, 'enabled')),
  };
}

export function listLinks({ origin, url }: RequestContext, nextMarker?: string): object {
  const next = nextMarker === undefined ? null : origin + withMarker(url, nextMarker);
  return { self: origin + url, previous: null, next };
}

export function urlOf({ baseUrl }: RequestContext, ...segments: string[]): string {
  return [baseUrl, 'v3', ...segments.map(encodeURIComponent)].join('/');
}

type ListRequest = RequestContext & { readonly query: { limit?: string; marker?: string } };

/** How one kind of entity goes on the wire, alone or in a list. */
export class View<Row extends Entity> {
  /** The resource's name in the singular, as bodies spell it. */
  readonly member: string;
  readonly #fields: (row: Row, request: RequestContext) => object;

  constructor(member: string, fields: (row: Row, request: RequestContext) => object) {
    this.member = member;
    this.#fields = fields;
  }

  one(request: RequestContext, row: Row, moreFields: object = {}): object {
    return { [this.member]: { ...this.#render(request, row), ...moreFields } };
  }

  /** The rows come in the order of their ids. With no limit all are sent, as Keystone's clients expect. */
  list(request: ListRequest, rows: readonly Row[]): object {
    const { limit, marker } = request.query;
    const rest = marker === undefined ? rows : rows.filter((row) => isAfter(row.id, marker));
    const page = limit === undefined ? rest : rest.slice(0, pageLimit(limit));
    return {
      [`${this.member}s`]: page.map((row) => this.#render(request, row)),
      links: listLinks(request, page.length < rest.length ? page.at(-1)?.id : undefined),
    };
  }

  #render(request: RequestContext, row: Row): object {
    return {
      description: '',
      ...attributesOf(row),
      id: row.id,
      links: { self: urlOf(request, `${this.member}s`, row.id) },
      ...this.#fields(row, request),
    };
  }
}

/** In byte order, as the database sorts. */
function isAfter(id: string, marker: string): boolean {
  return Buffer.compare(Buffer.from(id), Buffer.from(marker)) > 0;
}
