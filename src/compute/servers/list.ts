import { type Expression, type ExpressionBuilder, type SqlBool, sql } from 'kysely';
import { policy } from '../../identity/index.ts';
import {
  authorize,
  type Caller,
  fetchPage,
  invalidField,
  matchesPattern,
  type Page,
  type PageRequest,
  projectOf,
  type Reader,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import type { ComputeTables } from '../schema.ts';
import type { ChangeWindow } from './change-filters.ts';
import { type ListColumn, listSource } from './list-source.ts';
import { STATUS_OF_STATE, TASK_STATUSES, type TaskStatus, type VmState } from './states.ts';
import type { Server } from './store.ts';

const MOST_ADDRESS_MATCHES = 10_000;

type Builder = ExpressionBuilder<ComputeTables, 'servers'>;
type Condition = Expression<SqlBool>;

export interface TagFilter {
  readonly tags: readonly string[];
  readonly match: 'all' | 'any';
  readonly negated: boolean;
}

export interface ServerFilter extends ChangeWindow {
  readonly allProjects: boolean;
  readonly deleted: boolean | undefined;
  /** Each column must hold one of its values. */
  readonly oneOf: readonly { column: ListColumn; values: readonly (string | number)[] }[];
  readonly patterns: readonly { column: keyof Server; field: string; pattern: string }[];
  /** Each column must hold an instant from `from` to `to`. */
  readonly periods: readonly { column: keyof Server; from: number; to: number }[];
  readonly statuses: readonly string[] | undefined;
  readonly addresses: readonly { text: string; ipVersion: 4 | 6 }[];
  readonly tags: readonly TagFilter[];
}

/** Most servers are active, so the others have indexes of their own. A planner uses those only if it sees this literal. */
function inState(eb: Builder, state: VmState): Condition {
  const matches = eb('vm_state', '=', sql.lit(state));
  return state === 'active' ? matches : eb.and([matches, eb('vm_state', '!=', sql.lit<VmState>('active'))]);
}

function hasStatus(eb: Builder, status: string): Condition {
  const isBusy = ({ states, tasks }: TaskStatus): Condition =>
    eb.and([eb('vm_state', 'in', states), eb('task_state', 'in', tasks)]);
  const byTask = TASK_STATUSES.find((entry) => entry.status === status);
  if (byTask) return isBusy(byTask);

  const state = (Object.keys(STATUS_OF_STATE) as VmState[]).find(
    (known) => STATUS_OF_STATE[known] === status,
  );
  if (state === undefined) return eb.or([]);
  const isPlain = eb.or([eb('task_state', 'is', null), eb.not(eb.or(TASK_STATUSES.map(isBusy)))]);
  return eb.and([inState(eb, state), isPlain]);
}

function hasTags(eb: Builder, { tags, match, negated }: TagFilter): Condition {
  const wanted = [...new Set(tags)];
  const count = eb
    .selectFrom('server_tags')
    .select(({ fn }) => fn.countAll<number>().as('count'))
    .whereRef('server_id', '=', 'servers.id')
    .where('tag', 'in', wanted);
  return eb(count, negated ? '<' : '>=', match === 'all' ? wanted.length : 1);
}

function conditions(compute: Compute, eb: Builder, filter: ServerFilter): Condition[] {
  const { deleted, changedSince, changedBefore, statuses } = filter;
  const all: Condition[] = [
    ...filter.oneOf.map(({ column, values }) =>
      eb.or(values.map((value) => eb(sql.ref(column), '=', value))),
    ),
    ...filter.patterns.map(({ column, pattern, field }) =>
      matchesPattern(compute.db.engine, column, pattern, field),
    ),
    ...filter.periods.map(({ column, from, to }) => eb.between(column, from, to)),
    ...filter.tags.map((tags) => hasTags(eb, tags)),
  ];
  if (deleted !== undefined) all.push(eb('deleted_at', deleted ? 'is not' : 'is', null));
  if (changedSince !== undefined) all.push(eb('updated_at', '>=', changedSince));
  if (changedBefore !== undefined) all.push(eb('updated_at', '<=', changedBefore));
  if (statuses) all.push(eb.or(statuses.map((status) => hasStatus(eb, status))));
  return all;
}

export async function listServers(
  compute: Compute,
  reader: Reader,
  caller: Caller,
  filter: ServerFilter,
  page: PageRequest,
): Promise<Page<Server>> {
  if (filter.allProjects) authorize(caller, policy.server.readAll);
  const projectId = filter.allProjects ? undefined : projectOf(caller);

  const source = listSource(
    compute,
    reader,
    [...filter.oneOf, ...page.sort].map(({ column }) => column),
  );
  let query = source;
  if (projectId !== undefined) query = query.where('project_id', '=', projectId);
  query = query.where((eb) => eb.and(conditions(compute, eb, filter)));
  for (const { text, ipVersion } of filter.addresses) {
    const ids = await compute.ports.serversByAddress(reader, text, ipVersion);
    if (ids.length > MOST_ADDRESS_MATCHES) throw invalidField('ip', 'It matches too many addresses.');
    query = ids.length > 0 ? query.where('id', 'in', ids) : query.where((eb) => eb.or([]));
  }

  const findMarker = async (id: string): Promise<Server | undefined> => {
    const marker = await source.where('id', '=', id).executeTakeFirst();
    return projectId === undefined || marker?.project_id === projectId ? marker : undefined;
  };
  return fetchPage(query, page, findMarker, 'number');
}
