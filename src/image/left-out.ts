import { policy } from '../identity/index.ts';
import { type Route, route, Type, unsupported } from '../platform/index.ts';
import type { Catalog } from './images/catalog.ts';

type Part = readonly [feature: string, methods: readonly Route['method'][], path: string];

const IMPORT = 'image import. Upload the data with PUT /v2/images/{id}/file';

const LEFT_OUT: readonly Part[] = [
  [IMPORT, ['POST'], '/v2/images/:id/import'],
  [IMPORT, ['PUT'], '/v2/images/:id/stage'],
  [IMPORT, ['GET'], '/v2/info/import'],
  ['image tasks', ['GET'], '/v2/images/:id/tasks'],
  ['image tasks', ['GET', 'POST'], '/v2/tasks'],
  ['image tasks', ['GET'], '/v2/tasks/*'],
  ['image locations', ['GET', 'POST'], '/v2/images/:id/locations'],
  ['image stores', ['GET'], '/v2/info/stores'],
  ['image stores', ['GET'], '/v2/info/stores/detail'],
  ['image stores', ['DELETE'], '/v2/stores/*'],
  ['image quotas', ['GET'], '/v2/info/usage'],
  ['the image cache API', ['GET', 'DELETE'], '/v2/cache'],
  ['the image cache API', ['PUT', 'DELETE'], '/v2/cache/*'],
  ['metadata definitions', ['GET', 'POST', 'PUT', 'DELETE'], '/v2/metadefs/*'],
];

/** The parts of Glance that Berth lacks say so, where a bare 404 would read as a missing object. */
export function leftOutRoutes(catalog: Catalog): Route[] {
  return LEFT_OUT.flatMap(([feature, methods, path]) =>
    methods.map((method) =>
      route({
        method,
        path,
        access: policy.image.read,
        query: Type.Object({}),
        handle: async ({ caller, params }) => {
          const { id }: { id?: string } = params;
          if (id !== undefined) await catalog.show(caller, id);
          throw unsupported(feature);
        },
      }),
    ),
  );
}
