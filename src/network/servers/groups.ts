import {
  type ApiError,
  badRequest,
  conflict,
  notFound,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import { MAX_GROUPS_OF_PORT } from '../ports/settings.ts';
import { updatePorts } from '../ports/store.ts';
import { DEFAULT_NAME, defaultGroupId } from '../security-groups/defaults.ts';
import { withRules } from '../security-groups/groups.ts';
import { groupIdsOfPorts, replaceGroups } from '../security-groups/members.ts';
import { type GroupRow, groupIdsNamed, groupsById, groupsOfProject } from '../security-groups/store.ts';
import type { GroupChange, GroupSelection, SecurityGroup } from '../server-ports.ts';
import { heldPorts } from './store.ts';

// Security groups as Nova's API sees them: found by name or id, and applied to all of a server's ports.

export function cannotApplyGroups(what: string): ApiError {
  return badRequest(`Security groups cannot be applied, because ${what} has port security disabled.`);
}

/** The project's group with that id or name. It stays until the transaction ends. */
export async function findGroupId(
  net: NetworkContext,
  tx: Transaction,
  projectId: string,
  nameOrId: string,
): Promise<string | undefined> {
  if (nameOrId === DEFAULT_NAME) return defaultGroupId(net, tx, projectId);
  await tx.lock('network-quota', projectId);
  const [byId] = await groupsById(tx, [nameOrId]);
  if (byId?.project_id === projectId) return byId.id;
  const [id, ...others] = await groupIdsNamed(tx, projectId, nameOrId);
  if (others.length === 0) return id;
  throw conflict(`Multiple security groups found matching '${nameOrId}'. Use an ID to be more specific.`);
}

/** A port of the server, and the groups that it is in. */
interface Member {
  readonly id: string;
  readonly isSecured: boolean;
  readonly groupIds: readonly string[];
}

async function membersOf(reader: Reader, serverId: string): Promise<Member[]> {
  const ports = await heldPorts(reader, serverId);
  const portIds = ports.map((port) => port.id);
  const groupIds = await groupIdsOfPorts(reader, portIds);
  return ports.map(({ id, port_security_enabled: secured }) => {
    return { id, isSecured: secured === 1, groupIds: groupIds.get(id) ?? [] };
  });
}

/** The ports that change, as they will be. */
function afterJoining(ports: readonly Member[], groupId: string): Member[] {
  const newcomers = ports.filter((port) => !port.groupIds.includes(groupId));
  return newcomers.map((port) => {
    if (!port.isSecured) throw cannotApplyGroups(`port ${port.id}`);
    if (port.groupIds.length >= MAX_GROUPS_OF_PORT) {
      throw badRequest(`Port ${port.id} is in ${MAX_GROUPS_OF_PORT} security groups, which is the most.`);
    }
    return { ...port, groupIds: [...port.groupIds, groupId] };
  });
}

function afterLeaving(ports: readonly Member[], groupId: string): Member[] {
  return ports
    .filter((port) => port.groupIds.includes(groupId))
    .map((port) => ({ ...port, groupIds: port.groupIds.filter((id) => id !== groupId) }));
}

export async function changeGroup(net: NetworkContext, tx: Transaction, change: GroupChange): Promise<void> {
  const { serverId, projectId, group, action } = change;
  const groupId = await findGroupId(net, tx, projectId, group);
  if (!groupId) throw notFound(`Security group ${group} is not found for project ${projectId}.`);
  const networkIds = (await heldPorts(tx, serverId)).map((port) => port.network_id);
  await tx.lock('network', networkIds);

  const ports = await membersOf(tx, serverId);
  if (ports.length === 0) throw notFound(`Instance ${serverId} has no ports, so it has no security groups.`);
  const changed = action === 'add' ? afterJoining(ports, groupId) : afterLeaving(ports, groupId);
  if (action === 'remove' && changed.length === 0) {
    throw notFound(`Security group ${group} not associated with the instance ${serverId}.`);
  }
  for (const port of changed) {
    await replaceGroups(tx, port.id, port.groupIds);
    await updatePorts(net, tx, [port.id], {});
  }
}

async function selectGroups(reader: Reader, selection: GroupSelection): Promise<GroupRow[]> {
  if ('projectId' in selection) return groupsOfProject(reader, selection.projectId);
  if ('id' in selection) return groupsById(reader, [selection.id]);
  const ports = await membersOf(reader, selection.serverId);
  return groupsById(reader, [...new Set(ports.flatMap((port) => port.groupIds))]);
}

export async function findGroups(reader: Reader, selection: GroupSelection): Promise<SecurityGroup[]> {
  const groups = await withRules(reader, await selectGroups(reader, selection));
  const remoteIds = groups.flatMap((group) => group.rules.flatMap((rule) => rule.remote_group_id ?? []));
  const remotes = new Map((await groupsById(reader, [...new Set(remoteIds)])).map((row) => [row.id, row]));
  return groups.map((group) => ({
    ...group,
    rules: group.rules.map((rule) => ({ ...rule, remoteGroup: remotes.get(rule.remote_group_id ?? '') })),
  }));
}
