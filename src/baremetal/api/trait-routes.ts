import { policy } from '../../identity/index.ts';
import { ApiError, type Caller, notFound, type Route, route, strict, Type } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { lockNode, requireNode } from '../nodes/access.ts';
import { editNode } from '../nodes/edit.ts';
import { labelOf, type Node } from '../nodes/node.ts';
import { requireVersion } from './versions.ts';
import { shortText } from './wire.ts';

const ALL = '/v1/nodes/:id/traits';
const ONE = '/v1/nodes/:id/traits/:trait';
const WRITE = { since: '1.37', access: policy.node.administer } as const;

/** Before traits, upstream answers 406 to a GET, 405 to a PUT and 404 to a DELETE. */
function earlyPut(path: string): Route {
  return route({
    method: 'PUT',
    path,
    until: '1.36',
    access: WRITE.access,
    async handle() {
      throw new ApiError(405, 'Setting traits needs API version 1.37 or later.');
    },
  });
}

export function traitRoutes(bm: Baremetal): Route[] {
  function setTraits(
    { caller, params }: { caller: Caller; params: { id: string } },
    traitsOf: (node: Node) => readonly string[],
  ): Promise<void> {
    return bm.db.write(async (tx) => {
      const node = await lockNode(bm, tx, caller, WRITE.access, params.id);
      await editNode(bm, tx, node, { traits: [...new Set(traitsOf(node))].sort() });
    });
  }

  return [
    route({
      method: 'GET',
      path: ALL,
      access: policy.node.read,
      async handle({ caller, params, version }) {
        requireVersion(version, WRITE.since, "'traits'");
        const { traits } = await bm.db.read((reader) =>
          requireNode(reader, caller, policy.node.read, params.id),
        );
        return { traits };
      },
    }),
    route({
      ...WRITE,
      method: 'PUT',
      path: ALL,
      body: strict({ traits: Type.Array(shortText) }),
      handle: (request) => setTraits(request, () => request.body.traits),
    }),
    route({
      ...WRITE,
      method: 'PUT',
      path: ONE,
      handle: (request) => setTraits(request, (node) => [...node.traits, request.params.trait]),
    }),
    route({ ...WRITE, method: 'DELETE', path: ALL, handle: (request) => setTraits(request, () => []) }),
    route({
      ...WRITE,
      method: 'DELETE',
      path: ONE,
      handle: (request) =>
        setTraits(request, (node) => {
          const { trait } = request.params;
          if (!node.traits.includes(trait)) throw notFound(`Node ${labelOf(node)} has no trait '${trait}'.`);
          return node.traits.filter((other) => other !== trait);
        }),
    }),
    earlyPut(ALL),
    earlyPut(ONE),
  ];
}
