import { BadValue, type Problem } from '../tables/problems.ts';
import type { Row } from '../tables/records.ts';
import type { Table } from '../tables/table.ts';
import type { Columns } from './columns.ts';
import { isHeading } from './headings.ts';
import { type CellChoices, type Meaning, NAMES } from './meanings.ts';
import { loginFromName, nameFrom } from './names.ts';
import { projectReader } from './projects.ts';
import { type RowMarks, severalPeopleTest } from './several-people.ts';
import { identifierIn, isLogin, isNoValue, loginIn, mailboxIn, rolesIn, tidy } from './values.ts';

const IDENTIFIERS: readonly Meaning[] = ['login', 'email', 'student-id'];
/** In a list of only names, nothing else tells a person from a footer such as `25 students`. */
const NOT_IN_NAMES = /[\d@:]/;
/** Canvas adds these rows to an export of its gradebook. */
const NOT_PEOPLE = ['Points Possible', 'Test Student'];

/** One row of a list. */
export interface Person {
  readonly line: number;
  readonly login: string;
  readonly fullName: string | undefined;
  readonly firstName: string | undefined;
  readonly email: string | undefined;
  readonly studentId: string | undefined;
  readonly projects: readonly string[];
  readonly roles: readonly string[];
  /** Some cell could not be read, and has been reported. */
  readonly isPartial: boolean;
}

type Unnamed = Omit<Person, 'login'> & { readonly login: string | undefined };

/** The columns, and the ways to read a cell that depend on the rest of its column. */
interface Layout extends Columns {
  readonly projectsIn: (text: string) => string[];
  readonly namesSeveral: (meaning: Meaning, text: string, marks: RowMarks) => boolean;
}

function layoutOf(columns: Columns, { projectSeparator, onePersonPerRow }: CellChoices): Layout {
  const project = columns.byMeaning.get('project');
  const names = [...columns.byMeaning].filter(([meaning]) => NAMES.includes(meaning));
  const tests = new Map(names.map(([meaning, column]) => [meaning, severalPeopleTest(meaning, column)]));
  return {
    ...columns,
    projectsIn: project ? projectReader(project, projectSeparator) : () => [],
    namesSeveral: (meaning, text, marks) => !onePersonPerRow && (tests.get(meaning)?.(text, marks) ?? false),
  };
}

function readCells({ line, cells }: Row, layout: Layout, faults: string[]): Unnamed {
  function read<Value>(meaning: Meaning, parse: (text: string, typed: string) => Value): Value | undefined {
    const column = layout.byMeaning.get(meaning);
    if (!column) return undefined;
    try {
      const typed = cells[column.index]?.text ?? '';
      const text = tidy(typed);
      const isEmpty = NAMES.includes(meaning)
        ? !/\p{L}/u.test(text) || /^n\/a$/i.test(text)
        : isNoValue(text);
      return isEmpty ? undefined : parse(text, typed);
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      faults.push(`"${column.heading}" ${error.message}.`);
      return undefined;
    }
  }

  const mailbox = read('email', mailboxIn);
  const login = read('login', loginIn);
  const studentId = read('student-id', identifierIn);
  const marks = { hasAddress: mailbox !== undefined, hasLoginOrId: Boolean(login ?? studentId) };

  function readName(meaning: Meaning): string | undefined {
    return read(meaning, (text, typed) => {
      if (!layout.namesSeveral(meaning, typed, marks)) return text;
      const remedy = 'Give each a row, or if it is one name, use --one-person-per-row';
      throw new BadValue(`has "${text}", which may be several people. ${remedy}`);
    });
  }

  const given = nameFrom(readName('name'), readName('first-name'), readName('last-name'));
  const name = given.full ? given : nameFrom(mailbox?.name);
  return {
    line,
    login,
    fullName: name.full,
    firstName: name.first,
    email: mailbox?.address,
    studentId,
    projects: read('project', layout.projectsIn) ?? [],
    roles: read('role', rolesIn) ?? [],
    isPartial: faults.length > 0,
  };
}

/**
 * `source` is the best column that the list has. A row without it does not fall back on its name or id, as it is more
 * often a note or an oversight than a person. An address is surely someone's.
 */
function loginOf(person: Unnamed, source: Meaning | undefined): string | undefined {
  if (source === 'login') return person.login ?? person.email?.toLowerCase();
  if (source === 'email') return person.email?.toLowerCase();
  if (source === 'student-id') return person.studentId;
  const { fullName = '' } = person;
  return NOT_IN_NAMES.test(fullName) || isHeading(fullName) ? undefined : loginFromName(fullName);
}

function lackOfLogin({ fullName }: Unnamed, login: string | undefined, heading: string | undefined): string {
  if (login) return `"${login}" cannot be a login. Add a column "login".`;
  if (fullName && !heading) {
    return `"${fullName}" does not look like a name. Remove the row, or add a column "login" or "email".`;
  }
  const remedy = 'Fill it in, remove the row, or name another column with --column "login=HEADING"';
  return `It has no "${heading ?? 'name'}" to make a login from. ${remedy}.`;
}

/** `skippedLines` are the rows that have something in them, and are nobody's. */
export function readPeople(
  table: Table,
  columns: Columns,
  choices: CellChoices,
  problems: Problem[],
): { people: Person[]; skippedLines: number[] } {
  const indexOf = (meaning: Meaning | undefined): number =>
    (meaning && columns.byMeaning.get(meaning)?.index) ?? -1;
  const hasValue = ({ cells }: Row, index: number): boolean => !isNoValue(cells[index]?.text.trim() ?? '');
  const source = IDENTIFIERS.find((meaning) => table.rows.some((row) => hasValue(row, indexOf(meaning))));
  const layout = layoutOf(columns, choices);
  const people: Person[] = [];
  const skippedLines = [...table.commentLines];
  for (const row of table.rows) {
    const faults: string[] = [];
    const person = readCells(row, layout, faults);
    const login = loginOf(person, source);
    const isBlank = !login && ![...columns.byMeaning.values()].some(({ index }) => hasValue(row, index));
    if (isBlank || (!person.email && NOT_PEOPLE.includes(person.fullName ?? ''))) skippedLines.push(row.line);
    else if (login && isLogin(login)) people.push({ ...person, login });
    else if (faults.length === 0) faults.push(lackOfLogin(person, login, table.headings[indexOf(source)]));
    problems.push(...faults.map((message) => ({ line: row.line, message })));
  }
  return { people, skippedLines: skippedLines.toSorted((a, b) => a - b) };
}
