import { nameKey } from '../entity-table.ts';
import { CLOUD_WIDE_ROLES } from '../policy.ts';
import type { Role, User } from '../schema.ts';
import type { Roll } from './roll.ts';
import type { WantedUser } from './wire.ts';

export interface PlannedGrant {
  readonly project: string;
  readonly role: Role;
}

/** What an import would do for one person. */
export interface Step {
  readonly wanted: WantedUser;
  readonly existing: User | undefined;
  /** The user has power over the whole cloud. */
  readonly isPrivileged: boolean;
  /** Only those that the user lacks. */
  readonly grants: readonly PlannedGrant[];
  readonly getsLink: boolean;
}

/** The first of these roles, or of those that they imply, that reaches beyond a project. */
export function cloudWideRoleIn({ graph }: Roll, roleIds: readonly string[]): Role | undefined {
  return graph.effective(roleIds).find((role) => CLOUD_WIDE_ROLES.includes(nameKey(role.name)));
}

export function hasCloudWideRole(roll: Roll, user: User): boolean {
  const heldIds = (roll.held.get(user.id) ?? []).map((row) => row.role_id);
  return cloudWideRoleIn(roll, heldIds) !== undefined;
}

function lackingGrants(roll: Roll, wanted: WantedUser, existing: User | undefined): PlannedGrant[] {
  const held = roll.held.get(existing?.id ?? '') ?? [];
  const grants = new Map<string, PlannedGrant>();
  for (const membership of wanted.memberships) {
    const role = roll.roles.get(nameKey(membership.role));
    const project = roll.projects.get(nameKey(membership.project));
    if (!role) continue;
    if (project && roll.graph.heldOn(project.id, held).some(({ id }) => id === role.id)) continue;
    const name = project?.name ?? membership.project.trim();
    grants.set(`${role.id} ${nameKey(name)}`, { project: name, role });
  }
  return [...grants.values()];
}

export function stepFor(roll: Roll, wanted: WantedUser, renewsLinks: boolean): Step {
  const existing = roll.users.get(nameKey(wanted.name));
  const isPrivileged = existing !== undefined && hasCloudWideRole(roll, existing);
  // A link is the account, so no list gets one for an account that is in use or is worth stealing.
  const isUnclaimed = existing?.password_hash === null && existing.enabled === 1 && !isPrivileged;
  return {
    wanted,
    existing,
    isPrivileged,
    grants: lackingGrants(roll, wanted, existing),
    getsLink: !existing || (renewsLinks && isUnclaimed),
  };
}

/** Each as the list first spells it. */
export function newProjectsIn(roll: Roll, steps: readonly Step[]): string[] {
  const names = new Map<string, string>();
  for (const { project } of steps.flatMap(({ grants }) => grants)) {
    const key = nameKey(project);
    if (!roll.projects.has(key) && !names.has(key)) names.set(key, project);
  }
  return [...names.values()];
}
