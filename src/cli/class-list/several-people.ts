// Finds the cell that names a whole team, which would else become one user.
import { keyOf, wordsOf } from '../tables/headings.ts';
import type { Column } from './columns.ts';
import type { Meaning } from './meanings.ts';
import { SUFFIX } from './names.ts';

/** Pronouns, and the "son of" and "daughter of" in Malaysian and Indian names. */
const NOT_JOINERS = /\([^)]*\)|\b(a\/[lp]|[sd]\/o)\b/gi;
const JOINER = /[\p{L}\p{M}]\.?(\s*[&+/;|、]\s*|,?\s+(and|AND|und|et)\s+)\p{L}/u;
const PLURAL = /^(names|students|members|participants|learners|people|partners|mitglieder)$/;
const STATES_ORDER = /sortable|(last|surname|nachname|^name).*(first|vorname)/;

/** What the rest of a row has that only one person can. */
export interface RowMarks {
  readonly hasAddress: boolean;
  readonly hasLoginOrId: boolean;
}

function partsOf(text: string, separator: string): string[] {
  const parts = text.split(separator).map((part) => part.trim());
  return parts.filter((part) => /\p{L}/u.test(part) && !SUFFIX.test(part));
}

function hasSeveralWords(part: string): boolean {
  return /\s/.test(part);
}

function isPlainLastFirst(text: string): boolean {
  const [last = '', ...rest] = partsOf(text, ',');
  return rest.length === 1 && !hasSeveralWords(last);
}

/** `Ada Lovelace, Bob Marley` has the form of `García Márquez, Gabriel José`, so what is around it must decide. */
export function severalPeopleTest(
  meaning: Meaning,
  { heading, texts }: Column,
): (text: string, marks: RowMarks) => boolean {
  const isPlural = meaning === 'name' && wordsOf(heading).some((word) => PLURAL.test(word));
  const statesOrder = STATES_ORDER.test(keyOf(heading));
  const othersAreLastFirst = texts.some(isPlainLastFirst);

  return (typed, { hasAddress, hasLoginOrId }) => {
    const text = typed.normalize('NFKC').replace(NOT_JOINERS, ' ');
    const lines = partsOf(text, '\n');
    const parts = partsOf(text, ',');
    if (JOINER.test(text) || parts.length > 2) return true;
    if (lines.length > 1 && (isPlural || lines.every(hasSeveralWords))) return true;
    if (parts.length < 2 || statesOrder) return false;
    if (meaning !== 'name') return !hasAddress && !hasLoginOrId;
    const areFullNames = parts.every(hasSeveralWords);
    if (isPlural) return areFullNames || (!hasAddress && !hasLoginOrId);
    return areFullNames && !hasLoginOrId && !othersAreLastFirst;
  };
}
