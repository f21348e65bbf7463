import type { UserImportReply, UserOutcome } from '../../identity/index.ts';
import { StartupError } from '../../platform/index.ts';
import type { ClassList } from './class-list.ts';

/** What the file and the control plane say of one person. `--json` prints it as it is. */
export interface Result extends UserOutcome {
  readonly line: number;
  readonly full_name: string | null;
  readonly first_name: string | null;
  readonly email: string | null;
  readonly student_id: string | null;
  readonly projects: readonly string[];
  readonly roles: readonly string[];
}

export function resultsOf({ entries }: ClassList, { users }: UserImportReply): Result[] {
  return entries.map(({ person, wanted: { memberships } }, index) => {
    const outcome = users[index];
    if (!outcome) throw new StartupError(`The control plane's answer lacks the user ${person.login}.`);
    return {
      line: person.line,
      full_name: person.fullName ?? null,
      first_name: person.firstName ?? null,
      email: person.email ?? null,
      student_id: person.studentId ?? null,
      projects: [...new Set(memberships.map(({ project }) => project))],
      roles: [...new Set(memberships.map(({ role }) => role))],
      ...outcome,
    };
  });
}

/** A project's name may hold commas, and a spreadsheet may split a line at semicolons. */
export function listed(items: readonly string[]): string {
  return items.join(' | ');
}

export function isTouched({ gets_link: getsLink, granted }: UserOutcome): boolean {
  return getsLink || granted.length > 0;
}
