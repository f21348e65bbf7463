import type { SelectQueryBuilder } from 'kysely';
import {
  type ApiError,
  batchesOf,
  notFound,
  type Page,
  type Reader,
  runForKeys,
  type Transaction,
} from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import type { Labels, Viewer } from '../resource/standard.ts';
import { fetchListing, type Listing, nextRevision } from '../resource/store.ts';
import { type NetworkTables, sql } from '../schema.ts';

export type GroupRow = NetworkTables['security_groups'];
export type RuleRow = NetworkTables['security_group_rules'];

type GroupQuery = SelectQueryBuilder<NetworkTables, 'security_groups', GroupRow>;
type RuleQuery = SelectQueryBuilder<NetworkTables, 'security_group_rules', RuleRow>;

function visibleGroups(reader: Reader, viewer: Viewer): GroupQuery {
  const all = sql(reader).selectFrom('security_groups').selectAll();
  return viewer === 'operator' ? all : all.where('project_id', '=', viewer.projectId);
}

function visibleRules(reader: Reader, viewer: Viewer): RuleQuery {
  const all = sql(reader).selectFrom('security_group_rules').selectAll();
  return viewer === 'operator' ? all : all.where('project_id', '=', viewer.projectId);
}

export function groupNotFound(id: string): ApiError {
  return notFound(`Security group ${id} does not exist`, 'SecurityGroupNotFound');
}

export async function getGroup(reader: Reader, viewer: Viewer, id: string): Promise<GroupRow> {
  const row = await visibleGroups(reader, viewer).where('id', '=', id).executeTakeFirst();
  if (!row) throw groupNotFound(id);
  return row;
}

export function listGroups(reader: Reader, viewer: Viewer, listing: Listing): Promise<Page<GroupRow>> {
  return fetchListing(visibleGroups(reader, viewer), listing, (id) => getGroup(reader, viewer, id));
}

export function groupsById(reader: Reader, ids: readonly string[]): Promise<GroupRow[]> {
  return runForKeys(reader, 'select * from security_groups where id in', ids);
}

export function groupsOfProject(reader: Reader, projectId: string): Promise<GroupRow[]> {
  return visibleGroups(reader, { projectId }).execute();
}

export async function groupIdsNamed(reader: Reader, projectId: string, name: string): Promise<string[]> {
  const statement = 'select id from security_groups where project_id = ? and name = ?';
  return (await reader.run<{ id: string }>(statement, [projectId, name])).map((row) => row.id);
}

/** The name is a literal, as SQLite plans a statement anew at each run if a parameter could suit a partial index. */
export async function findDefaultGroupId(reader: Reader, projectId: string): Promise<string | undefined> {
  const statement = "select id from security_groups where project_id = ? and name = 'default'";
  return (await reader.run<{ id: string }>(statement, [projectId]))[0]?.id;
}

export async function insertGroup(tx: Transaction, row: GroupRow): Promise<void> {
  await sql(tx).insertInto('security_groups').values(row).execute();
}

export async function relabelGroup(
  net: NetworkContext,
  tx: Transaction,
  id: string,
  labels: Labels,
): Promise<void> {
  await sql(tx)
    .updateTable('security_groups')
    .set({ ...labels, ...nextRevision(net.clock) })
    .where('id', '=', id)
    .execute();
}

export async function recordRuleChange(
  net: NetworkContext,
  tx: Transaction,
  groupIds: readonly string[],
): Promise<void> {
  for (const id of groupIds) await relabelGroup(net, tx, id, {});
  net.announce(tx, { groups: groupIds });
}

/** Its rules go with it, and so do those that name it as remote. */
export async function deleteGroup(tx: Transaction, id: string): Promise<void> {
  await sql(tx).deleteFrom('security_groups').where('id', '=', id).execute();
}

export async function getRule(reader: Reader, viewer: Viewer, id: string): Promise<RuleRow> {
  const row = await visibleRules(reader, viewer).where('id', '=', id).executeTakeFirst();
  if (!row) throw notFound(`Security group rule ${id} does not exist`, 'SecurityGroupRuleNotFound');
  return row;
}

export function listRules(reader: Reader, viewer: Viewer, listing: Listing): Promise<Page<RuleRow>> {
  return fetchListing(visibleRules(reader, viewer), listing, (id) => getRule(reader, viewer, id));
}

/** Oldest first. */
export async function rulesOf(reader: Reader, groupIds: readonly string[]): Promise<RuleRow[]> {
  const statement = 'select * from security_group_rules where security_group_id in';
  return (await runForKeys<RuleRow>(reader, statement, groupIds)).sort(byAge);
}

export function byAge(a: RuleRow, b: RuleRow): number {
  return a.created_at - b.created_at || (a.id < b.id ? -1 : 1);
}

/** The other groups with a rule that names this one as remote. */
export async function groupsReferringTo(reader: Reader, id: string): Promise<string[]> {
  const rows = await sql(reader)
    .selectFrom('security_group_rules')
    .select('security_group_id')
    .distinct()
    .where('remote_group_id', '=', id)
    .where('security_group_id', '!=', id)
    .orderBy('security_group_id')
    .execute();
  return rows.map((row) => row.security_group_id);
}

export async function insertRules(tx: Transaction, rows: readonly RuleRow[]): Promise<void> {
  for (const batch of batchesOf(rows)) {
    await sql(tx).insertInto('security_group_rules').values(batch).execute();
  }
}

export async function deleteRule(tx: Transaction, id: string): Promise<void> {
  await sql(tx).deleteFrom('security_group_rules').where('id', '=', id).execute();
}
