import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  badRequest,
  type Caller,
  flag,
  forbidden,
  type Microversion,
  optional,
  pagingFields,
  parseBoolean,
  parseInstant,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { CHANGE_FILTERS, endOf, INSTANT, parseChangeFilters } from './change-filters.ts';
import type { ServerFilter, TagFilter } from './list.ts';

const text = optional(Type.String());
const texts = optional(Type.Array(Type.String(), { maxItems: 50 }));
const number = optional(Type.String({ pattern: '^[0-9]{1,9}$', description: 'a whole number' }));
const tagList = optional(Type.String(), { since: '2.26' });

export const LIST_QUERY = strict({
  ...pagingFields,
  ...CHANGE_FILTERS,
  sort_key: texts,
  sort_dir: texts,
  all_tenants: text,
  deleted: text,
  status: texts,
  project_id: text,
  tenant_id: text,
  user_id: text,
  uuid: text,
  image: text,
  image_ref: text,
  flavor: text,
  reservation_id: text,
  vm_state: text,
  task_state: text,
  power_state: number,
  launch_index: number,
  progress: number,
  config_drive: text,
  auto_disk_config: text,
  locked_by: text,
  created_at: optional(INSTANT),
  launched_at: optional(INSTANT),
  terminated_at: optional(INSTANT),
  name: text,
  display_name: text,
  description: text,
  display_description: text,
  hostname: text,
  key_name: text,
  access_ip_v4: text,
  access_ip_v6: text,
  availability_zone: text,
  host: text,
  node: text,
  ip: text,
  ip6: text,
  tags: tagList,
  'tags-any': tagList,
  'not-tags': tagList,
  'not-tags-any': tagList,
  locked: optional(Type.String(), { since: '2.73' }),
});

export type Query = Type.Static<typeof LIST_QUERY>;

const EXACT_FILTERS = {
  user_id: 'user_id',
  uuid: 'id',
  image: 'image_id',
  image_ref: 'image_id',
  flavor: 'flavor_id',
  reservation_id: 'reservation_id',
  vm_state: 'vm_state',
  task_state: 'task_state',
  power_state: 'power_state',
  launch_index: 'launch_index',
  locked_by: 'locked_by',
  availability_zone: 'zone',
  progress: 'always_zero',
} as const;

const FLAG_FILTERS = {
  locked: 'is_locked',
  config_drive: 'config_drive',
  auto_disk_config: 'auto_disk_config',
} as const;

const TIME_FILTERS = {
  created_at: 'created_at',
  launched_at: 'launched_at',
  terminated_at: 'deleted_at',
} as const;

const PATTERN_FILTERS = {
  name: 'name',
  display_name: 'name',
  description: 'description',
  display_description: 'description',
  hostname: 'hostname',
  key_name: 'key_name',
  access_ip_v4: 'access_ip_v4',
  access_ip_v6: 'access_ip_v6',
} as const;

const TAG_FILTERS = {
  tags: { match: 'all', negated: false },
  'tags-any': { match: 'any', negated: false },
  'not-tags': { match: 'all', negated: true },
  'not-tags-any': { match: 'any', negated: true },
} as const;

/** All of Nova's, so that asking for one that Berth never gives finds nothing rather than failing. */
const STATUSES = new Set([
  'ACTIVE',
  'BUILD',
  'DELETED',
  'ERROR',
  'HARD_REBOOT',
  'MIGRATING',
  'PASSWORD',
  'PAUSED',
  'REBOOT',
  'REBUILD',
  'RESCUE',
  'RESIZE',
  'REVERT_RESIZE',
  'SHELVED',
  'SHELVED_OFFLOADED',
  'SHUTOFF',
  'SOFT_DELETED',
  'SUSPENDED',
  'VERIFY_RESIZE',
]);

/** The filters of a table that the query uses, each with its value and its entry in the table. */
function given<Field extends keyof Query, Entry>(
  query: Query,
  table: Record<Field, Entry>,
): [string, string, Entry][] {
  const fields = (Object.keys(table) as Field[]).filter((field) => query[field] !== undefined);
  return fields.map((field) => [field, String(query[field]), table[field]]);
}

function parseStatuses(query: Query, version: Microversion): string[] | undefined {
  const statuses = query.status?.map((status) => status.toUpperCase());
  if (statuses && version.atLeast('2.38') && !statuses.some((status) => STATUSES.has(status))) {
    throw badRequest('Invalid status value');
  }
  return statuses;
}

/** Deleted servers are listed on an admin's request, or as changes. */
function parseDeleted(query: Query, caller: Caller, statuses: string[] | undefined): boolean | undefined {
  const asked = query.deleted === undefined ? undefined : parseBoolean('deleted', query.deleted);
  if (asked || (statuses?.length === 1 && statuses[0] === 'DELETED')) {
    if (!allows(caller, policy.server.readAll))
      throw forbidden('Only administrators may list deleted instances');
    return true;
  }
  const wantsChanges = query['changes-since'] !== undefined || query['changes-before'] !== undefined;
  return wantsChanges ? asked : false;
}

function parseOneOf(
  compute: Compute,
  caller: Caller,
  query: Query,
  allProjects: boolean,
): ServerFilter['oneOf'] {
  const oneOf: ServerFilter['oneOf'][number][] = given(query, EXACT_FILTERS).map(([, value, column]) => {
    return { column, values: [value] };
  });
  const projectId = query.project_id ?? query.tenant_id;
  if (projectId !== undefined && allProjects) oneOf.push({ column: 'project_id', values: [projectId] });
  for (const name of [query.host, query.node]) {
    if (name === undefined) continue;
    authorize(caller, policy.server.readHost);
    const host = compute.fleet.directory.byName(name);
    oneOf.push(host ? { column: 'host_id', values: [host.id] } : { column: 'node_id', values: [name] });
  }
  for (const [field, value, column] of given(query, FLAG_FILTERS)) {
    oneOf.push({ column, values: [flag(parseBoolean(field, value))] });
  }
  return oneOf;
}

export function parseServerFilter(
  compute: Compute,
  caller: Caller,
  query: Query,
  version: Microversion,
): ServerFilter {
  const allProjects =
    query.all_tenants !== undefined && parseBoolean('all_tenants', query.all_tenants || true);
  const statuses = parseStatuses(query, version);
  return {
    ...parseChangeFilters(query),
    allProjects,
    statuses,
    periods: given(query, TIME_FILTERS).map(([, time, column]) => {
      const from = parseInstant(time) as number;
      return { column, from, to: endOf(from) };
    }),
    deleted: parseDeleted(query, caller, statuses),
    oneOf: parseOneOf(compute, caller, query, allProjects),
    patterns: given(query, PATTERN_FILTERS).map(([field, pattern, column]) => ({ field, pattern, column })),
    addresses: given(query, { ip: 4, ip6: 6 } as const).map(([, address, ipVersion]) => ({
      text: address,
      ipVersion,
    })),
    tags: given(query, TAG_FILTERS).map(([, list, test]): TagFilter => ({ tags: list.split(','), ...test })),
  };
}
