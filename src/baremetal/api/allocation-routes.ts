import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  type Caller,
  notFound,
  nullable,
  optional,
  projectOf,
  type Reader,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import {
  type AllocationOrder,
  createAllocation,
  deleteAllocation,
  lockAllocation,
  namedNode,
  requireAllocation,
} from '../allocations/allocations.ts';
import { ALLOCATION_STATES, type Allocation, allocationRecords } from '../allocations/store.ts';
import type { Baremetal } from '../context.ts';
import { checkName } from '../names.ts';
import { requireNode } from '../nodes/access.ts';
import type { Selection } from '../records.ts';
import { list, listFields } from './listing.ts';
import { PATCH, patched } from './patch.ts';
import {
  checkBodyVersion,
  created,
  plainFields,
  type Resource,
  STAMPED_FIELDS,
  sameColumns,
  show,
  showQuery,
} from './resource.ts';
import { refuseAhead } from './versions.ts';
import { defined, objectField, readObject, readUuid, shortText, uuidText } from './wire.ts';

const ALLOCATION: Resource<Allocation> = {
  collection: 'allocations',
  fields: {
    ...STAMPED_FIELDS,
    ...plainFields<Allocation>(
      'name',
      'state',
      'last_error',
      'resource_class',
      'traits',
      'candidate_nodes',
      'owner',
    ),
    node_uuid: (allocation) => allocation.node_id,
  },
  since: { owner: '1.60' },
  sortColumns: {
    ...sameColumns('name', 'state', 'last_error', 'resource_class', 'owner'),
    node_uuid: 'node_id',
  },
};

const text = optional(nullable(shortText));
const names = optional(nullable(Type.Array(shortText, { maxItems: 1000 })));
const settable = { name: text, extra: optional(objectField) };
const patchedAllocation = strict(settable);

const newBody = strict({
  ...settable,
  uuid: optional(nullable(uuidText)),
  resource_class: optional(nullable(Type.String({ minLength: 1, maxLength: 80 }))),
  traits: names,
  candidate_nodes: names,
  node: optional(nullable(shortText), { since: '1.58' }),
  owner: text,
});

const listQuery = strict({
  ...listFields,
  node: optional(Type.String()),
  resource_class: optional(Type.String()),
  state: optional(Type.Enum([...ALLOCATION_STATES])),
  owner: optional(Type.String()),
});

const READ = { method: 'GET', since: '1.52', access: policy.nodeAllocation.read } as const;
const WRITE = { since: '1.52', access: policy.nodeAllocation.write } as const;

function orderOf({ uuid, ...body }: Type.Static<typeof newBody>): AllocationOrder {
  return Object.fromEntries(
    Object.entries({ ...body, id: readUuid(uuid) }).filter(([, value]) => value != null),
  );
}

function visibleTo(caller: Caller): (rows: Selection) => Selection {
  if (allows(caller, policy.nodeAllocation.readAll)) return (rows) => rows;
  return (rows) => rows.where('owner', '=', projectOf(caller));
}

async function allocationIdOf(reader: Reader, caller: Caller, nodeName: string): Promise<string> {
  const { allocation_id: id } = await requireNode(reader, caller, policy.node.read, nodeName);
  if (id === null) throw notFound(`Node ${nodeName} has no allocation.`);
  return id;
}

/** An allocation is reached by its own id or name, or through its node. */
function routesAt(
  bm: Baremetal,
  path: '/v1/allocations/:id' | '/v1/nodes/:id/allocation',
  resolve: (reader: Reader, caller: Caller, id: string) => Promise<string>,
): Route[] {
  return [
    route({
      ...READ,
      path,
      query: showQuery,
      handle: (request) =>
        bm.db.read(async (reader) => {
          const { caller, params, query } = request;
          const id = await resolve(reader, caller, params.id);
          return show(
            ALLOCATION,
            request,
            await requireAllocation(reader, caller, READ.access, id),
            query.fields,
          );
        }),
    }),
    route({
      ...WRITE,
      method: 'DELETE',
      path,
      handle: ({ caller, params }) =>
        bm.db.write(async (tx) => {
          await deleteAllocation(
            bm,
            tx,
            await lockAllocation(tx, caller, await resolve(tx, caller, params.id)),
          );
        }),
    }),
  ];
}

export function allocationRoutes(bm: Baremetal): Route[] {
  const { db, clock } = bm;
  return [
    ...routesAt(bm, '/v1/allocations/:id', async (_reader, _caller, id) => id),
    ...routesAt(bm, '/v1/nodes/:id/allocation', allocationIdOf),
    route({
      ...READ,
      path: '/v1/allocations',
      query: listQuery,
      handle: (request) =>
        db.read(async (reader) => {
          const { caller, query, version } = request;
          const { resource_class, state, owner } = query;
          refuseAhead(version, ALLOCATION.since, Object.keys(query));
          if (owner !== undefined) authorize(caller, READ.access, { projectId: owner });
          const node = query.node === undefined ? undefined : await namedNode(reader, caller, query.node);
          const matches = { resource_class, state, owner, node_id: node?.id };
          return list(ALLOCATION, request, (page) =>
            allocationRecords.page(reader, matches, page, visibleTo(caller)),
          );
        }),
    }),
    route({
      ...WRITE,
      method: 'POST',
      path: '/v1/allocations',
      body: newBody,
      async handle(request) {
        const { body, caller } = request;
        checkBodyVersion(ALLOCATION, request, body);
        return created(
          ALLOCATION,
          request,
          await db.write((tx) => createAllocation(bm, tx, caller, orderOf(body))),
        );
      },
    }),
    route({
      ...WRITE,
      ...PATCH,
      path: '/v1/allocations/:id',
      since: '1.57',
      async handle(request) {
        const edited = await db.write(async (tx) => {
          const allocation = await lockAllocation(tx, request.caller, request.params.id);
          const { name, extra } = patched(ALLOCATION, patchedAllocation, request, allocation);
          checkName(name);
          return allocationRecords.update(
            tx,
            clock.now(),
            allocation,
            defined({ name, extra: readObject(extra) }),
          );
        });
        return show(ALLOCATION, request, edited);
      },
    }),
  ];
}
