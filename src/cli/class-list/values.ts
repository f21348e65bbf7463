import { stripVTControlCharacters } from 'node:util';
import { headingIndex, keyOf } from '../tables/headings.ts';
import { BadValue } from '../tables/problems.ts';

const INVISIBLE = /[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]/g;
const FULL_WIDTH = /[\uff01-\uff5e]/g;
const NO_VALUE =
  /^([-–—?=_*`.]*|n\/a|n\.a\.|\(?(none|null)\)?|nan|tbd|no groups?|unassigned|not in a group)$/i;
const SPREADSHEET_ERROR = /^#(N\/A|NV|[A-Z/0]+[!?]|#+)$/;
const ADDRESS = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.+'%&=-]*@[\p{L}\p{N}][\p{L}\p{N}-]*(\.[\p{L}\p{N}-]+)+$/u;
const NAMED_ADDRESS = /^([^<>@]*)<([^<>]*)>$/;
const LOGIN = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.+'@-]*$/u;
const ROUNDED_NUMBER = /^\d([.,]\d+)?e\+\d+$/i;

/** A teacher of a course is no admin of the cloud. */
const ROLES = headingIndex<'member' | 'reader'>({
  member:
    'member, student, learner, participant, teacher, editing teacher, non-editing teacher, instructor, ' +
    'lecturer, professor, staff, tutor, ta, teaching assistant, assistant, grader, designer, ' +
    'teilnehmer, teilnehmer/in, student/in, trainer/in, étudiant, enseignant, estudiante, profesor',
  reader: 'reader, observer, auditor, guest, viewer, read only, gast',
});

export interface Mailbox {
  readonly address: string;
  readonly name: string | undefined;
}

/** One line, as it looks in its cell. `="007"` is how an export keeps a spreadsheet from dropping zeros. */
export function tidy(text: string): string {
  const visible = stripVTControlCharacters(text).normalize('NFC').replace(INVISIBLE, '');
  // Typed with an East Asian keyboard, team １ is team 1.
  const narrow = visible.replace(FULL_WIDTH, (character) => character.normalize('NFKC'));
  const line = narrow.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  if (SPREADSHEET_ERROR.test(line)) throw new BadValue(`is the spreadsheet's error ${line}`);
  return line.replace(/^="(.*)"$/, '$1');
}

/** Not for people's names, among which are Nan and Null. */
export function isNoValue(text: string): boolean {
  return NO_VALUE.test(text);
}

function parseMailbox(text: string): Mailbox | undefined {
  const [, name = '', inner = text] = NAMED_ADDRESS.exec(text.replace(/[,;]$/, '')) ?? [];
  const address = inner.trim().replace(/^mailto:|[,;]$/gi, '');
  if (!ADDRESS.test(address)) return undefined;
  return { address, name: name.trim().replace(/^"(.*)"$/, '$1') || undefined };
}

export function isMailbox(text: string): boolean {
  return parseMailbox(text.trim()) !== undefined;
}

/** An address, or `Ada Lovelace <ada@example.edu>`. */
export function mailboxIn(text: string): Mailbox {
  const mailbox = parseMailbox(text);
  if (!mailbox) throw new BadValue(`has "${text}", which is not one e-mail address`);
  return mailbox;
}

/** Undoes what a spreadsheet does to digits, where it can be undone. */
export function identifierIn(text: string): string {
  if (ROUNDED_NUMBER.test(text)) {
    throw new BadValue(
      `has ${text}, whose digits a spreadsheet may have rounded. Format the column as text, and export it again`,
    );
  }
  return text.replace(/^'(?=\d)/, '').replace(/^(\d+)[.,]00?$/, '$1');
}

export function isLogin(text: string): boolean {
  return LOGIN.test(text);
}

export function loginIn(text: string): string {
  const login = identifierIn(text);
  if (isLogin(login)) return login;
  throw new BadValue(
    `has "${text}". A login starts with a letter or digit, and has only those and . _ - + ' @`,
  );
}

export function itemsIn(text: string, separator: string | RegExp): string[] {
  const items = text.split(separator).map((item) => item.trim());
  return items.filter((item) => !isNoValue(item));
}

/** Any word that platforms do not use is taken for a role of the cloud, which the control plane checks. */
export function rolesIn(text: string): string[] {
  return itemsIn(text, /[,;|]/).map((item) => ROLES.get(keyOf(item).replace(/enrollment$/, '')) ?? item);
}
