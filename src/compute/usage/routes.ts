import { policy } from '../../identity/index.ts';
import {
  type ApiRequest,
  badRequest,
  type Caller,
  groupBy,
  invalidField,
  isoMicroseconds,
  MAX_PAGE_SIZE,
  nextLinks,
  notFound,
  optional,
  type Platform,
  pagingFields,
  parseInstant,
  type Route,
  route,
  Type,
  versioned,
} from '../../platform/index.ts';
import type { Flavor } from '../flavors/index.ts';
import { flavorOf } from '../servers/store.ts';
import { novaQuery, pageSize } from '../wire.ts';
import type { Period } from './store.ts';
import { readUse, type ServerUse, type Stint } from './usage.ts';

const SHOW_FIELDS = {
  start: optional(Type.String()),
  end: optional(Type.String()),
  limit: versioned(pagingFields.limit, { since: '2.40' }),
  marker: versioned(pagingFields.marker, { since: '2.40' }),
};
const SHOW_QUERY = novaQuery(SHOW_FIELDS);
const LIST_QUERY = novaQuery({ ...SHOW_FIELDS, detailed: optional(Type.String()) });

type Query = Type.Static<typeof SHOW_QUERY>;

/** Either end defaults to now, and the future is cut off. */
function parsePeriod(query: Query, now: number): Period {
  const instantOf = (field: 'start' | 'end'): number => {
    const text = query[field];
    const instant = text ? parseInstant(text) : now;
    if (instant === undefined) throw invalidField(field, 'Datetime is in invalid format');
    return instant;
  };
  const [start, end] = [instantOf('start'), instantOf('end')];
  if ((query.start || query.end) && start >= end) {
    throw badRequest('Invalid start time. The start time cannot occur after the end time.');
  }
  return { start, end: Math.min(end, now) };
}

function diskGbOf(flavor: Flavor): number {
  return flavor.rootDiskGb + flavor.ephemeralDiskGb;
}

function hoursOf(stints: readonly Stint[], weight: (flavor: Flavor) => number = () => 1): number {
  return stints.reduce((sum, { flavor, hours }) => sum + weight(flavor) * hours, 0);
}

function serverView({ server, stints }: ServerUse, now: number): object {
  const flavor = stints.at(-1)?.flavor ?? flavorOf(server);
  const endedAt = server.deleted_at;
  return {
    instance_id: server.id,
    name: server.name,
    tenant_id: server.project_id,
    state: endedAt === null ? server.vm_state : 'terminated',
    flavor: flavor.name,
    vcpus: flavor.vcpus,
    memory_mb: flavor.memoryMb,
    local_gb: diskGbOf(flavor),
    hours: hoursOf(stints),
    started_at: isoMicroseconds(server.launched_at),
    ended_at: endedAt === null ? null : isoMicroseconds(endedAt),
    uptime: Math.floor(((endedAt ?? now) - server.launched_at) / 1000),
  };
}

function totalsView(uses: readonly ServerUse[], period: Period): object {
  const stints = uses.flatMap((use) => use.stints);
  return {
    start: isoMicroseconds(period.start),
    stop: isoMicroseconds(period.end),
    total_hours: hoursOf(stints),
    total_vcpus_usage: hoursOf(stints, (flavor) => flavor.vcpus),
    total_memory_mb_usage: hoursOf(stints, (flavor) => flavor.memoryMb),
    total_local_gb_usage: hoursOf(stints, diskGbOf),
  };
}

/** One page of servers, summed up by project. */
async function report(
  platform: Platform,
  request: ApiRequest<'', unknown, Query, Caller>,
  { projectId, detailed }: { projectId: string | undefined; detailed: boolean },
): Promise<{ projects: object[]; links: object }> {
  const { caller, query, version } = request;
  const now = platform.clock.now();
  const period = parsePeriod(query, now);
  const isPaged = version.atLeast('2.40');
  const paging = isPaged
    ? { limit: pageSize(query.limit), marker: query.marker }
    : { limit: MAX_PAGE_SIZE, marker: undefined };
  const page = await readUse(platform, caller, { ...period, ...paging, projectId });
  if (page.hasMore && !isPaged) {
    throw badRequest(
      `The period has more than ${MAX_PAGE_SIZE} servers. Page through them with microversion 2.40.`,
    );
  }

  const projects = [...groupBy(page.items, ({ server }) => server.project_id)].map(([id, uses]) => ({
    tenant_id: id,
    ...totalsView(uses, period),
    ...(detailed && { server_usages: uses.map((use) => serverView(use, now)) }),
  }));
  const collection = projectId === undefined ? 'tenant_usages' : 'tenant_usage';
  return { projects, links: nextLinks(collection, request, page, ({ server }) => server.id) };
}

export function usageRoutes(platform: Platform): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v2.1/os-simple-tenant-usage',
      access: policy.usage.readAll,
      query: LIST_QUERY,
      async handle(request) {
        // The router drops a final slash, but here it stands before a project id that was left empty.
        if (/^[^?]*\/(\?|$)/.test(request.url)) throw notFound('The project id is empty.');
        const detailed = request.query.detailed === '1';
        const { projects, links } = await report(platform, request, { projectId: undefined, detailed });
        return { tenant_usages: projects, ...links };
      },
    }),
    route({
      method: 'GET',
      path: '/v2.1/os-simple-tenant-usage/:id',
      access: policy.usage.read,
      query: SHOW_QUERY,
      async handle(request) {
        const { projects, links } = await report(platform, request, {
          projectId: request.params.id,
          detailed: true,
        });
        return { tenant_usage: projects[0] ?? {}, ...links };
      },
    }),
  ];
}
