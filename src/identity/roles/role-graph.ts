import { byId } from '../entity-table.ts';
import type { Assignment, IdentityTables, Role } from '../schema.ts';

/** Every role, and which of them imply which. */
export class RoleGraph {
  readonly roles: ReadonlyMap<string, Role>;
  readonly #implied = new Map<string, Role[]>();

  constructor(roles: readonly Role[], rules: readonly IdentityTables['implied_roles'][]) {
    this.roles = byId(roles);
    for (const rule of rules) {
      const implied = this.roles.get(rule.implied_id);
      if (implied) this.#implied.set(rule.prior_id, [...this.directlyImpliedBy(rule.prior_id), implied]);
    }
  }

  directlyImpliedBy(roleId: string): Role[] {
    return this.#implied.get(roleId) ?? [];
  }

  /** These roles, and all that they imply in any number of steps, in the order of their ids. */
  reachableFrom(roleIds: readonly string[]): Role[] {
    const reached = new Set(roleIds.flatMap((id) => this.roles.get(id) ?? []));
    // A set's iterator also visits what is added on the way.
    for (const role of reached) {
      for (const implied of this.directlyImpliedBy(role.id)) reached.add(implied);
    }
    return [...reached].sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  /** What holding these roles amounts to. A domain's own role counts only for the global ones it implies. */
  effective(roleIds: readonly string[]): Role[] {
    return this.reachableFrom(roleIds).filter((role) => role.domain_id === null);
  }

  /** What these assignments amount to on one project or domain, or with null, on the system. */
  heldOn(targetId: string | null, assignments: readonly Assignment[]): Role[] {
    const assigned = assignments.filter((assignment) => assignment.target_id === targetId);
    return this.effective(assigned.map((assignment) => assignment.role_id));
  }
}
