import { randomUUID } from 'node:crypto';
import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  badRequest,
  type Caller,
  type Database,
  forbidden,
  notFound,
  projectOf,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import { readLimits } from '../quotas/index.ts';
import { ceilingOf } from '../quotas/resources.ts';
import * as store from './store.ts';

export type NewGroup = Pick<store.ServerGroup, 'name' | 'policy' | 'max_per_host'>;
export type GroupDetails = store.ServerGroup & { readonly memberIds: readonly string[] };

/** To another project a group does not exist. */
async function findVisible(
  reader: Reader,
  caller: Caller,
  id: string,
): Promise<store.ServerGroup | undefined> {
  const group = await store.findGroup(reader, id);
  return group && allows(caller, policy.serverGroup.read, { projectId: group.project_id })
    ? group
    : undefined;
}

function missing(id: string): string {
  return `Instance group ${id} could not be found.`;
}

async function withMembers(reader: Reader, groups: readonly store.ServerGroup[]): Promise<GroupDetails[]> {
  const ids = groups.map((group) => group.id);
  const members = await store.membersOf(reader, ids);
  return groups.map((group) => ({ ...group, memberIds: members.get(group.id) ?? [] }));
}

export function createGroup(db: Database, caller: Caller, wanted: NewGroup): Promise<GroupDetails> {
  const projectId = projectOf(caller);
  const { userId } = caller;
  authorize(caller, policy.serverGroup.write, { projectId });
  if (wanted.max_per_host !== null && wanted.policy !== 'anti-affinity') {
    throw badRequest('Only anti-affinity policy supports rules.');
  }
  return db.write(async (tx) => {
    await tx.lock('compute-quota', projectId);
    // The project's limit, then the user's own within it.
    for (const limited of [undefined, userId]) {
      const { server_groups: limit } = await readLimits(tx, projectId, limited);
      if ((await store.countGroups(tx, projectId, limited)) >= ceilingOf(limit)) {
        throw forbidden('Quota exceeded, too many server groups.');
      }
    }
    const group = await store.insertGroup(tx, {
      ...wanted,
      id: randomUUID(),
      project_id: projectId,
      user_id: userId,
    });
    return { ...group, memberIds: [] };
  });
}

export function showGroup(db: Database, caller: Caller, id: string): Promise<GroupDetails> {
  return db.read(async (reader) => {
    const group = await findVisible(reader, caller, id);
    const [details] = await withMembers(reader, group ? [group] : []);
    if (!details) throw notFound(missing(id));
    return details;
  });
}

/** As in Nova, a caller who may not see all projects gets the groups of their own. */
export function listGroups(
  db: Database,
  caller: Caller,
  { allProjects, limit, offset }: { allProjects: boolean; limit: number; offset: number },
): Promise<GroupDetails[]> {
  const projectId = allProjects && allows(caller, policy.serverGroup.readAll) ? undefined : projectOf(caller);
  authorize(caller, policy.serverGroup.read, { projectId });
  return db.read(async (reader) =>
    withMembers(reader, await store.findGroups(reader, { projectId, limit, offset })),
  );
}

/** The members stay where they are, and are then in no group. */
export function deleteGroup(db: Database, caller: Caller, id: string): Promise<void> {
  return db.write(async (tx) => {
    await store.lockGroupOf(tx, { group_id: id });
    const group = await findVisible(tx, caller, id);
    if (!group) throw notFound(missing(id));
    authorize(caller, policy.serverGroup.write, { projectId: group.project_id });
    await store.deleteGroup(tx, id);
  });
}

/** Locks a group that at least `wanted` new servers are to join, and gives how many its quota allows. */
export async function roomInGroup(
  tx: Transaction,
  caller: Caller,
  id: string,
  wanted: number,
): Promise<number> {
  await store.lockGroupOf(tx, { group_id: id });
  const group = await findVisible(tx, caller, id);
  const [details] = await withMembers(tx, group ? [group] : []);
  if (!details) throw badRequest(missing(id));
  const { server_group_members: limit } = await readLimits(tx, details.project_id, caller.userId);
  const room = ceilingOf(limit) - details.memberIds.length;
  if (room < wanted) throw forbidden('Quota exceeded, too many servers in group');
  return room;
}
