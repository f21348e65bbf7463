import { noteMade, type Transaction } from '../../platform/index.ts';
import { insertAssignment } from '../assignments/store.ts';
import { nameKey, newId } from '../entity-table.ts';
import { type IssuedLink, issueLink } from '../password-links/links.ts';
import { projects } from '../projects/store.ts';
import type { Project, User } from '../schema.ts';
import { users } from '../users/store.ts';
import { attributesFor } from './particulars.ts';
import type { Step } from './plan.ts';
import type { Roll } from './roll.ts';
import type { WantedUser } from './wire.ts';

export interface TakenStep extends Step {
  readonly userId?: string;
  readonly link?: IssuedLink | undefined;
}

export interface Plan {
  readonly domain: Project;
  readonly newProjects: readonly string[];
  readonly steps: readonly TakenStep[];
}

function makeProject(tx: Transaction, domain: Project, name: string): Promise<Project> {
  return projects.insert(tx, {
    id: newId(),
    name,
    domain_id: domain.id,
    parent_id: domain.id,
    enabled: 1,
    immutable: 0,
    tags: '[]',
    attributes: '{}',
  });
}

function makeUser(
  tx: Transaction,
  domain: Project,
  wanted: WantedUser,
  homeId: string | null,
): Promise<User> {
  return users.insert(tx, {
    id: newId(),
    name: wanted.name,
    domain_id: domain.id,
    enabled: 1,
    password_hash: null,
    default_project_id: homeId,
    attributes: attributesFor(wanted),
  });
}

/** Only adds. It alters no user or project that exists, and takes no role away. */
export async function apply(tx: Transaction, roll: Roll, plan: Plan, linksExpireAt: number): Promise<Plan> {
  const { domain } = plan;
  const made = new Map<string, Project>();
  for (const name of plan.newProjects) made.set(nameKey(name), await makeProject(tx, domain, name));
  const idOf = (name: string): string => {
    const project = made.get(nameKey(name)) ?? roll.projects.get(nameKey(name));
    // A grant with no target would be one on the system.
    if (!project) throw new Error(`The plan lacks the project ${name}.`);
    return project.id;
  };

  const madeIds = [...made.values()].map(({ id }) => id);
  const steps: TakenStep[] = [];
  for (const step of plan.steps) {
    const { wanted, existing, grants, getsLink } = step;
    const homeId = grants[0] ? idOf(grants[0].project) : null;
    const { id: userId } = existing ?? (await makeUser(tx, domain, wanted, homeId));
    for (const { project, role } of grants) {
      await insertAssignment(tx, {
        role_id: role.id,
        user_id: userId,
        group_id: null,
        target_id: idOf(project),
      });
    }
    if (getsLink || grants.length > 0) madeIds.push(userId);
    steps.push({ ...step, userId, link: getsLink ? await issueLink(tx, userId, linksExpireAt) : undefined });
  }
  noteMade(tx, madeIds);
  return { ...plan, steps };
}
