import { wordsOf } from '../tables/headings.ts';
import { BadValue } from '../tables/problems.ts';
import type { Column } from './columns.ts';
import type { ProjectSeparator } from './meanings.ts';
import { identifierIn, itemsIn } from './values.ts';

const PLURAL =
  /(projects|teams|groups|sections|labs|projekte|gruppen|projets|groupes|équipes|grupos|equipos)$/;
/** Unlike a comma, these are seldom in a title. */
const LIST_MARK = /[;|]/;
/** `Vision, Speech and Language`. */
const TITLE_WITH_COMMA = /,.*\s(and|&|und|et|y)\s/i;

function isPlural(heading: string): boolean {
  return wordsOf(heading.replace('(s)', 's')).some((word) => PLURAL.test(word));
}

function inDoubt(text: string): BadValue {
  const mark = LIST_MARK.exec(text)?.[0] ?? ',';
  const remedy = `Say --project-separator none for one, or --project-separator "${mark}" for several`;
  return new BadValue(`has "${text}", which may be one project or several. ${remedy}`);
}

/** Reads the cells of one column, since the heading and the other cells show what a comma is. */
export function projectReader(
  { heading, texts }: Column,
  separator: ProjectSeparator | undefined,
): (text: string) => string[] {
  const holdsLists = isPlural(heading);
  const hasListMarks = texts.some((text) => LIST_MARK.test(text));
  const wholeCells = new Set(texts.map((text) => text.toLowerCase()));

  function asList(text: string): string[] {
    if (LIST_MARK.test(text)) return itemsIn(text, LIST_MARK);
    if (text.includes(',') && (hasListMarks || TITLE_WITH_COMMA.test(text))) throw inDoubt(text);
    return itemsIn(text, ',');
  }

  function asTitle(text: string): string[] {
    const namesAnother =
      text.includes(',') && itemsIn(text, ',').some((part) => wholeCells.has(part.toLowerCase()));
    if (namesAnother || LIST_MARK.test(text)) throw inDoubt(text);
    return [text];
  }

  return (typed) => {
    const text = identifierIn(typed);
    if (separator) return separator === 'none' ? [text] : itemsIn(text, separator);
    return holdsLists ? asList(text) : asTitle(text);
  };
}
