import { policy } from '../../identity/index.ts';
import {
  isoMicroseconds,
  type Microversion,
  nextLinks,
  notFound,
  optional,
  pagingFields,
  parseBoolean,
  type RequestContext,
  type Route,
  route,
  strict,
  Type,
  versioned,
} from '../../platform/index.ts';
import type { MoveProgress } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { CHANGE_FILTERS, parseChangeFilters } from '../servers/change-filters.ts';
import { flavorOf } from '../servers/store.ts';
import { pageSize } from '../wire.ts';
import { abortLiveMove, findLiveMove, forceLiveMove, isLiveAndOpen, type LiveMove } from './live.ts';
import { listMigrations, type Migration } from './store.ts';

const PATH = '/v2.1/servers/:id/migrations';
const text = optional(Type.String());

const LIST_QUERY = strict({
  host: text,
  source_compute: text,
  instance_uuid: text,
  status: text,
  migration_type: text,
  hidden: text,
  limit: versioned(pagingFields.limit, { since: '2.59' }),
  marker: versioned(pagingFields.marker, { since: '2.59' }),
  ...CHANGE_FILTERS,
  user_id: optional(Type.String(), { since: '2.80' }),
  project_id: optional(Type.String(), { since: '2.80' }),
});

function commonView(migration: Migration, version: Microversion): object {
  return {
    id: migration.number,
    status: migration.status,
    source_compute: migration.source_name,
    source_node: migration.source_name,
    dest_compute: migration.destination_name,
    dest_node: migration.destination_name,
    dest_host: migration.destination_address,
    created_at: isoMicroseconds(migration.created_at),
    updated_at: isoMicroseconds(migration.updated_at),
    ...(version.atLeast('2.59') && { uuid: migration.id }),
    ...(version.atLeast('2.80') && { user_id: migration.user_id, project_id: migration.project_id }),
  };
}

/** Nova gives its flavors' row numbers here. A flavor's own id stands in where it is a number. */
function flavorNumber(flavor: string): number | null {
  const { id } = flavorOf({ flavor });
  return /^\d{1,9}$/.test(id) ? Number(id) : null;
}

function recordView(migration: Migration, { version, baseUrl }: RequestContext): object {
  const tail = `servers/${migration.server_id}/migrations/${migration.number}`;
  const links = [
    { rel: 'self', href: `${baseUrl}/v2.1/${tail}` },
    { rel: 'bookmark', href: `${baseUrl}/${tail}` },
  ];
  return {
    ...commonView(migration, version),
    instance_uuid: migration.server_id,
    old_instance_type_id: flavorNumber(migration.old_flavor),
    new_instance_type_id: flavorNumber(migration.new_flavor),
    ...(version.atLeast('2.23') && { migration_type: migration.kind }),
    ...(version.atLeast('2.23') && isLiveAndOpen(migration) && { links }),
  };
}

function progressView(what: 'memory' | 'disk', progress: MoveProgress | undefined): object {
  const part = progress?.[what];
  return {
    [`${what}_total_bytes`]: part?.totalBytes ?? null,
    [`${what}_processed_bytes`]: part ? Math.max(0, part.totalBytes - part.remainingBytes) : null,
    [`${what}_remaining_bytes`]: part?.remainingBytes ?? null,
  };
}

function liveView({ migration, progress }: LiveMove, version: Microversion): object {
  return {
    ...commonView(migration, version),
    server_uuid: migration.server_id,
    ...progressView('memory', progress),
    ...progressView('disk', progress),
  };
}

function listRoute({ db }: Compute): Route {
  return route({
    method: 'GET',
    path: '/v2.1/os-migrations',
    access: policy.migration.read,
    query: LIST_QUERY,
    async handle(request) {
      const { query, version } = request;
      if (parseBoolean('hidden', query.hidden ?? false)) return { migrations: [] };
      const equal = {
        server_id: query.instance_uuid,
        kind: query.migration_type,
        status: query.status,
        source_name: query.source_compute,
        user_id: query.user_id,
        project_id: query.project_id,
      };
      const paging = { limit: pageSize(query.limit), marker: query.marker };
      const filter = { equal, hostName: query.host, ...paging, ...parseChangeFilters(query) };
      const page = await db.read((reader) => listMigrations(reader, filter));
      return {
        migrations: page.items.map((migration) => recordView(migration, request)),
        ...(version.atLeast('2.59') && nextLinks('migrations', request, page, (migration) => migration.id)),
      };
    },
  });
}

export function migrationRoutes(compute: Compute): Route[] {
  const read = { method: 'GET', since: '2.23', access: policy.migration.read } as const;
  return [
    listRoute(compute),
    route({
      ...read,
      path: PATH,
      async handle({ caller, params, version }) {
        const move = await findLiveMove(compute, caller, params.id);
        return { migrations: move ? [liveView(move, version)] : [] };
      },
    }),
    route({
      ...read,
      path: `${PATH}/:number`,
      async handle({ caller, params: { id, number }, version }) {
        const move = await findLiveMove(compute, caller, id);
        if (move && String(move.migration.number) === number) return { migration: liveView(move, version) };
        throw notFound(`In-progress live migration ${number} is not found for server ${id}.`);
      },
    }),
    route({
      method: 'DELETE',
      path: `${PATH}/:number`,
      since: '2.24',
      access: policy.migration.write,
      status: 202,
      handle: (request) => abortLiveMove(compute, request, request.params.id, request.params.number),
    }),
    route({
      method: 'POST',
      path: `${PATH}/:number/action`,
      action: 'force_complete',
      since: '2.22',
      access: policy.migration.write,
      status: 202,
      body: strict({ force_complete: Type.Null() }),
      handle: (request) => forceLiveMove(compute, request, request.params.id, request.params.number),
    }),
  ];
}
