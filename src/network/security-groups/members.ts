import { type Expression, sql as rawSql, type SqlBool } from 'kysely';
import { policy } from '../../identity/index.ts';
import {
  allows,
  type Caller,
  groupBy,
  insertRows,
  type Reader,
  runForKeys,
  type Transaction,
} from '../../platform/index.ts';
import { ownerOf } from '../resource/standard.ts';
import { sql } from '../schema.ts';
import { groupNotFound, groupsById } from './store.ts';

// Which ports are in which groups. It changes under the lock of the port's network, and is announced with the port.

/** Keeps the groups from being deleted while ports join them. */
export function holdGroups(tx: Transaction, ids: readonly string[]): Promise<void> {
  return tx.lock('security-group', ids, 'shared');
}

/** A project's ports and rules name its own groups, unless an admin or a service says otherwise. */
export async function checkGroupsVisible(
  reader: Reader,
  caller: Caller,
  { projectId }: { readonly projectId: string },
  ids: readonly string[],
): Promise<void> {
  const seesAll = allows(caller, policy.network.readAll);
  const visible = (await groupsById(reader, ids)).filter((row) => seesAll || row.project_id === projectId);
  const missing = ids.find((id) => !visible.some((row) => row.id === id));
  if (missing !== undefined) throw groupNotFound(missing);
}

/** By port id, sorted. Ports in no group are left out. */
async function columnByPort(
  reader: Reader,
  statement: string,
  portIds: readonly string[],
): Promise<Map<string, string[]>> {
  const rows = await runForKeys<{ port_id: string; value: string }>(reader, statement, portIds);
  const byPort = groupBy(rows, (row) => row.port_id);
  return new Map([...byPort].map(([portId, own]) => [portId, own.map((row) => row.value).sort()]));
}

export function groupIdsOfPorts(reader: Reader, portIds: readonly string[]): Promise<Map<string, string[]>> {
  return columnByPort(reader, 'select port_id, group_id as value from port_groups where port_id in', portIds);
}

/** A group goes by its id if it has no name, or if it is not of the port's project. */
export function groupNamesOfPorts(
  reader: Reader,
  portIds: readonly string[],
): Promise<Map<string, string[]>> {
  const statement = `select port_id, coalesce(nullif(own.name, ''), group_id) as value
    from port_groups join ports on ports.id = port_id
    left join security_groups as own on own.id = group_id and own.project_id = ports.project_id
    where port_id in`;
  return columnByPort(reader, statement, portIds);
}

export async function hasMembers(reader: Reader, groupId: string): Promise<boolean> {
  const member = sql(reader).selectFrom('port_groups').select('port_id').where('group_id', '=', groupId);
  return (await member.limit(1).executeTakeFirst()) !== undefined;
}

/** A condition on a list of ports. */
export function isMemberOfAny(groupIds: readonly string[]): Expression<SqlBool> {
  return rawSql`id in (select port_id from port_groups where group_id in (${rawSql.join(groupIds)}))`;
}

export function joinGroups(tx: Transaction, portId: string, groupIds: readonly string[]): Promise<void> {
  const rows = groupIds.map((groupId) => [portId, groupId]);
  return insertRows(tx, 'insert into port_groups (port_id, group_id)', rows);
}

export async function replaceGroups(
  tx: Transaction,
  portId: string,
  groupIds: readonly string[],
): Promise<void> {
  await sql(tx).deleteFrom('port_groups').where('port_id', '=', portId).execute();
  await joinGroups(tx, portId, groupIds);
}

/** A port may stay in a group that its project cannot see, where an admin has put it. */
export async function changeGroups(
  tx: Transaction,
  caller: Caller,
  port: { readonly id: string; readonly project_id: string },
  current: readonly string[],
  wanted: readonly string[],
): Promise<void> {
  const added = wanted.filter((id) => !current.includes(id));
  if (added.length === 0 && wanted.length === current.length) return;
  await holdGroups(tx, added);
  await checkGroupsVisible(tx, caller, ownerOf(port), added);
  await replaceGroups(tx, port.id, wanted);
}
