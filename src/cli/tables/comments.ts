/** What becomes of a row that starts with # and may be an item, such as `# 1,Ada` under `Team,Name`. */
export type HashRows = 'read' | 'skip' | 'refuse';

export interface CommentRule {
  /** `texts` are a row's cells. */
  isComment(texts: readonly string[]): boolean;
  /** What is wrong with any other row that starts with #. Without it, the row is read. */
  readonly fault: string | undefined;
}

const ANY_HASH = /^#/;
const SPACED_HASH = /^#(\s|#|$)/;
const DOUBT = 'It starts with #, which may or may not make it a comment.';

/** For a table with no option to settle it. Most keys never start with #, but any other value might. */
export function commentsByMark(startsWithKey: boolean): CommentRule {
  const mark = startsWithKey ? ANY_HASH : SPACED_HASH;
  return {
    isComment: ([first = '']) => mark.test(first),
    fault: `${DOUBT} Put a space after the #, or remove it.`,
  };
}

/** Only a row of one cell is surely a comment. */
export function commentsByChoice(choice: HashRows): CommentRule {
  const remedy = 'Say --hash-rows read if the # is part of a value, or else --hash-rows skip.';
  return {
    isComment([first = '', ...others]) {
      if (choice === 'skip') return ANY_HASH.test(first);
      return SPACED_HASH.test(first) && others.every((text) => text === '');
    },
    fault: choice === 'read' ? undefined : `${DOUBT} ${remedy}`,
  };
}
