import { StartupError } from '../../platform/index.ts';
import { headingIndex, isWithinTypos, keyOf } from '../tables/headings.ts';
import type { Problem } from '../tables/problems.ts';
import type { Table } from '../tables/table.ts';
import { type ColumnChoices, MEANINGS, type Meaning } from './meanings.ts';
import { isMailbox } from './values.ts';

/** Where a file has several headings of one meaning, that of the earliest of these counts. */
const RANKS: readonly Partial<Record<Meaning, string>>[] = [
  {
    name: 'full name, student name, student full name, name of student, vollständiger name, nom complet',
    'first-name':
      'first name, first names, given name, given names, forename, forenames, student first name, ' +
      'vorname, prénom, prenom, voornaam',
    'last-name':
      'last name, surname, family name, student last name, nachname, familienname, nom de famille, ' +
      'apellido, apellidos, achternaam',
    email:
      'email, email address, email addr, student email, student email address, school email, ' +
      'university email, institutional email, campus email, email adresse, adresse email, ' +
      'adresse de courriel, courriel, correo, correo electrónico, dirección de correo, emailadres',
    'student-id':
      'student id, student number, student no, student id number, id number, sis user id, sis id, ' +
      'org defined id, matriculation number, matrikelnummer, matrikelnr, numéro étudiant, studentnummer',
    login:
      'login, login id, login name, username, sis login id, net id, benutzername, anmeldename, ' +
      "nom d'utilisateur, nombre de usuario",
    project:
      'project, projects, project name, team, teams, team name, group, groups, group name, project group, ' +
      'project team, lab group, projekt, gruppe, gruppen, groupe, groupes, équipe, grupo, grupos, equipo',
    role: 'role, roles, course role, rolle, rollen, rôle, rol',
  },
  {
    name: 'name, names, display name, nom, nombre, naam',
    'first-name': 'first, given, fname',
    'last-name': 'last, family, lname',
    email: 'mail, emails, mail address, email id, primary email',
    'student-id': 'sid, user id, roll number, roll no, registration number',
    login: 'user, account, uid, identifiant, usuario',
    project: 'team number, team no, group number, group no, team id, group id, group code',
  },
  {
    name:
      'student, students, participant, learner, sortable name, last first, last name first name, ' +
      'surname first name, name vorname, nachname vorname',
    'student-id': 'id',
  },
];
const INDEXES = RANKS.map((spellings) => headingIndex<Meaning>(spellings));
const REMARK = /\s*[([].*[)\]]\s*$/;
const SHORTEST_FOR_TYPOS = 5;

interface Reading {
  readonly meaning: Meaning;
  readonly rank: number;
}

interface Candidate extends Reading {
  readonly heading: string;
  readonly index: number;
}

export interface Columns {
  readonly indexOf: ReadonlyMap<Meaning, number>;
  readonly unused: readonly string[];
}

function lookUp(heading: string): Reading | undefined {
  for (const [rank, index] of INDEXES.entries()) {
    const meaning = index.get(keyOf(heading));
    if (meaning) return { meaning, rank };
  }
  return undefined;
}

export function isHeading(text: string): boolean {
  return lookUp(text) !== undefined;
}

/** What the user chose comes first, and a heading with a remark, such as `Email (school)`, last. */
export function readingOf(heading: string, { chosen, ignored }: ColumnChoices): Reading | undefined {
  const isThis = (other: string): boolean => keyOf(other) === keyOf(heading);
  const choice = [...chosen].find(([, other]) => isThis(other));
  if (choice) return { meaning: choice[0], rank: -1 };
  if (ignored.some(isThis)) return undefined;
  const bare = lookUp(heading.replace(REMARK, ''));
  return lookUp(heading) ?? (bare && { ...bare, rank: RANKS.length + bare.rank });
}

function checkChoices(headings: readonly string[], { chosen, ignored }: ColumnChoices): void {
  const absent = [...chosen.values(), ...ignored].find(
    (named) => !headings.map(keyOf).includes(keyOf(named)),
  );
  if (absent === undefined) return;
  throw new StartupError(`The list has no column "${absent}". Its columns are: ${headings.join(', ')}.`);
}

function textsIn({ rows }: Table, index: number): string[] {
  return rows.map(({ cells }) => cells[index]?.text.trim() ?? '').filter((text) => text !== '');
}

/** What an unknown column seems to mean. To pass it over in silence would give other logins or projects. */
function suspectedMeaning(heading: string, texts: readonly string[]): Meaning | undefined {
  if (texts.length > 0 && texts.every(isMailbox)) return 'email';
  const key = keyOf(heading);
  const isClose = (meant: string): boolean =>
    meant.length >= SHORTEST_FOR_TYPOS && isWithinTypos(key, meant, 1);
  const misspelt = [...(INDEXES[0] ?? [])].find(([meant]) => isClose(meant))?.[1];
  return misspelt ?? (/^(group|team|project)\d+$/.test(key) ? 'project' : undefined);
}

/** Platforms export columns that nobody has filled in. Such a one gives way to any other. */
function bestAmong(table: Table, rivals: readonly Candidate[]): Candidate[] {
  const filled = rivals.filter(({ index, rank }) => rank < 0 || textsIn(table, index).length > 0);
  if (filled.length === 0) return rivals.slice(0, 1);
  const bestRank = Math.min(...filled.map(({ rank }) => rank));
  return filled.filter(({ rank }) => rank === bestRank);
}

export function chooseColumns(table: Table, choices: ColumnChoices, problems: Problem[]): Columns {
  const { headings, headerLine: line } = table;
  checkChoices(headings, choices);
  const candidates = headings.flatMap((heading, index) => {
    const reading = readingOf(heading, choices);
    return reading ? [{ ...reading, heading, index }] : [];
  });
  const indexOf = new Map<Meaning, number>();
  for (const meaning of MEANINGS) {
    const rivals = candidates.filter((candidate) => candidate.meaning === meaning);
    const [best, second] = bestAmong(table, rivals);
    if (best) indexOf.set(meaning, best.index);
    if (!best || !second) continue;
    const remedy =
      keyOf(best.heading) === keyOf(second.heading)
        ? 'Rename one'
        : `Choose one, as with --column "${meaning}=${best.heading}"`;
    problems.push({
      line,
      message: `"${best.heading}" and "${second.heading}" could each be the ${meaning}. ${remedy}.`,
    });
  }

  const used = new Set(indexOf.values());
  for (const [index, heading] of headings.entries()) {
    if (used.has(index) || choices.ignored.map(keyOf).includes(keyOf(heading))) continue;
    const meaning = suspectedMeaning(heading, textsIn(table, index));
    if (!meaning || indexOf.has(meaning)) continue;
    const remedy = `Say --column "${meaning}=${heading}" if it is, or else --ignore "${heading}"`;
    problems.push({ line, message: `"${heading}" may be the ${meaning}. ${remedy}.` });
  }
  return { indexOf, unused: headings.filter((_, index) => !used.has(index)) };
}
