import {
  type Route,
  type Rule,
  route,
  type Span,
  strict,
  type Transaction,
  type Type,
} from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import type { Draft, Fields, Records, Stamped } from '../records.ts';
import { list, listFields } from './listing.ts';
import { PATCH, patched } from './patch.ts';
import { created, type Resource, show, showQuery } from './resource.ts';

/** A kind of object that belongs to no node and no project. */
export interface PlainResource<
  Item extends Stamped,
  NewBody extends Type.TObject,
  Patched extends Type.TObject,
> {
  readonly resource: Resource<Item>;
  readonly records: Records<Item>;
  readonly span: Span;
  readonly rules: { readonly read: Rule; readonly write: Rule };
  readonly newBody: NewBody;
  readonly patchedBody: Patched;
  draftOf(body: Type.Static<NewBody>): Draft<Item>;
  changeOf(body: Type.Static<Patched>): Partial<Fields<Item>>;
  /** The caller holds the item's lock. */
  checkRemovable?(tx: Transaction, item: Item): Promise<void>;
}

export function recordRoutes<
  Item extends Stamped,
  NewBody extends Type.TObject,
  Patched extends Type.TObject,
>({ db, clock }: Baremetal, plain: PlainResource<Item, NewBody, Patched>): Route[] {
  const { resource, records, rules, span } = plain;
  const all = `/v1/${resource.collection}`;
  const one = `${all}/:id` as '/:id';
  const read = { ...span, method: 'GET', access: rules.read } as const;
  const write = { ...span, access: rules.write };
  const listRoute = (path: string, inDetail: boolean): Route =>
    route({
      ...read,
      path,
      query: strict(listFields),
      handle: (request) =>
        list(resource, request, (page) => db.read((reader) => records.page(reader, {}, page)), inDetail),
    });

  return [
    listRoute(all, false),
    listRoute(`${all}/detail`, true),
    route({
      ...write,
      method: 'POST',
      path: all,
      body: plain.newBody,
      async handle(request) {
        const draft = plain.draftOf(request.body);
        return created(resource, request, await db.write((tx) => records.insert(tx, clock.now(), draft)));
      },
    }),
    route({
      ...read,
      path: one,
      query: showQuery,
      async handle(request) {
        const item = await db.read((reader) => records.require(reader, request.params.id));
        return show(resource, request, item, request.query.fields);
      },
    }),
    route({
      ...write,
      ...PATCH,
      path: one,
      async handle(request) {
        const edited = await db.write(async (tx) => {
          const item = await records.lock(tx, request.params.id);
          const change = plain.changeOf(patched(resource, plain.patchedBody, request, item));
          return records.update(tx, clock.now(), item, change);
        });
        return show(resource, request, edited);
      },
    }),
    route({
      ...write,
      method: 'DELETE',
      path: one,
      handle: ({ params }) =>
        db.write(async (tx) => {
          const item = await records.lock(tx, params.id);
          await plain.checkRemovable?.(tx, item);
          await records.remove(tx, item.id);
        }),
    }),
  ];
}
