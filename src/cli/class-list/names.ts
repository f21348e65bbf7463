import { wordsOf } from '../tables/headings.ts';

export const SUFFIX = /^(jr|sr|ii|iii|iv|ph\.?d)\.?$/i;

export interface PersonName {
  readonly full: string | undefined;
  /** Only where the file tells it apart, as no rule finds it in a full name. */
  readonly first: string | undefined;
}

function joined(first: string | undefined, last: string | undefined): PersonName {
  return { full: [first, last].filter(Boolean).join(' ') || undefined, first };
}

function fromWhole(whole: string): PersonName {
  const [last, first, ...more] = whole.split(',').map((part) => part.trim());
  const isLastFirst = last && first && more.length === 0 && !SUFFIX.test(first);
  return isLastFirst ? joined(first, last) : { full: whole, first: undefined };
}

function holds(whole: string, part: string): boolean {
  const words = wordsOf(whole);
  return words.length > wordsOf(part).length && wordsOf(part).every((word) => words.includes(word));
}

/** Beside only a first or only a last name, "Name" is often the other one, as in `Name, Vorname`. */
export function nameFrom(whole?: string, first?: string, last?: string): PersonName {
  if (!whole || (first && last)) return joined(first, last);
  const part = first ?? last;
  if (part && !holds(whole, part)) return joined(first ?? whole, last ?? whole);
  const name = fromWhole(whole);
  return { ...name, first: first ?? name.first };
}

/** `José O'Neil` is `jose.oneil`. Only Latin letters lose their marks, as other scripts are spelt with them. */
export function loginFromName(fullName: string): string {
  const plain = fullName.normalize('NFD').replace(/(?<=[a-z])\p{M}+|['’]/giu, '');
  return wordsOf(plain).join('.');
}
