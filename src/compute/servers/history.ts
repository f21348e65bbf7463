import { randomUUID } from 'node:crypto';
import type { Insertable, Selectable } from 'kysely';
import {
  type Caller,
  fetchPage,
  insertRow,
  type Page,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { type ActionTable, sql } from '../schema.ts';
import type { ChangeWindow } from './change-filters.ts';

export type Action = Selectable<ActionTable>;

/** Who asked for something, and in which request. */
export interface Asker {
  readonly caller: Caller;
  readonly requestId: string;
}

/** Stands in the history for what no user asked of Berth. `cause` is shown as the user. */
export function berthItself(cause: string): Asker {
  const caller = { userId: cause, scope: 'system', projectId: undefined, roles: new Set<string>() } as const;
  return { caller, requestId: `req-${randomUUID()}` };
}

export interface ActionFilter extends ChangeWindow {
  readonly limit: number;
  readonly marker: string | undefined;
}

/** Why something failed. */
export interface Failure {
  /** The server's owner sees this, so it names no host. */
  readonly message: string;
  /** Only an admin sees these. */
  readonly details?: string | undefined;
}

/** A server, by where it is. */
interface Actor {
  readonly id: string;
  readonly host_id: string | null;
  readonly node_id?: string | null;
}

/** A node stands in for a host, under its id. */
export function hostNameOf({ fleet }: Compute, server: Actor): string | null {
  return server.node_id ?? fleet.directory.byId(server.host_id ?? '')?.name ?? null;
}

function actionRow(
  serverId: string,
  action: string,
  { caller, requestId }: Asker,
  now: number,
): Insertable<ActionTable> {
  const asker = { request_id: requestId, user_id: caller.userId, project_id: caller.projectId ?? null };
  return { server_id: serverId, action, ...asker, created_at: now };
}

export function describeFailure({ message, details }: Failure): string {
  return details ? `${message}\n${details}` : message;
}

export async function beginAction(
  { clock }: Compute,
  tx: Transaction,
  serverId: string,
  action: string,
  asker: Asker,
): Promise<void> {
  await insertRow(tx, 'server_actions', actionRow(serverId, action, asker, clock.now()));
}

/** Records an action that is over at once, and leaves any open one alone. */
export async function noteAction(
  compute: Compute,
  tx: Transaction,
  server: Actor,
  action: string,
  asker: Asker,
): Promise<void> {
  const now = compute.clock.now();
  const ending = { finished_at: now, host_name: hostNameOf(compute, server) };
  await insertRow(tx, 'server_actions', { ...actionRow(server.id, action, asker, now), ...ending });
}

/** Ends the server's open action; it has at most one. */
export async function finishAction(
  compute: Compute,
  tx: Transaction,
  server: Actor,
  failure: Failure | undefined,
): Promise<void> {
  const statement = `update server_actions set finished_at = ?, failure = ?, summary = ?, host_name = ?
    where server_id = ? and finished_at is null`;
  const [described, summary] = failure ? [describeFailure(failure), failure.message] : [null, null];
  await tx.run(statement, [compute.clock.now(), described, summary, hostNameOf(compute, server), server.id]);
  tx.afterCommit(() => compute.bookings.events.emit('actionEnded'));
}

export function findAction(reader: Reader, serverId: string, requestId: string): Promise<Action | undefined> {
  return sql(reader)
    .selectFrom('server_actions')
    .selectAll()
    .where('server_id', '=', serverId)
    .where('request_id', '=', requestId)
    .executeTakeFirst();
}

/** Newest first. */
export function listActions(reader: Reader, serverId: string, filter: ActionFilter): Promise<Page<Action>> {
  const { limit, marker, changedSince, changedBefore } = filter;
  const changedAt = sql(reader).fn.coalesce('finished_at', 'created_at');
  let query = sql(reader).selectFrom('server_actions').selectAll().where('server_id', '=', serverId);
  if (changedSince !== undefined) query = query.where(changedAt, '>=', changedSince);
  if (changedBefore !== undefined) query = query.where(changedAt, '<=', changedBefore);
  const page = { limit, marker, sort: [{ column: 'number', direction: 'desc' as const }] };
  return fetchPage(query, page, (requestId) => findAction(reader, serverId, requestId), 'number');
}
