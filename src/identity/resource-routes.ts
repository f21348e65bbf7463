import type { Static, TObject, TSchema } from 'typebox/type';
import { type Caller, type Route, type Rule, route, strict, Type } from '../platform/index.ts';
import type { Entity } from './schema.ts';
import { queryText, type View } from './wire.ts';
import { withinDomain } from './within-domain.ts';

interface Resource<Row extends Entity, Schema extends TSchema, Query extends TObject> {
  readonly view: View<Row>;
  /** The fields of a new one. An update may give any of them. */
  readonly schema: Schema;
  readonly listQuery: Query;
  readonly access: { readonly list: Rule; readonly show: Rule; readonly write: Rule };
  readonly list: (caller: Caller, query: Static<Query>) => Promise<Row[]>;
  /** A use case, or a whole route where showing one takes a query. */
  readonly show: ((caller: Caller, id: string) => Promise<Row>) | Route;
  readonly create: (caller: Caller, given: Static<Schema>) => Promise<Row>;
  readonly update: (caller: Caller, id: string, given: Partial<Static<Schema>>) => Promise<Row>;
  readonly delete: (caller: Caller, id: string) => Promise<void>;
}

/** The five routes that Keystone gives each of its top-level resources. */
export function resourceRoutes<Row extends Entity, Schema extends TSchema, Query extends TObject>(
  resource: Resource<Row, Schema, Query>,
): Route[] {
  const { view, schema, access, show } = resource;
  const listPath = `/v3/${view.member}s`;
  const path = `/v3/${view.member}s/:id` as const;
  const unwrap = <Fields>(body: unknown): Fields => (body as Record<string, unknown>)[view.member] as Fields;
  return [
    route({
      method: 'GET',
      path: listPath,
      access: access.list,
      query: resource.listQuery as TObject,
      handle: async (request) =>
        view.list(request, await resource.list(request.caller, request.query as Static<Query>)),
    }),
    route({
      method: 'POST',
      path: listPath,
      access: access.write,
      body: Type.Object({ [view.member]: schema as TSchema }),
      status: 201,
      handle: async (request) =>
        view.one(request, await resource.create(request.caller, unwrap(request.body))),
    }),
    typeof show === 'function'
      ? route({
          method: 'GET',
          path,
          access: access.show,
          query: strict({ domain_id: queryText }),
          handle: async (request) => {
            const { caller, params, query } = request;
            return view.one(request, withinDomain(await show(caller, params.id), query.domain_id));
          },
        })
      : show,
    route({
      method: 'PATCH',
      path,
      access: access.write,
      body: Type.Object({ [view.member]: Type.Partial(schema as TSchema) }),
      handle: async (request) => {
        const { caller, params, body } = request;
        return view.one(request, await resource.update(caller, params.id, unwrap(body)));
      },
    }),
    route({
      method: 'DELETE',
      path,
      access: access.write,
      handle: ({ caller, params }) => resource.delete(caller, params.id),
    }),
  ];
}
