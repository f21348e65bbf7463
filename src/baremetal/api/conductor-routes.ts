import { policy } from '../../identity/index.ts';
import { notFound, type Route, route, strict } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { CONDUCTOR } from './conductor.ts';
import { DRIVER_NAMES } from './driver-routes.ts';
import { list, listFields } from './listing.ts';
import { type Identified, type Resource, sameColumns, show, showQuery } from './resource.ts';
import { timeOf } from './wire.ts';

const READ = { method: 'GET', since: '1.49', access: policy.conductor.read } as const;

export function conductorRoutes({ clock }: Baremetal): Route[] {
  const startedAt = clock.now();
  const conductor = { id: CONDUCTOR };
  const resource: Resource<Identified> = {
    collection: 'conductors',
    fields: {
      hostname: ({ id }) => id,
      conductor_group: () => '',
      alive: () => true,
      drivers: () => DRIVER_NAMES,
      created_at: () => timeOf(startedAt),
      updated_at: () => timeOf(clock.now()),
    },
    since: {},
    summary: ['hostname', 'conductor_group', 'alive'],
    sortColumns: sameColumns('hostname', 'conductor_group'),
  };

  return [
    route({
      ...READ,
      path: '/v1/conductors',
      query: strict(listFields),
      handle: (request) =>
        list(resource, request, async ({ marker }) => ({ items: marker ? [] : [conductor], hasMore: false })),
    }),
    route({
      ...READ,
      path: '/v1/conductors/:id',
      query: showQuery,
      async handle(request) {
        const { params, query } = request;
        if (params.id !== CONDUCTOR) throw notFound(`Conductor ${params.id} could not be found.`);
        return show(resource, request, conductor, query.fields);
      },
    }),
  ];
}
