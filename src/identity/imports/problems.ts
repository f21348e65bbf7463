import { nameKey } from '../entity-table.ts';
import { LONGEST_PROJECT_NAME, LONGEST_USER_NAME } from '../wire.ts';
import { foreignProjects, isIn } from './foreign-projects.ts';
import { likeness, marksOf, particularsOf, storedParticulars } from './particulars.ts';
import { cloudWideRoleIn, type Step } from './plan.ts';
import type { Roll } from './roll.ts';
import type { UserImportProblem, WantedUser } from './wire.ts';

const MOST_NAMED = 3;

type Fault = Omit<UserImportProblem, 'line'>;

function lengthFaults({ name, full_name, email, student_id, memberships }: WantedUser): Fault[] {
  const fields = { login: name, name: full_name, 'e-mail address': email, 'student id': student_id };
  const faults = Object.entries(fields)
    .filter(([, value = '']) => [...value].length > LONGEST_USER_NAME)
    .map(([field]) => ({ message: `The ${field} is over ${LONGEST_USER_NAME} characters long.` }));
  for (const { project } of memberships) {
    if ([...project].length <= LONGEST_PROJECT_NAME) continue;
    faults.push({
      message: `The project name "${project}" is over ${LONGEST_PROJECT_NAME} characters long.`,
    });
  }
  return faults;
}

/** `lines` has where each login, address and id was first seen. */
function repeatFaults(wanted: WantedUser, lines: Map<string, number>): Fault[] {
  const { email, studentId } = particularsOf(wanted);
  const fields = { login: nameKey(wanted.name), 'e-mail address': email, 'student id': studentId };
  const marks = Object.entries(fields).flatMap(([field, value]) => (value ? [`${field} ${value}`] : []));
  const repeated = marks.find((mark) => lines.has(mark));
  if (repeated) return [{ message: `The ${repeated} is already used on line ${lines.get(repeated)}.` }];
  for (const mark of marks) lines.set(mark, wanted.line);
  return [];
}

function roleFaults(roll: Roll, { memberships }: WantedUser): Fault[] {
  return [...new Set(memberships.map(({ role }) => role))].flatMap((name) => {
    const role = roll.roles.get(nameKey(name));
    if (!role) return [{ message: `There is no role "${name}". Write member or reader.` }];
    const wide = cloudWideRoleIn(roll, [role.id]);
    if (!wide) return [];
    const subject = wide.id === role.id ? role.name : `${role.name} implies ${wide.name}, which`;
    const remedy = 'Write member, and grant it by hand if it is meant';
    return [
      { message: `The role ${subject} has power over the whole cloud, so no import grants it. ${remedy}.` },
    ];
  });
}

function secondAccountFaults(roll: Roll, wanted: WantedUser): Fault[] {
  for (const mark of marksOf(particularsOf(wanted))) {
    const user = roll.usersByMark.get(mark);
    if (!user) continue;
    return [
      { message: `The user ${user.name} already has the ${mark}. If it is this person, give that login.` },
    ];
  }
  return [];
}

function identityFaults(roll: Roll, { wanted, existing, grants, getsLink }: Step): Fault[] {
  if (!existing) return secondAccountFaults(roll, wanted);
  const verdict = likeness(particularsOf(wanted), storedParticulars(existing));
  const isLeftAlone = grants.length === 0 && !getsLink;
  if (wanted.may_exist || verdict === 'same' || (verdict === 'unknown' && isLeftAlone)) return [];
  const doubt =
    verdict === 'different'
      ? 'with another e-mail address, student id or name'
      : 'and no e-mail address or student id shows that it is this person';
  return [{ code: 'user_exists', message: `A user with this login exists, ${doubt}.` }];
}

function describeOthers(logins: readonly string[]): string {
  if (logins.length === 0) return 'with other people in it';
  const more = logins.length > MOST_NAMED ? ` and ${logins.length - MOST_NAMED} more` : '';
  return `with people in it who are not in this list: ${logins.slice(0, MOST_NAMED).join(', ')}${more}`;
}

function projectFaults(
  roll: Roll,
  { wanted, existing, grants }: Step,
  foreign: ReadonlyMap<string, readonly string[]>,
): Fault[] {
  return wanted.memberships.flatMap((membership): Fault[] => {
    const project = roll.projects.get(nameKey(membership.project));
    if (!project || !grants.some((grant) => grant.project === project.name)) return [];
    if (!project.enabled) return [{ message: `The project "${project.name}" is disabled.` }];
    const others = foreign.get(project.id);
    if (!others || membership.may_exist || (existing && isIn(roll, existing, project.id))) return [];
    const message = `The project "${project.name}" exists, ${describeOthers(others)}.`;
    return [{ code: 'project_exists', message }];
  });
}

/** All that keeps these steps from being taken. */
export function problemsIn(roll: Roll, steps: readonly Step[]): UserImportProblem[] {
  const lines = new Map<string, number>();
  const foreign = foreignProjects(roll, steps);
  return steps.flatMap((step) => {
    const { wanted } = step;
    const faults = [
      ...lengthFaults(wanted),
      ...repeatFaults(wanted, lines),
      ...roleFaults(roll, wanted),
      ...identityFaults(roll, step),
      ...projectFaults(roll, step, foreign),
    ];
    return faults.map((fault) => ({ line: wanted.line, ...fault }));
  });
}
