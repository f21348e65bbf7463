import { groupBy, type Reader } from '../../platform/index.ts';
import { byId } from '../entity-table.ts';
import { groups, listMemberships } from '../groups/store.ts';
import { descendantsOf } from '../projects/hierarchy.ts';
import { findOfKind, type ProjectKind, projects } from '../projects/store.ts';
import { loadRoleGraph } from '../roles/store.ts';
import type { Assignment, NamedEntity, Project } from '../schema.ts';
import { type Named, named } from '../tokens/session.ts';
import { users } from '../users/store.ts';
import { assignmentsHeldBy, listAssignments } from './store.ts';

export interface AssignmentQuery {
  readonly userId: string | undefined;
  readonly groupId: string | undefined;
  readonly roleId: string | undefined;
  readonly scope:
    | { readonly kind: ProjectKind; readonly id: string; readonly withSubtree: boolean }
    | 'system'
    | undefined;
  /** Groups give way to their members, and roles to what they amount to. */
  readonly effective: boolean;
}

export interface Party extends Named {
  readonly domain: Named | undefined;
}

/** In an effective report, the user and the role may be other than those of the assignment. */
export interface ReportRow {
  readonly assignment: Assignment;
  readonly role: Party;
  readonly user: Party | undefined;
  readonly group: Party | undefined;
  readonly target: Party | undefined;
}

async function inScope(
  reader: Reader,
  assignments: Assignment[],
  scope: AssignmentQuery['scope'],
): Promise<Assignment[]> {
  if (scope === undefined) return assignments;
  if (scope === 'system') return assignments.filter((assignment) => assignment.target_id === null);
  const target = await findOfKind(reader, scope.kind, scope.id);
  if (!target) return [];
  const targets = byId(scope.withSubtree ? [target, ...(await descendantsOf(reader, target))] : [target]);
  return assignments.filter(({ target_id }) => target_id !== null && targets.has(target_id));
}

function assignmentsFor(
  reader: Reader,
  { effective, userId, groupId }: AssignmentQuery,
): Promise<Assignment[]> {
  if (effective && userId !== undefined) return assignmentsHeldBy(reader, userId);
  return listAssignments(reader, { user_id: userId, group_id: groupId });
}

function partyOf(row: NamedEntity, domains: ReadonlyMap<string, Project>): Party {
  const domain = row.domain_id === null ? undefined : domains.get(row.domain_id);
  return { ...named(row), domain: domain && named(domain) };
}

export async function buildReport(reader: Reader, query: AssignmentQuery): Promise<ReportRow[]> {
  const assignments = await inScope(reader, await assignmentsFor(reader, query), query.scope);
  const graph = await loadRoleGraph(reader);
  const members = groupBy(await listMemberships(reader, query.userId), (member) => member.group_id);
  const usersById = byId(await users.list(reader, { id: query.userId }));
  const groupsById = byId(await groups.list(reader, { id: query.groupId }));
  const targetsById = byId(await projects.list(reader));
  const find = (rows: ReadonlyMap<string, NamedEntity>, id: string | null): Party | undefined => {
    const row = id === null ? undefined : rows.get(id);
    return row && partyOf(row, targetsById);
  };

  function rowsOf(assignment: Assignment): ReportRow[] {
    const { role_id, user_id, group_id } = assignment;
    const target = find(targetsById, assignment.target_id);
    if (!query.effective) {
      const role = find(graph.roles, role_id);
      const actor = { user: find(usersById, user_id), group: find(groupsById, group_id) };
      return role ? [{ assignment, role, target, ...actor }] : [];
    }
    const roles = graph.effective([role_id]).map((role) => partyOf(role, targetsById));
    const holders = group_id === null ? [assignment] : (members.get(group_id) ?? []);
    return holders.flatMap((holder) => {
      const user = find(usersById, holder.user_id);
      return roles.map((role) => ({ assignment, role, target, user, group: undefined }));
    });
  }

  return assignments
    .flatMap(rowsOf)
    .filter(({ role }) => query.roleId === undefined || role.id === query.roleId);
}
