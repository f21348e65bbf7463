/** In lower case, without the punctuation between them. */
export function wordsOf(heading: string): string[] {
  const folded = heading.normalize('NFKC').toLowerCase();
  return folded.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}

/** What is left of a heading, or of an enumerated value, without its letter case, spacing and punctuation. */
export function keyOf(text: string): string {
  return wordsOf(text).join('');
}

/** Looks headings up by their keys. Each meaning has its spellings in one string, with commas between them. */
export function headingIndex<Meaning extends string>(
  spellings: Readonly<Partial<Record<Meaning, string>>>,
): ReadonlyMap<string, Meaning> {
  const entries = Object.entries(spellings) as [Meaning, string][];
  return new Map(
    entries.flatMap(([meaning, list]) => list.split(',').map((spelling) => [keyOf(spelling), meaning])),
  );
}

/** Whether so many letters added, dropped, changed or swapped turn one text into the other. */
export function isWithinTypos(typed: string, meant: string, typos: number): boolean {
  if (typed === meant) return true;
  if (typos === 0 || Math.abs(typed.length - meant.length) > typos) return false;
  if (typed[0] === meant[0]) return isWithinTypos(typed.slice(1), meant.slice(1), typos);
  const isSwap = typed[0] === meant[1] && typed[1] === meant[0];
  return (
    isWithinTypos(typed.slice(1), meant, typos - 1) ||
    isWithinTypos(typed, meant.slice(1), typos - 1) ||
    isWithinTypos(typed.slice(1), meant.slice(1), typos - 1) ||
    (isSwap && isWithinTypos(typed.slice(2), meant.slice(2), typos - 1))
  );
}
