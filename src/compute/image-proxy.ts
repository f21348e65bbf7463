// Nova's old view of images, for reading only. Terraform's provider finds images through it before version 1.53.
import { policy } from '../identity/index.ts';
import type { Image } from '../image/index.ts';
import {
  isoSeconds,
  nextLinks,
  optional,
  pagingFields,
  type RequestContext,
  type Route,
  route,
  strict,
  Type,
} from '../platform/index.ts';
import type { Compute } from './context.ts';
import { pageSize, resourceLinks } from './wire.ts';

const PROXY = { method: 'GET', access: policy.image.read, until: '2.35' } as const;

const STATES = {
  queued: { status: 'SAVING', progress: 25 },
  saving: { status: 'SAVING', progress: 50 },
  active: { status: 'ACTIVE', progress: 100 },
  deactivated: { status: 'UNKNOWN', progress: 0 },
} satisfies Record<Image['status'], object>;

const LIST_QUERY = strict({
  ...pagingFields,
  name: optional(Type.String()),
  status: optional(Type.String()),
  server: optional(Type.String()),
  type: optional(Type.String()),
});

/**
 * Finds the images that are shown with this status. Nova only puts it in lower case for Glance, so its `SAVING` misses
 * queued images. Glance's own words, such as `queued`, work here as they do there.
 */
function statusFilter(asked: string): string {
  const shownSo = Object.entries(STATES).filter(([, { status }]) => status === asked.toUpperCase());
  return shownSo.length > 0 ? `in:${shownSo.map(([stored]) => stored).join()}` : asked.toLowerCase();
}

function summary(request: RequestContext, { id, name }: Image): object {
  return { id, name, links: resourceLinks(request, 'images', id) };
}

function detail(request: RequestContext, image: Image): object {
  const serverId = image.properties.get('instance_uuid');
  return {
    ...summary(request, image),
    ...STATES[image.status],
    minRam: image.minRamMb,
    minDisk: image.minDiskGb,
    metadata: Object.fromEntries(image.properties),
    created: isoSeconds(image.createdAt),
    updated: isoSeconds(image.updatedAt),
    'OS-EXT-IMG-SIZE:size': image.data?.sizeBytes ?? 0,
    ...(serverId && { server: { id: serverId, links: resourceLinks(request, 'servers', serverId) } }),
  };
}

function listRoute({ images }: Compute, path: string, view: typeof summary): Route {
  return route({
    ...PROXY,
    path,
    query: LIST_QUERY,
    async handle(request) {
      const { name, status, server, type, limit, marker } = request.query;
      const filters = {
        name,
        status: status && statusFilter(status),
        // A server may be given by its URL.
        instance_uuid: server?.split('/').at(-1),
        image_type: type,
      };
      const page = await images.records.list(request.caller, { filters, limit: pageSize(limit), marker });
      return {
        images: page.items.map((image) => view(request, image)),
        ...nextLinks('images', request, page, (image) => image.id),
      };
    },
  });
}

export function imageProxyRoutes(compute: Compute): Route[] {
  return [
    listRoute(compute, '/v2.1/images', summary),
    listRoute(compute, '/v2.1/images/detail', detail),
    route({
      ...PROXY,
      path: '/v2.1/images/:id',
      async handle(request) {
        const image = await compute.images.records.show(request.caller, request.params.id);
        return { image: detail(request, image) };
      },
    }),
  ];
}
