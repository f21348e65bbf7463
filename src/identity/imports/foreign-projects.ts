// Last year's class had a Team 1 too, and its servers are not this year's to use.
import { nameKey } from '../entity-table.ts';
import type { User } from '../schema.ts';
import { hasCloudWideRole, type Step } from './plan.ts';
import type { Roll } from './roll.ts';

export function isIn(roll: Roll, user: User, projectId: string): boolean {
  return roll.held.get(user.id)?.some((row) => row.target_id === projectId) ?? false;
}

/** The projects in which the list finds one of its people already. An admin may be in anyone's, so shows nothing. */
function projectsOfThisList(roll: Roll, steps: readonly Step[]): Set<string> {
  const ids = new Set<string>();
  for (const { wanted, existing, isPrivileged } of steps) {
    if (!existing || isPrivileged) continue;
    for (const { project } of wanted.memberships) {
      const id = roll.projects.get(nameKey(project))?.id;
      if (id && isIn(roll, existing, id)) ids.add(id);
    }
  }
  return ids;
}

/**
 * The ids of the list's projects that may be another class's, each with the logins of the members that the list lacks.
 * One member in common is not enough, as a teaching assistant returns.
 */
export function foreignProjects(roll: Roll, steps: readonly Step[]): Map<string, string[]> {
  const ownIds = projectsOfThisList(roll, steps);
  const foreign = new Map<string, string[]>();
  for (const [id, absent] of roll.absentees) {
    const logins = absent.filter((user) => !hasCloudWideRole(roll, user)).map(({ name }) => name);
    if (logins.length > 0 || (roll.occupiedIds.has(id) && !ownIds.has(id))) foreign.set(id, logins.sort());
  }
  return foreign;
}
