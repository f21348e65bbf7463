import {
  ApiError,
  authorize,
  type Caller,
  conflict,
  PendingChange,
  type Reader,
} from '../../platform/index.ts';
import type { Directory } from '../directory.ts';
import { lifetimeMsOf } from '../password-links/wire.ts';
import { policy } from '../policy.ts';
import { homeDomain } from '../projects/home-domain.ts';
import { projects } from '../projects/store.ts';
import type { Project } from '../schema.ts';
import { apply, type Plan } from './apply.ts';
import { newProjectsIn, stepFor } from './plan.ts';
import { problemsIn } from './problems.ts';
import { type Roll, readRoll } from './roll.ts';
import type { UserImportProblem, UserImportRequest } from './wire.ts';

export class RefusedImport extends ApiError {
  readonly problems: readonly UserImportProblem[];

  constructor(problems: readonly UserImportProblem[]) {
    super(422, 'Nothing was imported, as some users have problems.');
    this.problems = problems;
  }
}

async function domainFor(reader: Reader, caller: Caller, nameOrId: string | undefined): Promise<Project> {
  const named = nameOrId === undefined ? undefined : await projects.findByName(reader, nameOrId, null);
  const domain = named ?? (await homeDomain(reader, caller, nameOrId));
  if (!domain.enabled) throw conflict(`The domain ${domain.name} is disabled. Enable it first.`);
  return domain;
}

async function checkedPlan(
  reader: Reader,
  caller: Caller,
  request: UserImportRequest,
): Promise<{ roll: Roll; plan: Plan }> {
  const domain = await domainFor(reader, caller, request.domain);
  const roll = await readRoll(reader, domain, request.users);
  const steps = request.users.map((wanted) => stepFor(roll, wanted, request.renew_links ?? false));
  const problems = problemsIn(roll, steps);
  if (problems.length > 0) throw new RefusedImport(problems);
  return { roll, plan: { domain, steps, newProjects: newProjectsIn(roll, steps) } };
}

/** Makes all of a list's users, projects, roles and links in one transaction, or throws `RefusedImport`. */
export async function importUsers(
  directory: Directory,
  caller: Caller,
  request: UserImportRequest,
): Promise<Plan> {
  for (const rule of [policy.user.write, policy.project.write, policy.assignment.write])
    authorize(caller, rule);
  if (request.dry_run) {
    PendingChange.take()?.drop();
    return (await directory.read((reader) => checkedPlan(reader, caller, request))).plan;
  }
  return directory.change(async (tx) => {
    const { roll, plan } = await checkedPlan(tx, caller, request);
    return apply(tx, roll, plan, directory.clock.now() + lifetimeMsOf(request.expires_in));
  });
}
