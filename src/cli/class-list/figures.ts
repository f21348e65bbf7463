// Tells columns of grades and of row numbers by their values, where a heading does not.

const GRADE = /^(\d+([.,]\d+)?\s*(%|\/\s*\d+)?|[A-F][+-]?|pass|fail|(in)?complete)$/i;
const SHORTEST_REAL_ID = 1000;

function wholeNumbersIn(texts: readonly string[]): number[] | undefined {
  const isWhole = texts.length > 0 && texts.every((text) => /^\d+(\.0*|,0+)?$/.test(text));
  return isWhole ? texts.map((text) => Number.parseInt(text, 10)) : undefined;
}

/** Too short to be surely a school's ids. */
export function areSmallNumbers(texts: readonly string[]): boolean {
  const limit = Math.max(SHORTEST_REAL_ID, 2 * texts.length);
  return wholeNumbersIn(texts)?.every((number) => number < limit) ?? false;
}

/** In any order and with gaps, as rows get sorted and removed. */
export function areRowNumbers(texts: readonly string[]): boolean {
  return areSmallNumbers(texts) && texts.some((text) => Number.parseInt(text, 10) <= 1);
}

/** Projects that are numbered run from 1 without a gap. Among grades there may be words, such as `excused`. */
export function mayBeGrades(texts: readonly string[]): boolean {
  const numbers = new Set(wholeNumbersIn(texts));
  const isNumbering =
    numbers.size > 0 && [...numbers].every((number) => number >= 1 && number <= numbers.size);
  const grades = texts.filter((text) => GRADE.test(text));
  return !isNumbering && grades.length > 0 && 2 * grades.length >= texts.length;
}
