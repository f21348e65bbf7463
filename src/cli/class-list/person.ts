import { BadValue, type Problem } from '../tables/problems.ts';
import type { Row } from '../tables/records.ts';
import type { Table } from '../tables/table.ts';
import { type Columns, isHeading } from './columns.ts';
import type { Meaning } from './meanings.ts';
import { loginFromName, nameFrom } from './names.ts';
import { identifierIn, isLogin, isNoValue, itemsIn, loginIn, mailboxIn, rolesIn, tidy } from './values.ts';

const NAMES: readonly Meaning[] = ['name', 'first-name', 'last-name'];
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

function readCells({ line, cells }: Row, table: Table, { indexOf }: Columns, faults: string[]): Unnamed {
  function read<Value>(meaning: Meaning, parse: (text: string) => Value): Value | undefined {
    const index = indexOf.get(meaning);
    if (index === undefined) return undefined;
    try {
      const text = tidy(cells[index]?.text ?? '');
      const isEmpty = NAMES.includes(meaning)
        ? !/\p{L}/u.test(text) || /^n\/a$/i.test(text)
        : isNoValue(text);
      return isEmpty ? undefined : parse(text);
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      faults.push(`"${table.headings[index]}" ${error.message}.`);
      return undefined;
    }
  }

  const mailbox = read('email', mailboxIn);
  const given = nameFrom(read('name', String), read('first-name', String), read('last-name', String));
  const name = given.full ? given : nameFrom(mailbox?.name);
  return {
    line,
    login: read('login', loginIn),
    fullName: name.full,
    firstName: name.first,
    email: mailbox?.address,
    studentId: read('student-id', identifierIn),
    projects: read('project', (text) => itemsIn(identifierIn(text))) ?? [],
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
  return `It has no "${heading ?? 'name'}" to make a login from. Fill it in, or remove the row.`;
}

/** `skippedLines` are the rows that have something in them, and are nobody's. */
export function readPeople(
  table: Table,
  columns: Columns,
  problems: Problem[],
): { people: Person[]; skippedLines: number[] } {
  const indexOf = (meaning: Meaning | undefined): number => (meaning && columns.indexOf.get(meaning)) ?? -1;
  const hasValue = ({ cells }: Row, index: number): boolean => !isNoValue(cells[index]?.text.trim() ?? '');
  const source = IDENTIFIERS.find((meaning) => table.rows.some((row) => hasValue(row, indexOf(meaning))));
  const people: Person[] = [];
  const skippedLines: number[] = [];
  for (const row of table.rows) {
    const faults: string[] = [];
    const person = readCells(row, table, columns, faults);
    const login = loginOf(person, source);
    const isBlank = !login && ![...columns.indexOf.values()].some((index) => hasValue(row, index));
    if (isBlank || (!person.email && NOT_PEOPLE.includes(person.fullName ?? ''))) skippedLines.push(row.line);
    else if (login && isLogin(login)) people.push({ ...person, login });
    else if (faults.length === 0) faults.push(lackOfLogin(person, login, table.headings[indexOf(source)]));
    problems.push(...faults.map((message) => ({ line: row.line, message })));
  }
  return { people, skippedLines };
}
