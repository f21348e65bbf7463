import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  type Caller,
  invalidField,
  optional,
  Reply,
  type RequestContext,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Stamped } from '../records.ts';
import { existsIn, refuseAhead, requireVersion, type Since } from './versions.ts';
import { linksTo, timeOf, urlOf, withoutSecrets } from './wire.ts';

export type Request = RequestContext & { readonly caller: Caller };

export type Getters<Item> = Readonly<Record<string, (item: Item, request: Request) => unknown>>;

/** How one kind of object looks on the wire. Showing, listing, sorting and patching all follow from it. */
export interface Resource<Item> {
  /** In paths, and as the key of a list. */
  readonly collection: string;
  readonly fields: Getters<Item>;
  readonly since: Since;
  /** What a plain list shows. The default is everything. */
  readonly summary?: readonly string[];
  /** The column of each sort key but those that all resources have. */
  readonly sortColumns: Readonly<Record<string, string>>;
  /** Fields in which secrets are masked. */
  readonly masked?: readonly string[];
  /** Fields that only an admin sees, each with what others get in its place. */
  readonly withheld?: Readonly<Record<string, unknown>>;
}

export interface Identified {
  readonly id: string;
}

export const STAMPED_FIELDS: Getters<Stamped> = {
  uuid: (item) => item.id,
  extra: (item) => item.extra,
  created_at: (item) => timeOf(item.created_at),
  updated_at: (item) => timeOf(item.updated_at),
};

export const showQuery = strict({ fields: optional(Type.String()) });

/** Getters for the fields that have the same name on the wire. */
export function plainFields<Item>(...names: (keyof Item & string)[]): Getters<Item> {
  return Object.fromEntries(names.map((name) => [name, (item: Item) => item[name]]));
}

export function sameColumns(...names: string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, name]));
}

/** A filter or an order would give a withheld field away. */
export function checkSearchable<Item>(
  resource: Resource<Item>,
  request: Request,
  names: readonly string[],
): void {
  if (names.some((name) => Object.hasOwn(resource.withheld ?? {}, name))) {
    authorize(request.caller, policy.node.readAll);
  }
}

/** Reads the `fields` of a query. */
export function chosenFields<Item>(resource: Resource<Item>, request: Request, list: string): string[] {
  requireVersion(request.version, '1.8', "'fields'");
  const names = list.split(',').map((name) => name.trim().toLowerCase());
  refuseAhead(request.version, resource.since, names);
  const unknown = names.filter((name) => name !== 'links' && !Object.hasOwn(resource.fields, name));
  if (unknown.length > 0) throw invalidField('fields', `There is no field '${unknown.join("', '")}'.`);
  return names;
}

/** With no names, it shows every field of the request's version. */
export function viewer<Item extends Identified>(
  resource: Resource<Item>,
  request: Request,
  names?: readonly string[],
): (item: Item) => object {
  const withheld = allows(request.caller, policy.node.readAll) ? {} : (resource.withheld ?? {});
  const shown = Object.entries(resource.fields).filter(([name]) => {
    return (names?.includes(name) ?? true) && existsIn(request.version, resource.since, name);
  });
  return (item) => {
    const view: Record<string, unknown> = {};
    for (const [name, get] of shown) {
      const value = name in withheld ? withheld[name] : get(item, request);
      view[name] = resource.masked?.includes(name) ? withoutSecrets(value) : value;
    }
    return { ...view, links: linksTo(request, `${resource.collection}/${item.id}`) };
  };
}

export function show<Item extends Identified>(
  resource: Resource<Item>,
  request: Request,
  item: Item,
  fields?: string,
): object {
  return viewer(
    resource,
    request,
    fields === undefined ? undefined : chosenFields(resource, request, fields),
  )(item);
}

export function created<Item extends Identified>(
  resource: Resource<Item>,
  request: Request,
  item: Item,
): Reply {
  const location = urlOf(request, `${resource.collection}/${item.id}`);
  return new Reply({ status: 201, headers: { location }, body: show(resource, request, item) });
}

/** A field of a later version passes only if it asks for nothing. */
export function checkBodyVersion<Item>(resource: Resource<Item>, request: Request, body: object): void {
  const given = Object.entries(body).filter(([, value]) => value !== null && value !== '');
  refuseAhead(
    request.version,
    resource.since,
    given.map(([name]) => name),
  );
}
