import { headingIndex, isWithinTypos, keyOf } from '../tables/headings.ts';
import { type ColumnChoices, type Meaning, NAMES } from './meanings.ts';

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
const REMARK = /\s*[([](.*)[)\]][\s*:]*$/;
/** Any other remark may change the meaning, as in `Email (parent)`. */
const HARMLESS_REMARKS = (
  'required, optional, if any, school, university, college, campus, institutional, student, official, ' +
  'primary, preferred, legal, full, last first, first last, surname first name'
)
  .split(',')
  .map(keyOf);
/** A weight, points, or the number that Canvas gives an assignment, which is not taken for a year. */
const GRADE_REMARK =
  /%|\b(pts|points?|marks?|score|grade|percentage|real|letter)\b|(out of|\/)\s*\d+$|^(?!20\d\d$)\d{3,}$/i;
const SHORTEST_FOR_TYPOS = 5;
const CHOSEN_RANK = -1;
const LAST_RANK = 2 * RANKS.length;

export interface Reading {
  readonly meaning: Meaning;
  readonly rank: number;
  /** Its remark may give it another meaning, so it is not read unasked. */
  readonly isDoubtful?: boolean;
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

export function isChosen({ rank }: Reading): boolean {
  return rank === CHOSEN_RANK;
}

export function isIgnored(heading: string, { ignored }: ColumnChoices): boolean {
  return ignored.map(keyOf).includes(keyOf(heading));
}

export function bareKeyOf(heading: string): string {
  return keyOf(heading.replace(REMARK, ''));
}

function remarkIn(heading: string): string {
  return REMARK.exec(heading)?.[1]?.trim() ?? '';
}

/** Such as `Project (20%)`. */
function isAssignment(heading: string): boolean {
  return lookUp(bareKeyOf(heading))?.meaning === 'project' && GRADE_REMARK.test(remarkIn(heading));
}

/** A heading with a remark, such as `Email (school)`, ranks below those without. */
function ownReadingOf(heading: string): Reading | undefined {
  if (isAssignment(heading)) return undefined;
  const whole = lookUp(heading);
  const bare = lookUp(bareKeyOf(heading));
  if (whole || !bare) return whole;
  const isDoubtful = !HARMLESS_REMARKS.includes(keyOf(remarkIn(heading)));
  return { meaning: bare.meaning, rank: RANKS.length + bare.rank, isDoubtful };
}

/** `--column last-name=Name` corrects the heading, whereas `--column login=Email` adds to it. */
function isCorrectedBy(own: Meaning, chosen: Meaning): boolean {
  return own === chosen || (NAMES.includes(own) && (NAMES.includes(chosen) || chosen === 'email'));
}

/** What the user chose, and what the heading says by itself. */
export function readingsOf(heading: string, choices: ColumnChoices): Reading[] {
  const chosen = [...choices.chosen]
    .filter(([, named]) => keyOf(named) === keyOf(heading))
    .map(([meaning]) => ({ meaning, rank: CHOSEN_RANK }));
  const own = isIgnored(heading, choices) ? undefined : ownReadingOf(heading);
  if (!own || chosen.some(({ meaning }) => isCorrectedBy(own.meaning, meaning))) return chosen;
  // With `--column project=Name`, a column "Student" is the likelier one to have people's names.
  const givesWay = chosen.some(({ meaning }) => meaning !== 'login');
  return [...chosen, givesWay ? { ...own, rank: LAST_RANK } : own];
}

/** What a heading that is not read seems to mean. */
export function nearMeaningOf(heading: string): Meaning | undefined {
  if (isAssignment(heading)) return undefined;
  const own = ownReadingOf(heading);
  if (own) return own.isDoubtful ? own.meaning : undefined;
  const key = keyOf(heading);
  const isClose = (meant: string): boolean =>
    meant.length >= SHORTEST_FOR_TYPOS && isWithinTypos(key, meant, 1);
  const misspelt = [...(INDEXES[0] ?? [])].find(([meant]) => isClose(meant))?.[1];
  return misspelt ?? (/^(group|team|project)\d+$/.test(key) ? 'project' : undefined);
}
