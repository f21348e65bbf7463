import { policy } from '../../identity/index.ts';
import {
  allows,
  type Caller,
  nextLinks,
  optional,
  pagingFields,
  parseBoolean,
  parseSort,
  type Route,
  route,
  Type,
} from '../../platform/index.ts';
import { novaQuery, pageSize } from '../wire.ts';
import type { FlavorFilter } from './flavor.ts';
import type { Flavors } from './flavors.ts';
import { flavorDetail, flavorSummary } from './views.ts';

const SORT_COLUMNS = {
  flavorid: 'id',
  name: 'name',
  description: 'description',
  vcpus: 'vcpus',
  memory_mb: 'memory_mb',
  root_gb: 'root_disk_gb',
  ephemeral_gb: 'ephemeral_disk_gb',
  swap: 'swap_mb',
  rxtx_factor: 'rxtx_factor',
  is_public: 'is_public',
  updated_at: 'updated_at',
  created_at: 'position',
  // Nova's row number, and two columns that its API never sets, also give the order of creation.
  id: 'position',
  disabled: 'position',
  vcpu_weight: 'position',
};

const integerText = Type.String({ pattern: '^[-+]?[0-9]{1,15}$', description: 'an integer' });

const listQuery = novaQuery({
  ...pagingFields,
  is_public: optional(Type.String()),
  minRam: optional(integerText),
  minDisk: optional(integerText),
  sort_key: optional(Type.String()),
  sort_dir: optional(Type.String()),
});

/** Nova reads `is_public` only from an admin. */
function visibilityFor(caller: Caller, isPublic: string | undefined): FlavorFilter['visibility'] {
  if (isPublic === undefined || !allows(caller, policy.flavor.readAll)) return 'usable';
  if (isPublic.toLowerCase() === 'none') return 'all';
  return parseBoolean('is_public', isPublic) ? 'usable' : 'private';
}

function listRoute(flavors: Flavors, path: string, view: typeof flavorSummary): Route {
  return route({
    method: 'GET',
    path,
    access: policy.flavor.read,
    query: listQuery,
    async handle(request) {
      const { caller, query } = request;
      const filter = {
        visibility: visibilityFor(caller, query.is_public),
        minMemoryMb: Number(query.minRam ?? 0),
        minRootDiskGb: Number(query.minDisk ?? 0),
      };
      const directions = query.sort_dir === undefined ? [] : [query.sort_dir];
      const sort = parseSort([query.sort_key ?? 'flavorid'], directions, SORT_COLUMNS, 'asc');
      const page = await flavors.list(caller, filter, {
        limit: pageSize(query.limit),
        marker: query.marker,
        sort,
      });
      return {
        flavors: page.items.map((flavor) => view(request, flavor)),
        ...nextLinks('flavors', request, page, (flavor) => flavor.id),
      };
    },
  });
}

export function listRoutes(flavors: Flavors): Route[] {
  return [
    listRoute(flavors, '/v2.1/flavors', flavorSummary),
    listRoute(flavors, '/v2.1/flavors/detail', flavorDetail),
  ];
}
