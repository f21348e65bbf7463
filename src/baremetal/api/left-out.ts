import { policy } from '../../identity/index.ts';
import { type Route, route, Type, unsupported } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { requireNode } from '../nodes/access.ts';
import type { Node } from '../nodes/node.ts';
import { driverNamed } from './driver-routes.ts';
import type { Request } from './resource.ts';
import type { Version } from './versions.ts';
import { linksTo } from './wire.ts';

const ANY_QUERY = Type.Object({});
const ALL_METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;

function refusals(
  what: string,
  since: Version,
  path: string,
  methods: readonly Route['method'][] = ALL_METHODS,
): Route[] {
  return methods.map((method) =>
    route({
      method,
      path: `/v1/${path}`,
      since,
      access: policy.node.administer,
      query: ANY_QUERY,
      async handle() {
        throw unsupported(what);
      },
    }),
  );
}

function volumeLinks(request: Request, path: string): object {
  return {
    connectors: linksTo(request, `${path}/connectors`),
    targets: linksTo(request, `${path}/targets`),
    links: linksTo(request, `${path}/`),
  };
}

function volumeRoutes(kind: 'connectors' | 'targets'): Route[] {
  return [
    route({
      method: 'GET',
      path: `/v1/volume/${kind}`,
      since: '1.32',
      access: policy.node.read,
      query: ANY_QUERY,
      handle: async () => ({ [kind]: [] }),
    }),
    ...refusals('volumes', '1.32', `volume/${kind}`, ['POST']),
    ...refusals('volumes', '1.32', `volume/${kind}/:id`, ['GET', 'PATCH', 'DELETE']),
  ];
}

/** Parts of Ironic's API that Berth leaves out. A list of them is empty, and all else is refused. */
export function leftOutRoutes({ db }: Baremetal): Route[] {
  function ofNode(part: string, since: Version, answer: (request: Request, node: Node) => object): Route {
    return route({
      method: 'GET',
      path: `/v1/nodes/:id/${part}` as '/:id',
      since,
      access: policy.node.read,
      query: ANY_QUERY,
      handle: (request) =>
        db.read(async (reader) => {
          return answer(
            request,
            await requireNode(reader, request.caller, policy.node.read, request.params.id),
          );
        }),
    });
  }

  return [
    ...volumeRoutes('connectors'),
    ...volumeRoutes('targets'),
    ofNode('volume', '1.32', (request, node) => volumeLinks(request, `nodes/${node.id}/volume`)),
    ofNode('volume/connectors', '1.32', () => ({ connectors: [] })),
    ofNode('volume/targets', '1.32', () => ({ targets: [] })),

    ofNode('vendor_passthru/methods', '1.1', () => ({})),
    route({
      method: 'GET',
      path: '/v1/drivers/:id/vendor_passthru/methods',
      access: policy.nodeDriver.read,
      async handle({ params }) {
        driverNamed(params.id);
        return {};
      },
    }),
    ...['nodes', 'drivers'].flatMap((collection) => [
      ...refusals('vendor passthru', '1.1', `${collection}/:id/vendor_passthru`),
      ...refusals('vendor passthru', '1.1', `${collection}/:id/vendor_passthru/*`),
    ]),

    ...refusals('BIOS settings', '1.40', 'nodes/:id/bios', ['GET']),
    ...refusals('BIOS settings', '1.40', 'nodes/:id/bios/*', ['GET']),
    ...refusals('indicators', '1.63', 'nodes/:id/management/indicators', ['GET']),
    ...refusals('indicators', '1.63', 'nodes/:id/management/indicators/*', ['GET', 'PUT']),
    ...refusals('events, as it binds ports itself', '1.54', 'events', ['POST']),
  ];
}
