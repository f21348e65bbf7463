import { authorize, type Caller, forbidden, notFound, type Reader } from '../../platform/index.ts';
import type { Directory } from '../directory.ts';
import type { Filter } from '../entity-table.ts';
import { groups } from '../groups/store.ts';
import { policy } from '../policy.ts';
import { getOfKind, kindOf, type ProjectKind, projects } from '../projects/store.ts';
import { roles } from '../roles/store.ts';
import type { Assignment, Project, Role } from '../schema.ts';
import { users } from '../users/store.ts';
import { deleteLostAccess } from './lost-access.ts';
import { type AssignmentQuery, buildReport, type ReportRow } from './report.ts';
import { assignmentsHeldBy, deleteAssignment, insertAssignment, listAssignments } from './store.ts';

export type ActorKind = 'user' | 'group';

/** Who holds roles, and on what. With no target, it is the system. */
export interface Holding {
  readonly actor: { readonly kind: ActorKind; readonly id: string };
  readonly target: { readonly kind: ProjectKind; readonly id: string } | undefined;
}

function columnsOf({ actor, target }: Holding): Omit<Assignment, 'role_id'> {
  return {
    user_id: actor.kind === 'user' ? actor.id : null,
    group_id: actor.kind === 'group' ? actor.id : null,
    target_id: target?.id ?? null,
  };
}

/** Refuses a holding whose actor or target does not exist, and returns the target. */
async function resolve(reader: Reader, { actor, target }: Holding): Promise<Project | undefined> {
  await (actor.kind === 'user' ? users : groups).get(reader, actor.id);
  return target && getOfKind(reader, target.kind, target.id);
}

async function getAssignment(reader: Reader, holding: Holding, roleId: string): Promise<Assignment> {
  await resolve(reader, holding);
  const [assignment] = await listAssignments(reader, { ...columnsOf(holding), role_id: roleId });
  if (!assignment)
    throw notFound(`Could not find an assignment of role ${roleId} to ${holding.actor.id} there.`);
  return assignment;
}

export class Assignments {
  readonly #directory: Directory;

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  report(caller: Caller, query: AssignmentQuery): Promise<ReportRow[]> {
    authorize(caller, policy.assignment.read);
    return this.#directory.read((reader) => buildReport(reader, query));
  }

  /** Only those assigned to this very actor, not through a group or by implication. */
  rolesOf(caller: Caller, holding: Holding): Promise<Role[]> {
    authorize(caller, policy.assignment.read);
    return this.#directory.read(async (reader) => {
      await resolve(reader, holding);
      const assigned = new Set((await listAssignments(reader, columnsOf(holding))).map((row) => row.role_id));
      return (await roles.list(reader)).filter((role) => assigned.has(role.id));
    });
  }

  async check(caller: Caller, holding: Holding, roleId: string): Promise<void> {
    authorize(caller, policy.assignment.read);
    await this.#directory.read((reader) => getAssignment(reader, holding, roleId));
  }

  grant(caller: Caller, holding: Holding, roleId: string): Promise<void> {
    authorize(caller, policy.assignment.write);
    return this.#directory.change(async (tx) => {
      const target = await resolve(tx, holding);
      const role = await roles.get(tx, roleId);
      if (role.domain_id !== null && role.domain_id !== (target?.domain_id ?? target?.id)) {
        throw forbidden(`The role ${role.name} can be assigned only within its own domain.`);
      }
      await insertAssignment(tx, { ...columnsOf(holding), role_id: roleId });
    });
  }

  revoke(caller: Caller, holding: Holding, roleId: string): Promise<void> {
    authorize(caller, policy.assignment.write);
    return this.#directory.change(async (tx) => {
      await deleteAssignment(tx, await getAssignment(tx, holding, roleId));
      await deleteLostAccess(tx);
    });
  }

  /** The projects or the domains on which a user has a role. */
  targetsOf(caller: Caller, userId: string, kind: ProjectKind, filter: Filter<Project>): Promise<Project[]> {
    authorize(caller, policy.user.read, { userId });
    return this.#directory.read(async (reader) => {
      await users.get(reader, userId);
      const targetIds = new Set((await assignmentsHeldBy(reader, userId)).map((row) => row.target_id));
      return (await projects.list(reader, filter)).filter(
        (row) => kindOf(row) === kind && targetIds.has(row.id),
      );
    });
  }

  async hasSystemRole(caller: Caller): Promise<boolean> {
    authorize(caller, policy.token.listScopes);
    const held = await this.#directory.read((reader) => assignmentsHeldBy(reader, caller.userId));
    return held.some((assignment) => assignment.target_id === null);
  }
}
