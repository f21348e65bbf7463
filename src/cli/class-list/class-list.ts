import type { WantedMembership, WantedUser } from '../../identity/index.ts';
import { groupBy, StartupError } from '../../platform/index.ts';
import type { HashRows } from '../tables/comments.ts';
import type { Problem } from '../tables/problems.ts';
import { chooseColumns } from './columns.ts';
import type { CellChoices, ColumnChoices } from './meanings.ts';
import { type Person, readPeople } from './person.ts';
import { readSheet } from './sheet.ts';

const USUAL_ROLE = 'member';
const NO_PROJECT = 'It names no project. Fill one in, or use --project NAME or --project-each.';

export interface ListOptions extends CellChoices {
  readonly columns: ColumnChoices;
  readonly hashRows: HashRows | undefined;
  /** For the rows that name none. */
  readonly project: string | undefined;
  readonly projectEach: boolean;
  readonly projectPrefix: string;
  readonly existingUsers: boolean;
  readonly existingProjects: boolean;
}

export interface Entry {
  readonly person: Person;
  readonly wanted: WantedUser;
}

export interface ClassList {
  readonly entries: readonly Entry[];
  readonly unusedColumns: readonly string[];
  readonly skippedLines: readonly number[];
  readonly problems: readonly Problem[];
}

function membershipsOf({ login, projects, roles }: Person, options: ListOptions): WantedMembership[] {
  const { project, projectPrefix, existingProjects } = options;
  const names = options.projectEach ? [login, ...projects] : projects;
  const places = names.map((name) => ({ project: projectPrefix + name, may_exist: existingProjects }));
  if (project !== undefined && projects.length === 0) places.push({ project, may_exist: true });
  return places.flatMap((place) =>
    (roles.length > 0 ? roles : [USUAL_ROLE]).map((role) => ({ ...place, role })),
  );
}

/** Platforms give a person a row for each group or section. Two rows with only a name may be two people. */
function samenessOf({ line, login, fullName, email, studentId }: Person, hasLogins: boolean): string {
  if (!hasLogins && !email && !studentId) return String(line);
  return JSON.stringify([login, fullName, email, studentId]).toLowerCase();
}

function entryOf(person: Person, rows: readonly Person[], options: ListOptions): Entry {
  const wanted = {
    line: person.line,
    name: person.login,
    ...(person.fullName && { full_name: person.fullName }),
    ...(person.email && { email: person.email }),
    ...(person.studentId && { student_id: person.studentId }),
    may_exist: options.existingUsers,
    memberships: rows.flatMap((row) => membershipsOf(row, options)),
  };
  return { person, wanted };
}

/** Throws only if nothing can be made of the file. */
export function readClassList(file: string, options: ListOptions): ClassList {
  const table = readSheet(file, options.columns, options.hashRows ?? 'refuse');
  const problems = [...table.problems];
  const columns = chooseColumns(table, options.columns, problems);
  const { people, skippedLines } = readPeople(table, columns, options, problems);
  if (people.length === 0 && problems.length === 0) throw new StartupError(`${file} lists nobody.`);

  const rowsByPerson = groupBy(people, (person) => samenessOf(person, columns.byMeaning.has('login')));
  const entries = [...rowsByPerson.values()].map((rows) => entryOf(rows[0], rows, options));
  for (const { person, wanted } of entries) {
    if (wanted.memberships.length > 0 || person.isPartial) continue;
    problems.push({ line: person.line, message: NO_PROJECT });
  }
  return { entries, unusedColumns: columns.unused, skippedLines, problems };
}
