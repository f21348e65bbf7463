import {
  badRequest,
  type Caller,
  notFound,
  optional,
  type Page,
  type Route,
  type Rule,
  route,
  strict,
  Type,
  unsupported,
} from '../../platform/index.ts';
import {
  type Attributes,
  filterValues,
  type ListQuery,
  listQuerySchema,
  pageLinks,
  readListing,
  repeatable,
} from './list-query.ts';
import type { Listing } from './store.ts';

const MAX_BULK_SIZE = 1000;

/** openstacksdk's `find` sends these with an id too, and takes a refusal to mean that nothing has that id. */
const SCOPES = ['project_id', 'tenant_id', 'network_id'];

type View = Record<string, unknown>;

interface Resource<Item> {
  /** Singular, as in `{ "network": ... }`. */
  readonly name: string;
  readonly rules: { readonly read: Rule; readonly write: Rule };
  readonly attributes: Attributes;
  /** Filters that the resource reads from the query by itself. */
  readonly ownFilters?: readonly string[];
  readonly view: (item: Item, caller: Caller) => View;
}

export const fieldsQuery = strict({ fields: repeatable });

/** A name that the view lacks selects nothing, as clients ask for fields of extensions blindly. */
export function selectFields(view: View, fields: readonly string[] = []): View {
  const wanted = fields.filter((field) => field !== '');
  if (wanted.length === 0) return view;
  return Object.fromEntries(Object.entries(view).filter(([field]) => wanted.includes(field)));
}

function refuseCondition(headers: { 'if-match'?: string | undefined }): void {
  if (headers['if-match'] !== undefined) throw unsupported('the If-Match header on network resources');
}

/** Paths have hyphens where bodies have underscores, as in `/v2.0/security-groups`. */
export function collectionPath(plural: string): string {
  return `/v2.0/${plural.replaceAll('_', '-')}`;
}

/** Makes the routes of one collection, in the shapes that all of Neutron's collections share. */
export class Collection<Item extends { id: string }> {
  readonly #resource: Resource<Item>;
  readonly #plural: string;
  readonly #itemPath: '/:id';

  constructor(resource: Resource<Item>) {
    this.#resource = resource;
    this.#plural = `${resource.name}s`;
    // A route learns its parameters from the type of its path, which has to be a literal.
    this.#itemPath = `${collectionPath(this.#plural)}/:id` as '/:id';
  }

  list(list: (caller: Caller, listing: Listing, query: ListQuery) => Promise<Page<Item>>): Route {
    const { rules, attributes, ownFilters = [], view } = this.#resource;
    return route({
      method: 'GET',
      path: collectionPath(this.#plural),
      access: rules.read,
      query: listQuerySchema([...Object.keys(attributes), ...ownFilters]),
      handle: async (request) => {
        const { caller, query } = request;
        const listing = readListing(caller, attributes, query);
        const page = await list(caller, listing, query);
        const links = pageLinks(request, listing, page);
        return {
          [this.#plural]: page.items.map((item) => selectFields(view(item, caller), query.fields)),
          ...(links.length > 0 ? { [`${this.#plural}_links`]: links } : {}),
        };
      },
    });
  }

  show(show: (caller: Caller, id: string) => Promise<Item>): Route {
    const { name, rules, attributes, view } = this.#resource;
    const scopes = SCOPES.filter((scope) => scope in attributes);
    return route({
      method: 'GET',
      path: this.#itemPath,
      access: rules.read,
      query: strict({
        ...Object.fromEntries(scopes.map((scope) => [scope, repeatable])),
        fields: repeatable,
      }),
      handle: async ({ caller, params, query }) => {
        const shown = view(await show(caller, params.id), caller);
        for (const scope of scopes) {
          const wanted = filterValues(query, scope);
          if (wanted.length > 0 && !wanted.includes(String(shown[scope]))) {
            throw notFound(`The ${name} ${params.id} has another ${scope}.`);
          }
        }
        return { [name]: selectFields(shown, query.fields) };
      },
    });
  }

  /** Takes one item under the singular name, or several under the plural. All are made, or none. */
  create<Schema extends Type.TObject, Request>(
    schema: Schema,
    read: (caller: Caller, fields: Type.Static<Schema>) => Request,
    create: (caller: Caller, requests: Request[]) => Promise<Item[]>,
  ): Route {
    const { name, rules, view } = this.#resource;
    const bulk = Type.Array(schema, { minItems: 1, maxItems: MAX_BULK_SIZE });
    // Widened, because inferring a body from a generic schema would double the types that the compiler builds.
    const bodySchema: Type.TSchema = strict({ [name]: optional(schema), [this.#plural]: optional(bulk) });
    return route({
      method: 'POST',
      path: collectionPath(this.#plural),
      access: rules.write,
      body: bodySchema,
      status: 201,
      handle: async ({ caller, body }) => {
        const [content, ...others] = Object.values(body as View);
        if (content === undefined || others.length > 0) {
          throw badRequest(`The body must have either '${name}' or '${this.#plural}'.`);
        }
        const requests = [content].flat().map((fields) => read(caller, fields as Type.Static<Schema>));
        const items = await create(caller, requests);
        const views = items.map((item) => view(item, caller));
        return Array.isArray(content) ? { [this.#plural]: views } : { [name]: views[0] };
      },
    });
  }

  update<Schema extends Type.TObject>(
    schema: Schema,
    update: (caller: Caller, id: string, fields: Type.Static<Schema>) => Promise<Item>,
  ): Route {
    const { name, rules, view } = this.#resource;
    const bodySchema: Type.TSchema = strict({ [name]: schema });
    return route({
      method: 'PUT',
      path: this.#itemPath,
      access: rules.write,
      body: bodySchema,
      handle: async ({ caller, params, body, headers }) => {
        refuseCondition(headers);
        const fields = (body as View)[name] as Type.Static<Schema>;
        return { [name]: view(await update(caller, params.id, fields), caller) };
      },
    });
  }

  delete(remove: (caller: Caller, id: string) => Promise<void>): Route {
    return route({
      method: 'DELETE',
      path: this.#itemPath,
      access: this.#resource.rules.write,
      handle: async ({ caller, params, headers }) => {
        refuseCondition(headers);
        await remove(caller, params.id);
      },
    });
  }
}
